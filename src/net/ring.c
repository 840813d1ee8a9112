#include "net/ring.h"

#include <farside/group.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"
#include "net/frame.h"
#include "net/local.h"
#include "net/mapping.h"
#include "net/wakeup.h"

enum {
    HEADER = sizeof(uint64_t), /* a frame's length; zero until the frame is there */
    FRAMES_IN_RING = 16,
    SMALLEST_RING = 16 * FS_SMALLEST_FRAME,
    LARGEST_RING = 1 << 30,
    ALL_RINGS = 8 << 20, /* the automatic size keeps a full host's rings to one reader in this */
    FEWEST_SLOTS = 256,
    MOST_SLOTS = 4096 - FS_CACHE_LINE /* so that the head fits any page */
};

struct fs_mailbox_head {
    atomic_uint claimed; /* slots */
    atomic_uint filled;  /* slots that have had their address written, in any order */
    atomic_bool sleeping;
    _Alignas(FS_CACHE_LINE) atomic_bool is_filled[MOST_SLOTS];
};

/*
 * A frame starts on a cache line. It never wraps: it runs on into spare room behind the ring, and
 * the next one starts as if it had.
 */
typedef struct slot {
    _Alignas(2 * FS_CACHE_LINE) _Atomic uint64_t consumed;
    _Alignas(2 * FS_CACHE_LINE) atomic_bool disconnected;
    bool accepted;
    char address[FARSIDE_MAX_ADDRESS_BYTES];
    _Alignas(2 * FS_CACHE_LINE) char ring[];
} slot_t;

typedef struct fs_ring_reader {
    fs_list_t node;
    slot_t *slot;
    uint64_t consumed;
    fs_peer_t *peer;
} reader_t;

typedef struct fs_ring_writer {
    slot_t *slot;
    struct fs_mailbox_head *head;
    const fs_peer_t *peer;
    uint64_t ring_bytes;
    uint64_t produced;
    uint64_t consumed; /* as last read */
    uint64_t cleared;  /* a later position whose header is zero already */
    uint32_t index;    /* of the slot */
    int wakeup_fd;     /* -1 until it is first needed */
    size_t streamed;   /* the lines of the draft up to here, but for the first, are in the ring */
    char *draft;       /* where a frame is put together, laid out as in the ring */
    fs_list_t backlog;
    fs_list_t backlogged_node;
} writer_t;

/* A frame that found its ring full. */
typedef struct queued {
    fs_list_t node;
    size_t bytes;
    char frame[];
} queued_t;

static size_t frame_bytes_of(uint64_t ring_bytes)
{
    return (size_t)fs_max((int64_t)ring_bytes / FRAMES_IN_RING, FS_SMALLEST_FRAME);
}

static size_t footprint(size_t frame_bytes)
{
    return fs_align_up(HEADER + frame_bytes, FS_CACHE_LINE);
}

static size_t slot_bytes(uint64_t ring_bytes)
{
    return fs_align_up(sizeof(slot_t) + ring_bytes + footprint(frame_bytes_of(ring_bytes)),
                       fs_page_bytes());
}

static uint64_t slot_offset(const fs_address_t *address, uint64_t index)
{
    return fs_page_bytes() + index * slot_bytes(address->ring_bytes);
}

static _Atomic uint64_t *header_at(slot_t *slot, uint64_t ring_bytes, uint64_t position)
{
    return (_Atomic uint64_t *)(void *)(slot->ring + (position & (ring_bytes - 1)));
}

static uint32_t choose_ring_bytes(const fs_net_t *net)
{
    int64_t wanted = net->settings->ring_size;
    if (wanted == FS_AUTO)
        wanted = fs_min(net->topology.l2_bytes / 2, ALL_RINGS / net->topology.processors);
    uint32_t bytes = SMALLEST_RING;
    while (bytes < LARGEST_RING && 2 * (int64_t)bytes <= wanted)
        bytes *= 2;
    return bytes;
}

/* The mailbox is sparse, but all of it counts against these limits. */
static void size_mailbox(const fs_net_t *net, fs_address_t *address)
{
    int64_t room = fs_min(fs_file_size_limit() / 4, fs_address_space_limit() / 32);
    int64_t slots = fs_min(fs_max(FEWEST_SLOTS, 4 * net->topology.processors), MOST_SLOTS);
    address->ring_bytes = choose_ring_bytes(net);
    while (address->ring_bytes > SMALLEST_RING &&
           slots * (int64_t)slot_bytes(address->ring_bytes) > room)
        address->ring_bytes /= 2;
    address->ring_slots = (uint32_t)fs_min(slots, room / (int64_t)slot_bytes(address->ring_bytes));
}

void fs_mailbox_open(fs_net_t *net, fs_address_t *address)
{
    size_mailbox(net, address);
    void *memory;
    if (fs_heap_alloc_sparse(&net->heap, slot_offset(address, address->ring_slots), &memory) !=
        FARSIDE_OK) {
        address->ring_slots = 0;
        return;
    }
    net->mailbox.head = memory;
    address->mailbox_offset = fs_heap_share(&net->heap, memory, 1).extent_offset;
}

void fs_mailbox_close(fs_net_t *net)
{
    if (net->mailbox.head)
        fs_heap_free(&net->heap, net->mailbox.head);
    net->mailbox.head = NULL;
}

void fs_mailbox_set_sleeping(fs_net_t *net, bool sleeping)
{
    if (net->mailbox.head)
        atomic_store(&net->mailbox.head->sleeping, sleeping);
}

/* Reading. */

/* Without the memory to record the writer, this is tried again at the next poll. */
static void accept_writer(fs_net_t *net, slot_t *slot, fs_peer_learn_t *learn)
{
    fs_peer_t *peer;
    reader_t *reader = calloc(1, sizeof *reader);
    farside_status_t status =
        reader ? learn(net, slot->address, sizeof slot->address, &peer) : FARSIDE_ERR_NO_MEMORY;
    if (status != FARSIDE_ERR_NO_MEMORY) {
        slot->accepted = true;
        net->mailbox.accepted++;
    }
    if (status != FARSIDE_OK || peer->reader || peer->failed) {
        atomic_store(&slot->disconnected, slot->accepted);
        free(reader);
        return;
    }
    *reader = (reader_t){.slot = slot, .peer = peer};
    fs_list_append(&net->mailbox.readers, &reader->node);
    peer->reader = reader;
    fs_frame_connect(peer);
}

static FS_COLD void accept_writers(fs_net_t *net, fs_peer_learn_t *learn)
{
    struct fs_mailbox_head *head = net->mailbox.head;
    uint32_t claimed = (uint32_t)fs_min(atomic_load(&head->claimed), net->address->ring_slots);
    for (uint32_t i = 0; i < claimed; i++) {
        slot_t *slot = (slot_t *)(void *)((char *)head + slot_offset(net->address, i));
        if (atomic_load(&head->is_filled[i]) && !slot->accepted)
            accept_writer(net, slot, learn);
    }
}

static bool read_frames(reader_t *reader, uint64_t ring_bytes)
{
    slot_t *slot = reader->slot;
    uint64_t start = reader->consumed;
    do {
        _Atomic uint64_t *header = header_at(slot, ring_bytes, reader->consumed);
        uint64_t bytes = atomic_load_explicit(header, memory_order_acquire);
        if (bytes == 0)
            break;
        if (FS_UNLIKELY(bytes > frame_bytes_of(ring_bytes))) {
            fs_peer_mark_failed(reader->peer,
                                FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent an overlong frame"));
            break;
        }
        /* The processor foresees neither scattered reads nor the next page. */
        for (size_t at = FS_CACHE_LINE; at < bytes; at += FS_CACHE_LINE)
            __builtin_prefetch((const char *)header + at, 0, 2);
        fs_frame_deliver(reader->peer, (const char *)header + HEADER, bytes);
        reader->consumed += footprint(bytes);
        atomic_store_explicit(&slot->consumed, reader->consumed, memory_order_release);
        /* After a short frame the next header is a cache miss that nobody should wait for. */
        if (bytes <= FS_SMALL_FRAME)
            break;
    } while (reader->consumed - start < ring_bytes);
    return reader->consumed != start;
}

/* Writing. */

/* The line after a frame must be free too, for the header that ends the stream. */
static bool fits(writer_t *writer, size_t bytes)
{
    uint64_t end = writer->produced + bytes + FS_CACHE_LINE;
    if (FS_UNLIKELY(end - writer->consumed > writer->ring_bytes))
        writer->consumed = atomic_load_explicit(&writer->slot->consumed, memory_order_acquire);
    return end - writer->consumed <= writer->ring_bytes;
}

static char *next_frame(const writer_t *writer)
{
    return (char *)header_at(writer->slot, writer->ring_bytes, writer->produced) + HEADER;
}

static void clear_header(writer_t *writer, uint64_t position)
{
    atomic_store_explicit(header_at(writer->slot, writer->ring_bytes, position), 0,
                          memory_order_relaxed);
    writer->cleared = position;
}

/* Without a descriptor to spare, the reader finds the frame when its sleep times out. */
static FS_NOINLINE void wake_reader(writer_t *writer)
{
    if (writer->wakeup_fd < 0)
        writer->wakeup_fd = fs_local_open(writer->peer, FS_FILE_WAKEUP);
    if (writer->wakeup_fd >= 0)
        fs_wakeup_signal(writer->wakeup_fd);
}

static void publish(writer_t *writer, size_t bytes)
{
    _Atomic uint64_t *header = header_at(writer->slot, writer->ring_bytes, writer->produced);
    writer->produced += footprint(bytes);
    if (writer->cleared != writer->produced)
        clear_header(writer, writer->produced);
    /* Sequentially consistent, against the reader's setting `sleeping` and looking once more. */
    atomic_store(header, bytes);
    if (FS_UNLIKELY(atomic_load(&writer->head->sleeping)) &&
        atomic_exchange(&writer->head->sleeping, false))
        wake_reader(writer);
    /* Ahead of time, so that a frame of one line waits for one line. */
    if (fits(writer, FS_CACHE_LINE))
        clear_header(writer, writer->produced + FS_CACHE_LINE);
}

static bool write_backlog(writer_t *writer)
{
    bool wrote = false;
    FS_LIST_EACH (node, &writer->backlog) {
        queued_t *queued = FS_CONTAINER_OF(node, queued_t, node);
        if (!fits(writer, footprint(queued->bytes)))
            return wrote;
        memcpy(next_frame(writer), queued->frame, queued->bytes);
        publish(writer, queued->bytes);
        fs_list_remove(node);
        free(queued);
        wrote = true;
    }
    fs_list_remove(&writer->backlogged_node);
    return wrote;
}

static bool ring_drained(const fs_peer_t *peer)
{
    return fs_list_empty(&peer->writer->backlog);
}

static bool ring_has_room(fs_peer_t *peer)
{
    return ring_drained(peer) && fits(peer->writer, 2 * footprint(peer->frame_bytes));
}

static char *ring_open(fs_peer_t *peer, size_t bytes)
{
    writer_t *writer = peer->writer;
    if (bytes <= FS_SMALL_FRAME && ring_drained(peer) && fits(writer, footprint(bytes)))
        return next_frame(writer);
    writer->streamed = FS_CACHE_LINE;
    if (!writer->draft)
        writer->draft = aligned_alloc(FS_CACHE_LINE, footprint(peer->frame_bytes));
    return writer->draft ? writer->draft + HEADER : NULL;
}

/* Up to `end`, an offset in the draft at a line's start. */
static void stream(writer_t *writer, const char *from, size_t end)
{
    fs_stream_lines(next_frame(writer) - HEADER + writer->streamed, from,
                    (end - writer->streamed) / FS_CACHE_LINE);
    writer->streamed = end;
}

static bool streams(const fs_peer_t *peer, size_t bytes)
{
    return bytes > FS_SMALL_FRAME && bytes >= (size_t)peer->net->settings->ring_stream;
}

/* The whole lines of a long payload skip the draft, if the frame is sure to fit. */
static void ring_fill(fs_peer_t *peer, char *to, const char *from, size_t bytes)
{
    writer_t *writer = peer->writer;
    if (!streams(peer, bytes) || !ring_drained(peer) ||
        !fits(writer, footprint(peer->frame_bytes))) {
        memcpy(to, from, bytes);
        return;
    }
    size_t start = (size_t)(to - writer->draft);
    size_t head = fs_align_up(start, FS_CACHE_LINE) - start;
    size_t tail = (start + bytes) % FS_CACHE_LINE;
    memcpy(to, from, head);
    stream(writer, writer->draft + writer->streamed, start + head);
    stream(writer, from + head, start + bytes - tail);
    memcpy(to + bytes - tail, from + bytes - tail, tail);
}

static void write_draft(fs_peer_t *peer, size_t bytes)
{
    writer_t *writer = peer->writer;
    if (streams(peer, bytes)) {
        stream(writer, writer->draft + writer->streamed, footprint(bytes));
        fs_stream_fence();
        bytes = FS_CACHE_LINE - HEADER;
    }
    memcpy(next_frame(writer), writer->draft + HEADER, bytes);
}

static void add_to_backlog(fs_peer_t *peer, const char *frame, size_t bytes)
{
    writer_t *writer = peer->writer;
    queued_t *queued = malloc(sizeof *queued + bytes);
    if (!queued) {
        fs_peer_mark_failed(peer, FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a frame to it"));
        return;
    }
    queued->bytes = bytes;
    memcpy(queued->frame, frame, bytes);
    fs_list_append(&writer->backlog, &queued->node);
    if (!fs_list_linked(&writer->backlogged_node)) {
        fs_list_append(&peer->net->mailbox.backlogged, &writer->backlogged_node);
        fs_helper_wake(&peer->net->helper);
    }
}

static void ring_send(fs_peer_t *peer, char *frame, size_t bytes)
{
    writer_t *writer = peer->writer;
    if (bytes == 0)
        return;
    if (frame != next_frame(writer)) {
        if (!ring_drained(peer) || !fits(writer, footprint(bytes))) {
            add_to_backlog(peer, frame, bytes);
            return;
        }
        write_draft(peer, bytes);
    }
    publish(writer, bytes);
}

static const fs_carrier_t ring_carrier = {ring_has_room, ring_drained, ring_open, ring_fill,
                                          ring_send};

bool fs_mailbox_poll(fs_net_t *net, fs_peer_learn_t *learn)
{
    fs_mailbox_t *mailbox = &net->mailbox;
    bool busy = false;
    if (mailbox->head && FS_UNLIKELY(atomic_load(&mailbox->head->filled) != mailbox->accepted))
        accept_writers(net, learn);
    FS_LIST_EACH (node, &mailbox->readers)
        busy |= read_frames(FS_CONTAINER_OF(node, reader_t, node), net->address->ring_bytes);
    FS_LIST_EACH (node, &mailbox->backlogged)
        busy |= write_backlog(FS_CONTAINER_OF(node, writer_t, backlogged_node));
    return busy;
}

/* Connecting. */

static void drop_backlog(writer_t *writer)
{
    for (fs_list_t *node; (node = fs_list_pop(&writer->backlog));)
        free(FS_CONTAINER_OF(node, queued_t, node));
    fs_list_remove(&writer->backlogged_node);
}

static void free_writer(writer_t *writer)
{
    drop_backlog(writer);
    if (writer->slot)
        munmap(writer->slot, slot_bytes(writer->ring_bytes));
    if (writer->head)
        munmap(writer->head, fs_page_bytes());
    if (writer->wakeup_fd >= 0)
        close(writer->wakeup_fd);
    free(writer->draft);
    free(writer);
}

static bool claim_slot(fs_peer_t *peer, writer_t *writer)
{
    const fs_address_t *address = peer->address;
    void *memory;
    if (fs_peer_map_file(peer, address->mailbox_offset, fs_page_bytes(), &memory) != FARSIDE_OK)
        return false;
    writer->head = memory;
    writer->index = atomic_fetch_add(&writer->head->claimed, 1);
    if (writer->index >= fs_min(address->ring_slots, MOST_SLOTS) ||
        fs_peer_map_file(peer, address->mailbox_offset + slot_offset(address, writer->index),
                         slot_bytes(address->ring_bytes), &memory) != FARSIDE_OK)
        return false;
    writer->slot = memory;
    return true;
}

void fs_ring_reserve(fs_peer_t *peer)
{
    const fs_address_t *address = peer->address;
    if (!address->ring_slots || address->ring_bytes < SMALLEST_RING ||
        (address->ring_bytes & (address->ring_bytes - 1)))
        return;
    writer_t *writer = malloc(sizeof *writer);
    if (!writer)
        return;
    *writer = (writer_t){.peer = peer, .ring_bytes = address->ring_bytes, .wakeup_fd = -1};
    fs_list_init(&writer->backlog);
    fs_list_init(&writer->backlogged_node);
    if (claim_slot(peer, writer))
        peer->writer = writer;
    else
        free_writer(writer);
}

farside_status_t fs_ring_connect(fs_peer_t *peer)
{
    writer_t *writer = peer->writer;
    const fs_address_t *own = peer->net->address;
    memcpy(writer->slot->address, own, own->bytes);
    atomic_store(&writer->head->is_filled[writer->index], true);
    atomic_fetch_add(&writer->head->filled, 1);
    peer->carrier = &ring_carrier;
    peer->frame_bytes = frame_bytes_of(writer->ring_bytes);
    peer->first_batch = peer->batch = FS_SMALLEST_FRAME;
    /* Replies that fit our ring are copied once on each side, and never pile up. */
    peer->reply_bytes = own->ring_bytes / 4 * 3;
    return FARSIDE_OK;
}

void fs_ring_disconnect(fs_peer_t *peer)
{
    if (peer->reader) {
        atomic_store(&peer->reader->slot->disconnected, true);
        fs_list_remove(&peer->reader->node);
    }
    if (peer->writer) {
        atomic_store(&peer->writer->slot->disconnected, true);
        drop_backlog(peer->writer);
    }
}

bool fs_ring_disconnected(const fs_peer_t *peer)
{
    return (peer->reader && atomic_load(&peer->reader->slot->disconnected)) ||
           (peer->writer && atomic_load(&peer->writer->slot->disconnected));
}

void fs_ring_close(fs_peer_t *peer)
{
    if (peer->reader)
        fs_list_remove(&peer->reader->node);
    free(peer->reader);
    if (peer->writer)
        free_writer(peer->writer);
}
