#include "net/shm/outbox.h"

enum { PREFETCHED_BYTES = 1024, SHORT_CIRCLE = 128 << 10 };

void fs_outbox_init(fs_outbox_t *outbox, char *memory, uint32_t bytes)
{
    *outbox = (fs_outbox_t){.bytes = bytes};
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

void fs_outbox_prefetch(const fs_outbox_t *outbox, size_t bytes)
{
    size_t start = outbox->cursor.offset;
    for (size_t at = 0; bytes <= PREFETCHED_BYTES && at < bytes && start + at < outbox->bytes;
         at += FS_CACHE_LINE)
        fs_prefetch_for_write(outbox->memory + start + at);
}
