/*
 * Memory that other processes on the host can map. All of it lies in one sparse, nameless file,
 * which vanishes with its last user, however that one dies. A heap has a lock of its own, so that
 * a forked child can go on allocating and freeing whatever its parent's other threads held.
 */
#ifndef FS_BASE_HEAP_H
#define FS_BASE_HEAP_H

#include "base/fork.h"
#include "base/heap_file.h"
#include "base/large_pages.h"
#include "base/mutex.h"
#include "base/resources.h"

/* Where a byte of the heap lies. A peer maps whole extents, and keeps them for later windows. */
typedef struct fs_share {
    uint64_t extent_offset; /* in the file */
    uint64_t extent_bytes;  /* zero for memory outside the heap */
    uint64_t offset;        /* in the extent */
} fs_share_t;

/* What a forked child gets of a block. Two kinds never share an extent. */
typedef enum fs_on_fork {
    FS_FORK_SHARES,
    FS_FORK_COPIES,
    FS_FORK_VIEWS, /* it sees its parent's pages, but for those that it writes */
    FS_FORK_KINDS
} fs_on_fork_t;

/* Blocks from 64 bytes to 32 MiB are recycled by size; larger ones are not. */
enum { FS_HEAP_CLASSES = 53 };

typedef struct fs_heap {
    fs_mutex_t mutex;
    fs_heap_file_t file;
    struct fs_heap_pool {
        fs_list_t with_room;
        uint64_t bytes; /* of all its slabs */
    } pools[FS_FORK_KINDS][FS_HEAP_CLASSES];
    fs_list_t idle; /* slabs with no block in use, the oldest first */
    uint64_t idle_bytes;
    uint64_t most_idle_bytes;   /* by the limits as they were at the latest new slab */
    _Atomic uint64_t recent[2]; /* each a first page and a count, so that it is read at once */
    uint64_t dumped_bytes;      /* of all slabs */
    bool wants_large_pages;
    fs_follower_t follower; /* not for a forked child, which has its lock but not its thread */
    fs_fork_hook_t fork_hook;
    int copied[2]; /* during a fork: a pipe by which the child says that it has its copies */
} fs_heap_t;

/* An extent, cut into equal blocks. Its bookkeeping is private, out of reach of stray puts. */
typedef struct fs_slab {
    fs_extent_t extent;
    struct fs_heap_pool *pool; /* null if it is one block that is not recycled */
    fs_on_fork_t on_fork;
    fs_list_t room_node;
    fs_list_t idle_node;
    char *blocks;
    uint64_t block_bytes;
    uint64_t dumped_bytes; /* at its start, which a core dump holds */
    unsigned block_count;
    unsigned used;
    unsigned warm_count; /* free blocks that still have their pages, and are taken first */
    uint16_t first_warm;
    uint16_t first_cold; /* these hold zeros */
    uint16_t next_free[];
} fs_slab_t;

static inline fs_slab_t *fs_slab_at(fs_list_t *file_node)
{
    return FS_CONTAINER_OF(file_node, fs_slab_t, extent.file_node);
}

void fs_heap_on_fork(fs_fork_hook_t *hook, fs_fork_stage_t stage);

void fs_heap_init(fs_heap_t *heap);
void fs_heap_destroy(fs_heap_t *heap);

/* `alignment` is zero or a power of two. */
farside_status_t fs_heap_alloc(fs_heap_t *heap, uint64_t bytes, uint64_t alignment, void **memory);

/* The same for a program's own data, of which a forked child gets a copy, as of malloc's. */
farside_status_t fs_heap_alloc_private(fs_heap_t *heap, uint64_t bytes, uint64_t alignment,
                                       void **memory);

/* The same for a window: zeros, of which no more than a few pages become resident for that. */
farside_status_t fs_heap_alloc_zeros(fs_heap_t *heap, uint64_t bytes, uint64_t alignment,
                                     fs_on_fork_t on_fork, void **memory);

/* Whole pages of zeros in an extent of their own, of which only some will be touched. */
farside_status_t fs_heap_alloc_sparse(fs_heap_t *heap, uint64_t bytes, void **memory);

/* Returns false for a pointer that is not allocated here. */
bool fs_heap_free(fs_heap_t *heap, void *memory);

/* Just before the heap's end: leaves the contents of an extent to the peers that have mapped it. */
void fs_heap_keep_pages(fs_heap_t *heap, const void *memory);

fs_share_t fs_heap_share(fs_heap_t *heap, const void *memory, uint64_t bytes);

enum { FS_RECENT_PAGE_BITS = 12, FS_RECENT_COUNT_BITS = 19 };

/* If the byte is in the heap, caches the range around it for fs_heap_is_cached. */
void fs_heap_cache_range(fs_heap_t *heap, const void *memory);

/* Whether the address is in a cached range of the heap. It takes no lock. False proves nothing. */
FS_INLINE bool fs_heap_is_cached(const fs_heap_t *heap, uint64_t address)
{
    for (size_t i = 0; i < FS_COUNT_OF(heap->recent); i++) {
        uint64_t pages = atomic_load_explicit(&heap->recent[i], memory_order_relaxed);
        if ((address >> FS_RECENT_PAGE_BITS) - (pages >> FS_RECENT_COUNT_BITS) <
            pages % (1 << FS_RECENT_COUNT_BITS))
            return true;
    }
    return false;
}

#endif
