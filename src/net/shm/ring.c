#include "net/shm/ring.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "net/frame.h"
#include "net/shm/local.h"
#include "net/shm/mapping.h"
#include "net/shm/ring_layout.h"
#include "net/wakeup.h"

/* What only a connected writer needs. */
typedef struct flight {
    fs_block_t blocks[FS_RING_CELLS];
    uint64_t bytes_before[FS_RING_CELLS]; /* that had been sent before each cell's frame */
} flight_t;

typedef struct fs_ring_writer {
    fs_ring_t *ring;
    fs_mailbox_head_t *head;
    fs_peer_t *peer;
    uint32_t index; /* of the ring */
    unsigned cell;  /* the next */
    uint64_t produced;
    uint64_t bytes_sent;
    fs_reading_t reading;
    flight_t *flight;
    /* A long frame is put together in a draft. Its payloads go straight to its block, if that is
     * taken early; the block then has all up to `placed`. */
    char *draft;
    bool has_block;
    size_t placed;
    int wakeup_fd;       /* -1 until it is first needed */
    int64_t woken_after; /* the reader's latest poll when we last woke its helper */
    fs_list_t backlog;
    fs_list_t backlogged_node;
} writer_t;

/* A frame that found no room. */
typedef struct queued {
    fs_list_t node;
    uint32_t flags;
    size_t bytes;
    size_t written; /* cell by cell */
    char frame[];
} queued_t;

static fs_outbox_t *outbox_of(const writer_t *writer)
{
    return &writer->peer->net->mailbox.outbox;
}

FS_INLINE bool has_cells(writer_t *writer, uint64_t count)
{
    return writer->produced + count <= FS_RING_CELLS ||
           fs_reading_has_passed(&writer->reading, writer->produced + count - FS_RING_CELLS - 1);
}

static bool cells_are_read(writer_t *writer)
{
    return !writer->produced || fs_reading_has_passed(&writer->reading, writer->produced - 1);
}

static uint64_t bytes_in_flight(const writer_t *writer)
{
    uint64_t seen = writer->reading.seen;
    return seen < writer->produced
               ? writer->bytes_sent - writer->flight->bytes_before[seen % FS_RING_CELLS]
               : 0;
}

static bool may_hold(writer_t *writer, size_t bytes)
{
    uint64_t most = writer->peer->net->address->ring_bytes;
    if (bytes_in_flight(writer) + bytes > most)
        (void)fs_reading_has_passed(&writer->reading, writer->produced);
    return bytes_in_flight(writer) + bytes <= most;
}

/* Without a descriptor to spare, the reader finds the frame when its sleep times out. */
static FS_NOINLINE void wake_reader(writer_t *writer)
{
    if (writer->wakeup_fd < 0)
        writer->wakeup_fd = fs_local_open(writer->peer, FS_FILE_WAKEUP);
    if (writer->wakeup_fd >= 0)
        fs_wakeup_signal(writer->wakeup_fd);
}

FS_INLINE char *next_body(const writer_t *writer)
{
    return writer->ring->cells[writer->cell].body;
}

FS_INLINE void publish(writer_t *writer, size_t bytes, uint32_t flags)
{
    fs_cell_t *cell = &writer->ring->cells[writer->cell];
    writer->flight->bytes_before[writer->cell] = writer->bytes_sent;
    writer->bytes_sent += bytes;
    writer->peer->net->mailbox.latest_reader = writer->peer;
    writer->cell = writer->cell == FS_RING_CELLS - 1 ? 0 : writer->cell + 1;
    /* Sequentially consistent, against a reader that sets one of the two flags and looks again. */
    atomic_store(&cell->header, (uint64_t)(bytes | flags) << 32 | (uint32_t)++writer->produced);
    if (FS_UNLIKELY(!atomic_load(&writer->ring->watched)))
        fs_doorbell_ring(writer->head, writer->index);
    if (FS_UNLIKELY(atomic_load(&writer->head->sleeping)) &&
        atomic_exchange(&writer->head->sleeping, false))
        wake_reader(writer);
}

static fs_block_t *next_block(const writer_t *writer)
{
    return &writer->flight->blocks[writer->cell];
}

static char *block_memory(const writer_t *writer)
{
    return outbox_of(writer)->memory + next_block(writer)->offset;
}

static bool take_block(writer_t *writer, size_t bytes)
{
    if (!has_cells(writer, 1) || !may_hold(writer, bytes) ||
        !fs_outbox_take(outbox_of(writer), next_block(writer), bytes))
        return false;
    next_block(writer)->number = writer->produced;
    return true;
}

static void publish_block(writer_t *writer, size_t bytes, uint32_t flags)
{
    uint64_t offset = next_block(writer)->offset;
    memcpy(next_body(writer), &offset, sizeof offset);
    publish(writer, bytes, flags | FS_CELL_IN_OUTBOX);
    fs_outbox_prefetch(outbox_of(writer), bytes);
}

/* A reader whose frames fill the outbox frees it too. Others must not depend on that one. */
static bool write_queued(writer_t *writer, queued_t *queued)
{
    if (queued->bytes > FS_SMALL_FRAME && !queued->written) {
        if (take_block(writer, queued->bytes)) {
            memcpy(block_memory(writer), queued->frame, queued->bytes);
            publish_block(writer, queued->bytes, queued->flags);
            return true;
        }
        if (!cells_are_read(writer))
            return false;
    }
    while (queued->written < queued->bytes && has_cells(writer, 1)) {
        size_t bytes = (size_t)fs_min((int64_t)(queued->bytes - queued->written), FS_SMALL_FRAME);
        memcpy(next_body(writer), queued->frame + queued->written, bytes);
        queued->written += bytes;
        publish(writer, bytes,
                queued->flags | (queued->written < queued->bytes ? FS_CELL_CONTINUES : 0));
    }
    return queued->written == queued->bytes;
}

static void free_queued(const writer_t *writer, queued_t *queued)
{
    writer->peer->net->queued_bytes -= queued->bytes;
    fs_list_remove(&queued->node);
    free(queued);
}

static bool write_backlog(writer_t *writer)
{
    uint64_t before = writer->produced;
    FS_LIST_EACH (node, &writer->backlog) {
        queued_t *queued = FS_CONTAINER_OF(node, queued_t, node);
        if (!write_queued(writer, queued))
            return writer->produced != before;
        free_queued(writer, queued);
    }
    fs_list_remove(&writer->backlogged_node);
    return true;
}

bool fs_rings_write_backlogs(fs_net_t *net)
{
    bool busy = false;
    FS_LIST_EACH (node, &net->mailbox.backlogged)
        busy |= write_backlog(FS_CONTAINER_OF(node, writer_t, backlogged_node));
    return busy;
}

static FS_NOINLINE void add_to_backlog(writer_t *writer, const void *frame, size_t bytes,
                                       uint32_t flags)
{
    fs_net_t *net = writer->peer->net;
    queued_t *queued = malloc(sizeof *queued + bytes);
    if (!queued) {
        fs_peer_mark_failed(writer->peer,
                            FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a frame to it"));
        return;
    }
    *queued = (queued_t){.flags = flags, .bytes = bytes};
    memcpy(queued->frame, frame, bytes);
    fs_list_append(&writer->backlog, &queued->node);
    net->queued_bytes += bytes;
    if (fs_list_linked(&writer->backlogged_node))
        return;
    fs_list_append(&net->mailbox.backlogged, &writer->backlogged_node);
    write_backlog(writer);
    /* The helper may be asleep, with nobody to wake it when there is room. */
    if (fs_list_linked(&writer->backlogged_node) &&
        (!net->mailbox.head || atomic_load(&net->mailbox.head->sleeping)))
        fs_helper_wake(&net->helper);
}

static bool ring_drained(const fs_peer_t *peer)
{
    return fs_list_empty(&peer->writer->backlog);
}

static bool ring_has_room(fs_peer_t *peer)
{
    return ring_drained(peer) && has_cells(peer->writer, 2) &&
           may_hold(peer->writer, 2 * peer->frame_bytes);
}

static char *ring_open(fs_peer_t *peer, size_t bytes)
{
    writer_t *writer = peer->writer;
    if (bytes <= FS_SMALL_FRAME && ring_drained(peer) && has_cells(writer, 1))
        return next_body(writer);
    writer->placed = 0;
    return writer->draft = fs_pool_get(&peer->net->mailbox.drafts);
}

/* Frames that stay open must leave room for those that are sent. */
static bool take_block_early(writer_t *writer)
{
    fs_outbox_t *outbox = outbox_of(writer);
    size_t bytes = writer->peer->frame_bytes;
    if (!writer->has_block && outbox->open_bytes < outbox->bytes / 4 &&
        ring_drained(writer->peer) && take_block(writer, bytes)) {
        writer->has_block = true;
        outbox->open_bytes += bytes;
    }
    return writer->has_block;
}

static void place_draft(writer_t *writer, size_t end)
{
    memcpy(block_memory(writer) + writer->placed, writer->draft + writer->placed,
           end - writer->placed);
    writer->placed = end;
}

static char *ring_place(fs_peer_t *peer, char *to, size_t bytes)
{
    writer_t *writer = peer->writer;
    if (bytes < FS_WORTH_PLACING || !take_block_early(writer))
        return to;
    place_draft(writer, (size_t)(to - writer->draft));
    writer->placed += bytes;
    return block_memory(writer) + writer->placed - bytes;
}

static void send_draft(writer_t *writer, size_t bytes)
{
    fs_outbox_t *outbox = outbox_of(writer);
    if (writer->has_block) {
        fs_outbox_shorten(outbox, next_block(writer), bytes);
    } else if (bytes <= FS_SMALL_FRAME || !ring_drained(writer->peer) ||
               !take_block(writer, bytes)) {
        add_to_backlog(writer, writer->draft, bytes, 0);
        return;
    }
    place_draft(writer, bytes);
    publish_block(writer, bytes, 0);
}

static void ring_send(fs_peer_t *peer, char *frame, size_t bytes)
{
    writer_t *writer = peer->writer;
    if (frame != writer->draft) {
        if (bytes)
            publish(writer, bytes, 0);
        return;
    }
    if (bytes)
        send_draft(writer, bytes);
    else if (writer->has_block)
        fs_list_remove(&next_block(writer)->node);
    if (writer->has_block)
        outbox_of(writer)->open_bytes -= peer->frame_bytes;
    fs_pool_put(&peer->net->mailbox.drafts, writer->draft);
    writer->draft = NULL;
    writer->has_block = false;
}

static const fs_carrier_t ring_carrier = {ring_has_room, ring_drained, ring_open, ring_place,
                                          ring_send};

static int64_t reader_polled_at(const writer_t *writer)
{
    return atomic_load_explicit(&writer->head->polled_at, memory_order_relaxed);
}

int64_t fs_ring_reader_absence(fs_peer_t *peer, int64_t now)
{
    int64_t absence = now - reader_polled_at(peer->writer);
    peer->looks_left = absence > FS_COPY_AFTER ? FS_LOOKS_AFTER_ABSENCE
                                               : peer->looks_left - (peer->looks_left > 0);
    return absence;
}

const _Atomic uint64_t *fs_ring_notices(const fs_peer_t *peer)
{
    return peer->writer ? &peer->writer->ring->notices : NULL;
}

/* A helper that sleeps is woken by each frame. One that naps is woken here, once for each absence.
 */
void fs_ring_wake_if_away(fs_peer_t *peer, int64_t now)
{
    writer_t *writer = peer->writer;
    if (!writer || !(peer->address->flags & FS_ADDRESS_HELPER) || cells_are_read(writer))
        return;
    int64_t polled_at = reader_polled_at(writer);
    if (now - polled_at > FS_COPY_AFTER)
        peer->looks_left = FS_LOOKS_AFTER_ABSENCE;
    if (polled_at != writer->woken_after && now - polled_at > FS_WAKE_AFTER) {
        writer->woken_after = polled_at;
        wake_reader(writer);
    }
}

/* Connecting. */

static void release_blocks(writer_t *writer)
{
    for (int i = 0; writer->flight && i < FS_RING_CELLS; i++)
        fs_list_remove(&writer->flight->blocks[i].node);
}

static void drop_backlog(writer_t *writer)
{
    FS_LIST_EACH (node, &writer->backlog)
        free_queued(writer, FS_CONTAINER_OF(node, queued_t, node));
    fs_list_remove(&writer->backlogged_node);
}

static size_t offset_in_page(uint64_t offset)
{
    return offset % fs_page_bytes();
}

static void free_writer(writer_t *writer)
{
    fs_peer_t *peer = writer->peer;
    drop_backlog(writer);
    release_blocks(writer);
    if (writer->ring && !writer->flight && !peer->failed)
        fs_ring_unclaim(writer->head, writer->index);
    if (writer->ring)
        munmap((char *)writer->ring - offset_in_page((uintptr_t)writer->ring), fs_page_bytes());
    if (writer->head)
        munmap(writer->head, fs_ring_offset(peer->address, 0));
    if (writer->wakeup_fd >= 0)
        close(writer->wakeup_fd);
    free(writer->flight);
    free(writer);
    peer->outbox = NULL;
    peer->segment = NULL;
    if (peer->net->mailbox.latest_reader == peer)
        peer->net->mailbox.latest_reader = NULL;
}

static uint32_t claim_ring(fs_mailbox_head_t *head, uint32_t count)
{
    for (uint32_t word = 0; 64 * word < count; word++)
        for (uint64_t taken = atomic_load(&head->claimed[word]); ~taken;)
            if (atomic_compare_exchange_weak(&head->claimed[word], &taken, taken | (taken + 1)))
                return 64 * word + (uint32_t)__builtin_ctzll(~taken);
    return count;
}

/* The peer's outbox is mapped now, so that its last frames can be read after it has left. */
static bool map_ring(fs_peer_t *peer, writer_t *writer)
{
    const fs_address_t *address = peer->address;
    void *memory;
    if (fs_peer_map_file(peer, address->mailbox_offset, fs_ring_offset(address, 0), &memory) !=
        FARSIDE_OK)
        return false;
    madvise(memory, fs_ring_offset(address, 0), MADV_NOHUGEPAGE);
    writer->head = memory;
    peer->outbox = (char *)memory + fs_page_bytes();
    writer->index = claim_ring(writer->head, address->ring_slots);
    uint64_t offset = address->mailbox_offset + fs_ring_offset(address, writer->index);
    if (writer->index >= address->ring_slots ||
        fs_peer_map_file(peer, offset - offset_in_page(offset), fs_page_bytes(), &memory) !=
            FARSIDE_OK)
        return false;
    writer->ring = (void *)((char *)memory + offset_in_page(offset));
    writer->reading.consumed = &writer->ring->consumed;
    peer->segment = &writer->head->segment;
    return true;
}

void fs_ring_reserve(fs_peer_t *peer)
{
    const fs_address_t *address = peer->address;
    if (!address->ring_slots || address->ring_slots > FS_MOST_RINGS ||
        fs_ring_frame_bytes(address) < FS_SMALLEST_FRAME ||
        (address->ring_bytes & (address->ring_bytes - 1)))
        return;
    writer_t *writer = malloc(sizeof *writer);
    if (!writer)
        return;
    *writer = (writer_t){.peer = peer, .wakeup_fd = -1, .woken_after = -1};
    fs_list_init(&writer->backlog);
    fs_list_init(&writer->backlogged_node);
    if (map_ring(peer, writer))
        peer->writer = writer;
    else
        free_writer(writer);
}

farside_status_t fs_ring_connect(fs_peer_t *peer)
{
    writer_t *writer = peer->writer;
    const fs_address_t *own = peer->net->address;
    writer->flight = malloc(sizeof *writer->flight);
    if (!writer->flight)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to write to its ring");
    for (int i = 0; i < FS_RING_CELLS; i++) {
        writer->flight->blocks[i].reading = &writer->reading;
        fs_list_init(&writer->flight->blocks[i].node);
    }
    writer->ring->address = *own;
    writer->ring->address.bytes = sizeof *own;
    peer->carrier = &ring_carrier;
    peer->sleeping = &writer->head->sleeping;
    peer->frame_bytes = fs_ring_frame_bytes(own);
    peer->first_batch = peer->batch = FS_SMALLEST_FRAME;
    /* What fits the outboxes is copied once on each side, and never piles up. */
    peer->window = (size_t)fs_min(own->ring_bytes, peer->address->ring_bytes) / 4 * 3;
    if (own->bytes > sizeof *own)
        add_to_backlog(writer, own, own->bytes, FS_CELL_GREETS);
    return FARSIDE_OK;
}

/* The blocks of a peer that lives stay taken, as it may still be reading them. */
void fs_ring_disconnect(fs_peer_t *peer)
{
    if (!peer->writer)
        return;
    atomic_store(&peer->writer->ring->disconnected, true);
    drop_backlog(peer->writer);
    if (!fs_local_is_present(peer, fs_address_tag(peer->address)))
        release_blocks(peer->writer);
}

bool fs_ring_disconnected(const fs_peer_t *peer)
{
    return peer->writer && atomic_load(&peer->writer->ring->disconnected);
}

void fs_ring_close(fs_peer_t *peer)
{
    if (peer->writer)
        free_writer(peer->writer);
}
