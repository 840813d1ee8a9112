#include "net/shm/outbox.h"

#include "base/clock.h"

enum {
    PROBE_BYTES = 16 << 10,
    PREFETCHED_BYTES = 1024,
    SHORT_CIRCLE = 128 << 10,
    MOST_VOTES = 2,
    SETTLED_PROBE_PERIOD = 8 << 20,
    UNSETTLED_PROBE_PERIOD = 256 << 10
};

void fs_outbox_init(fs_outbox_t *outbox, char *memory, uint32_t bytes, int64_t stream_from)
{
    /* The first round says nothing, since no reader has had those lines. */
    *outbox = (fs_outbox_t){.bytes = bytes, .stream_from = stream_from, .until_probe = bytes};
    outbox->memory = memory;
    fs_list_init(&outbox->blocks);
    fs_list_append(&outbox->blocks, &outbox->cursor.node);
}

static void move_cursor(fs_outbox_t *outbox, fs_list_t *after, uint32_t offset)
{
    fs_list_remove(&outbox->cursor.node);
    fs_list_append(after->next, &outbox->cursor.node);
    outbox->cursor.offset = offset;
}

/* Leaves the cursor before a gap of `bytes`. */
static bool find_gap(fs_outbox_t *outbox, size_t bytes)
{
    fs_block_t *cursor = &outbox->cursor;
    for (int wraps = 0; wraps < 2;) {
        bool at_end = cursor->node.next == &outbox->blocks;
        fs_block_t *next = FS_CONTAINER_OF(cursor->node.next, fs_block_t, node);
        if ((at_end ? outbox->bytes : next->offset) - cursor->offset >= bytes)
            return true;
        if (at_end) {
            move_cursor(outbox, &outbox->blocks, 0);
            wraps++;
        } else if (fs_reading_has_passed(next->reading, next->number)) {
            fs_list_remove(&next->node);
        } else {
            move_cursor(outbox, &next->node, next->offset + next->bytes);
        }
    }
    return false;
}

bool fs_outbox_take(fs_outbox_t *outbox, fs_block_t *block, size_t bytes)
{
    bytes = fs_align_up(bytes, FS_CACHE_LINE);
    fs_list_remove(&block->node);
    /* Bulk data is fastest round the whole circle, but short frames need not touch all its pages.
     */
    outbox->short_bytes = bytes <= PREFETCHED_BYTES ? outbox->short_bytes + bytes : 0;
    if (outbox->short_bytes > SHORT_CIRCLE) {
        outbox->short_bytes = 0;
        move_cursor(outbox, &outbox->blocks, 0);
    }
    if (!find_gap(outbox, bytes))
        return false;
    block->offset = outbox->cursor.offset;
    block->bytes = (uint32_t)bytes;
    fs_list_append(&outbox->cursor.node, &block->node);
    outbox->cursor.offset += block->bytes;
    return true;
}

void fs_outbox_shorten(fs_outbox_t *outbox, fs_block_t *block, size_t bytes)
{
    block->bytes = (uint32_t)fs_align_up(bytes, FS_CACHE_LINE);
    if (block->node.next == &outbox->cursor.node)
        outbox->cursor.offset = block->offset + block->bytes;
}

/*
 * Between cores that share a cache, plain stores are twice as fast as streaming ones; between
 * others, a third as fast. No topology says which it is: a virtual machine's cores move.
 */
static bool streaming_is_faster(fs_outbox_t *outbox)
{
    char *lines = outbox->memory + outbox->cursor.offset;
    static const char zeros[PROBE_BYTES];
    int64_t start = fs_now();
    memset(lines, 0, PROBE_BYTES);
    fs_memory_fence();
    int64_t middle = fs_now();
    fs_stream_lines(lines + PROBE_BYTES, zeros, PROBE_BYTES / FS_CACHE_LINE);
    fs_stream_fence();
    fs_memory_fence();
    int64_t end = fs_now();
    /* Lines that were last streamed are slow for plain stores too, so a tie would never end. */
    return (end - middle) * 4 / 3 < middle - start;
}

void fs_outbox_count(fs_outbox_t *outbox, size_t bytes)
{
    /* The next frame is likely as long as this, and should not wait for its lines. */
    size_t start = outbox->cursor.offset;
    for (size_t at = 0; bytes <= PREFETCHED_BYTES && at < bytes && start + at < outbox->bytes;
         at += FS_CACHE_LINE)
        fs_prefetch_for_write(outbox->memory + start + at);
    outbox->until_probe -= (int64_t)bytes;
    if (FS_LIKELY(outbox->until_probe > 0))
        return;
    if (find_gap(outbox, 2 * (size_t)PROBE_BYTES)) {
        int vote = streaming_is_faster(outbox) ? 1 : -1;
        outbox->votes = (int)fs_max(-MOST_VOTES, fs_min(outbox->votes + vote, MOST_VOTES));
    }
    bool settled = outbox->votes == MOST_VOTES || outbox->votes == -MOST_VOTES;
    outbox->until_probe = settled ? SETTLED_PROBE_PERIOD : UNSETTLED_PROBE_PERIOD;
}
