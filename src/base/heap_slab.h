/* What the heap's allocator and its handling of fork have in common. */
#ifndef FS_BASE_HEAP_SLAB_H
#define FS_BASE_HEAP_SLAB_H

#include "base/heap.h"

/* An extent, cut into equal blocks. Its bookkeeping is private, out of reach of stray puts. */
typedef struct fs_slab {
    fs_extent_t extent;
    struct fs_heap_pool *pool; /* null if it is one block that is not recycled */
    fs_on_fork_t on_fork;
    fs_list_t room_node;
    fs_list_t idle_node;
    char *blocks;
    uint64_t block_bytes;
    unsigned block_count;
    unsigned used;
    unsigned warm_count; /* free blocks that still have their pages, and are taken first */
    uint16_t first_warm;
    uint16_t first_cold;
    uint16_t next_free[];
} fs_slab_t;

static inline fs_slab_t *fs_slab_at(fs_list_t *file_node)
{
    return FS_CONTAINER_OF(file_node, fs_slab_t, extent.file_node);
}

void fs_heap_on_fork(fs_fork_hook_t *hook, fs_fork_stage_t stage);

#endif
