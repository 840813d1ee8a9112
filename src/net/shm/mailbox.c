#include "net/shm/mailbox.h"

#include <farside/group.h>
#include <unistd.h>

#include "net/frame.h"
#include "net/shm/local.h"
#include "net/shm/ring_layout.h"

enum {
    SMALLEST_RING = FS_FRAMES_IN_FLIGHT * FS_SMALLEST_FRAME,
    USUAL_NEIGHBOURS = 256,
    FEWEST_SLOTS = 1024,
    PREFETCHED_BYTES = 2048,
    SPARE_DRAFTS = 4
};

typedef struct fs_ring_reader {
    fs_list_t watched_node;
    fs_ring_t *ring;
    uint32_t index;
    fs_cell_t *cell; /* the next */
    uint64_t consumed;
    unsigned silent_polls;
    fs_peer_t *peer;
    char *assembly; /* of a frame that cannot be read where it lies */
    size_t assembled;
} reader_t;

/* The mailbox is sparse, but all of it counts against these limits, as do the peers' outboxes. */
static void size_mailbox(const fs_net_t *net, fs_address_t *address)
{
    int64_t room = fs_min(fs_file_size_limit() / 4, fs_address_space_limit() / 32);
    int64_t wanted = net->settings->ring_size;
    if (wanted == FS_AUTO)
        wanted = fs_min(FS_RING_IN_FLIGHT, fs_address_space_limit() / 16 / USUAL_NEIGHBOURS);
    address->ring_bytes = SMALLEST_RING;
    while (2 * (int64_t)address->ring_bytes <= fs_min(wanted, room / 4))
        address->ring_bytes *= 2;
    int64_t slots = fs_min(fs_max(FEWEST_SLOTS, 4 * net->topology.processors), FS_MOST_RINGS);
    room -= (int64_t)fs_ring_offset(address, 0);
    address->ring_slots = (uint32_t)fs_max(0, fs_min(slots, room / FS_RING_BYTES));
}

void fs_mailbox_open(fs_net_t *net, fs_address_t *address)
{
    fs_mailbox_t *mailbox = &net->mailbox;
    size_mailbox(net, address);
    mailbox->drafts = fs_pool_of(fs_ring_frame_bytes(address), SPARE_DRAFTS);
    mailbox->readers = address->ring_slots ? calloc(address->ring_slots, sizeof(reader_t *)) : NULL;
    size_t bytes = fs_align_up(fs_ring_offset(address, address->ring_slots), fs_page_bytes());
    void *memory;
    if (!mailbox->readers || fs_heap_alloc_sparse(&net->heap, bytes, &memory) != FARSIDE_OK) {
        address->ring_slots = 0;
        fs_outbox_init(&mailbox->outbox, NULL, 0);
        return;
    }
    mailbox->head = memory;
    net->helper.application_polled_at = &mailbox->head->polled_at;
    fs_outbox_init(&mailbox->outbox, (char *)memory + fs_page_bytes(),
                   (uint32_t)fs_outbox_bytes(address));
    address->mailbox_offset = fs_heap_share(&net->heap, memory, 1).extent_offset;
}

void fs_mailbox_close(fs_net_t *net)
{
    fs_mailbox_t *mailbox = &net->mailbox;
    net->helper.application_polled_at = &net->helper.privately_polled_at;
    if (mailbox->head)
        fs_heap_free(&net->heap, mailbox->head);
    fs_pool_drain(&mailbox->drafts);
    free(mailbox->readers);
    mailbox->head = NULL;
    mailbox->readers = NULL;
}

void fs_mailbox_set_sleeping(fs_net_t *net, bool sleeping)
{
    if (net->mailbox.head)
        atomic_store(&net->mailbox.head->sleeping, sleeping);
}

/* Where the next `bytes` of the assembly go; null after a failure. */
static char *extend_assembly(reader_t *reader, size_t bytes)
{
    size_t most = (size_t)fs_max((int64_t)fs_ring_frame_bytes(reader->peer->address),
                                 FARSIDE_MAX_ADDRESS_BYTES);
    if (reader->assembled + bytes > most) {
        fs_peer_mark_failed(reader->peer,
                            FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent an overlong frame"));
        return NULL;
    }
    if (!reader->assembly && !(reader->assembly = malloc(most))) {
        fs_peer_mark_failed(reader->peer,
                            FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a frame from it"));
        return NULL;
    }
    reader->assembled += bytes;
    return reader->assembly + reader->assembled - bytes;
}

/* For an outbox that could not be mapped. */
static bool read_through_file(fs_peer_t *peer, char *to, uint64_t offset, size_t bytes)
{
    int fd = fs_local_open(peer, FS_FILE_HEAP);
    offset += peer->address->mailbox_offset + fs_page_bytes();
    bool whole = fd >= 0 && pread(fd, to, bytes, (off_t)offset) == (ssize_t)bytes;
    if (!whole)
        fs_peer_mark_failed(peer, FS_FAIL_ERRNO("cannot read a frame from it"));
    if (fd >= 0)
        close(fd);
    return whole;
}

static FS_NOINLINE bool assemble(reader_t *reader, uint32_t flags, const char *piece,
                                 uint64_t offset, fs_peer_learn_t *learn)
{
    size_t bytes = flags & FS_CELL_LENGTH;
    char *to = extend_assembly(reader, bytes);
    if (!to || (!piece && !read_through_file(reader->peer, to, offset, bytes)))
        return false;
    if (piece)
        memcpy(to, piece, bytes);
    if (flags & FS_CELL_CONTINUES)
        return true;
    fs_peer_t *known;
    farside_status_t status = FARSIDE_OK;
    if (flags & FS_CELL_GREETS)
        status = learn(reader->peer->net, reader->assembly, reader->assembled, &known);
    else
        fs_frame_deliver(reader->peer, reader->assembly, reader->assembled);
    if (status != FARSIDE_OK)
        fs_peer_mark_failed(reader->peer, status);
    fs_frame_connect(reader->peer);
    free(reader->assembly);
    reader->assembly = NULL;
    reader->assembled = 0;
    return status == FARSIDE_OK;
}

/* Returns false if the stream cannot go on. */
FS_INLINE bool take_cell(reader_t *reader, uint32_t flags, fs_peer_learn_t *learn, bool *awaited)
{
    fs_peer_t *peer = reader->peer;
    const char *frame = reader->cell->body;
    size_t bytes = flags & FS_CELL_LENGTH;
    uint64_t offset = 0;
    bool fits = bytes <= FS_SMALL_FRAME;
    if (flags & FS_CELL_IN_OUTBOX) {
        memcpy(&offset, frame, sizeof offset);
        fits = peer->address->ring_slots &&
               fs_range_holds(&(fs_range_t){0, fs_outbox_bytes(peer->address)}, offset, bytes);
        frame = fits && peer->outbox ? peer->outbox + offset : NULL;
        /* Until the processor has seen the pattern. More than that slows long copies down. */
        for (size_t at = 0; frame && at < bytes && at < PREFETCHED_BYTES; at += FS_CACHE_LINE)
            __builtin_prefetch(frame + at, 0, 2);
    }
    if (FS_UNLIKELY(!fits)) {
        fs_peer_mark_failed(peer, FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent an overlong frame"));
        return false;
    }
    if (FS_UNLIKELY(!frame || reader->assembly || (flags & (FS_CELL_CONTINUES | FS_CELL_GREETS))))
        return assemble(reader, flags, frame, offset, learn);
    *awaited = fs_frame_deliver(peer, frame, bytes);
    return true;
}

FS_INLINE bool has_frame(const reader_t *reader, uint32_t *flags)
{
    uint64_t header = atomic_load_explicit(&reader->cell->header, memory_order_acquire);
    *flags = (uint32_t)(header >> 32);
    return (uint32_t)header == (uint32_t)(reader->consumed + 1);
}

/*
 * After a short frame the next header is a cache miss that nobody should wait for. After a long one
 * the writer is to be told that we are here. And a caller whose answer has come should make its
 * next request before it serves the peer's, or the two take turns instead of copying side by side.
 */
FS_INLINE bool ends_poll(uint32_t flags, bool awaited)
{
    return flags <= FS_SMALL_FRAME || (flags & FS_CELL_LENGTH) >= FS_BULK_BYTES || awaited;
}

static bool read_frames(reader_t *reader, fs_peer_learn_t *learn)
{
    fs_ring_t *ring = reader->ring;
    uint32_t flags;
    int count = 0;
    bool awaited = false;
    while (count < FS_RING_CELLS && has_frame(reader, &flags) &&
           take_cell(reader, flags, learn, &awaited)) {
        count++;
        reader->cell =
            reader->cell == &ring->cells[FS_RING_CELLS - 1] ? ring->cells : reader->cell + 1;
        atomic_store_explicit(&ring->consumed, ++reader->consumed, memory_order_release);
        if (ends_poll(flags, awaited) && fs_list_linked(&reader->watched_node))
            break;
    }
    return count > 0;
}

static void set_watched(fs_mailbox_t *mailbox, reader_t *reader, bool watched)
{
    if (watched)
        fs_list_append(&mailbox->watched, &reader->watched_node);
    else
        fs_list_remove(&reader->watched_node);
    mailbox->watched_count += watched ? 1 : -1;
    reader->silent_polls = 0;
    atomic_store(&reader->ring->watched, watched);
}

/* Without the memory to record the writer, this is tried again at the next poll. */
static FS_COLD reader_t *accept_writer(fs_net_t *net, uint32_t index, fs_peer_learn_t *learn)
{
    fs_ring_t *ring = (void *)((char *)net->mailbox.head + fs_ring_offset(net->address, index));
    fs_peer_t *peer;
    reader_t *reader = calloc(1, sizeof *reader);
    farside_status_t status =
        reader ? learn(net, &ring->address, sizeof ring->address, &peer) : FARSIDE_ERR_NO_MEMORY;
    if (status != FARSIDE_OK || peer->reader || peer->failed) {
        if (status == FARSIDE_ERR_NO_MEMORY)
            fs_doorbell_ring(net->mailbox.head, index);
        else
            atomic_store(&ring->disconnected, true);
        free(reader);
        return NULL;
    }
    *reader = (reader_t){.ring = ring, .index = index, .cell = ring->cells, .peer = peer};
    fs_list_init(&reader->watched_node);
    net->mailbox.readers[index] = peer->reader = reader;
    /* Answers need a carrier. One through UCX has to wait for the greeting. */
    if (!(atomic_load(&ring->cells->header) >> 32 & FS_CELL_GREETS))
        fs_frame_connect(peer);
    return reader;
}

static bool answer_doorbell(fs_net_t *net, uint32_t index, fs_peer_learn_t *learn)
{
    fs_mailbox_t *mailbox = &net->mailbox;
    reader_t *reader = mailbox->readers[index];
    if (!reader)
        reader = accept_writer(net, index, learn);
    if (!reader || reader->peer->failed || fs_list_linked(&reader->watched_node))
        return false;
    if (mailbox->watched_count == FS_MOST_WATCHED_RINGS)
        return read_frames(reader, learn);
    set_watched(mailbox, reader, true);
    return false;
}

static FS_NOINLINE bool answer_doorbells(fs_net_t *net, fs_peer_learn_t *learn)
{
    fs_mailbox_head_t *head = net->mailbox.head;
    bool busy = false;
    for (uint64_t words = atomic_exchange(&head->rung, 0); words; words &= words - 1) {
        uint32_t word = (uint32_t)__builtin_ctzll(words);
        for (uint64_t bits = atomic_exchange(&head->doorbells[word], 0); bits; bits &= bits - 1) {
            uint32_t index = 64 * word + (uint32_t)__builtin_ctzll(bits);
            busy |= index < net->address->ring_slots && answer_doorbell(net, index, learn);
        }
    }
    return busy;
}

bool fs_mailbox_poll(fs_net_t *net, fs_peer_learn_t *learn)
{
    fs_mailbox_t *mailbox = &net->mailbox;
    bool busy = mailbox->head && FS_UNLIKELY(atomic_load(&mailbox->head->rung)) &&
                answer_doorbells(net, learn);
    FS_LIST_EACH (node, &mailbox->watched) {
        reader_t *reader = FS_CONTAINER_OF(node, reader_t, watched_node);
        uint32_t flags;
        /* The look that follows catches a frame whose writer did not ring. */
        if (FS_UNLIKELY(++reader->silent_polls == FS_SILENT_POLLS_WATCHED)) {
            set_watched(mailbox, reader, false);
            fs_memory_fence();
        }
        if (has_frame(reader, &flags)) {
            reader->silent_polls = 0;
            busy |= read_frames(reader, learn);
        }
    }
    return busy;
}

void fs_mailbox_post_notice(fs_peer_t *peer)
{
    if (peer->reader)
        atomic_fetch_add(&peer->reader->ring->notices, 1);
}

void fs_mailbox_disconnect(fs_peer_t *peer)
{
    if (!peer->reader)
        return;
    atomic_store(&peer->reader->ring->disconnected, true);
    if (fs_list_linked(&peer->reader->watched_node))
        set_watched(&peer->net->mailbox, peer->reader, false);
}

bool fs_mailbox_disconnected(const fs_peer_t *peer)
{
    return peer->reader && atomic_load(&peer->reader->ring->disconnected);
}

void fs_mailbox_reclaim(fs_peer_t *peer)
{
    fs_mailbox_t *mailbox = &peer->net->mailbox;
    const reader_t *reader = peer->reader;
    if (!reader)
        return;
    mailbox->readers[reader->index] = NULL;
    memset(reader->ring, 0, sizeof *reader->ring);
    uint64_t others = ~(UINT64_C(1) << reader->index % 64);
    atomic_fetch_and(&mailbox->head->doorbells[reader->index / 64], others);
    fs_ring_unclaim(mailbox->head, reader->index);
}

void fs_mailbox_forget(fs_peer_t *peer)
{
    reader_t *reader = peer->reader;
    if (!reader)
        return;
    if (fs_list_linked(&reader->watched_node))
        set_watched(&peer->net->mailbox, reader, false);
    free(reader->assembly);
    free(reader);
}
