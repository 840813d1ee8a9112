#include "base/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    SMALLEST_BLOCK = FS_CACHE_LINE,
    COARSE_UP_TO = 16 << 10, /* classes double up to here, and then grow in quarters */
    LARGEST_BLOCK = 32 << 20,
    SMALLEST_SLAB = 1 << 20,
    WARM_BYTES = 4 << 20, /* that free blocks may always keep: in a slab, and in idle slabs */
    MOST_IDLE_BYTES = 64 << 20,
    DUMPED_OF_SLAB = 1 << 20,
    MOST_DUMPED_BYTES = 8 << 20,
    IN_USE = UINT16_MAX,
    MOST_BLOCKS = IN_USE - 1
};

typedef struct fs_heap_pool pool_t;

void fs_heap_init(fs_heap_t *heap)
{
    *heap = (fs_heap_t){.fork_hook.run = fs_heap_on_fork};
    fs_heap_file_init(&heap->file);
    fs_follower_init(&heap->follower);
    fs_list_init(&heap->idle);
    for (int kind = 0; kind < FS_FORK_KINDS; kind++)
        for (int i = 0; i < FS_HEAP_CLASSES; i++)
            fs_list_init(&heap->pools[kind][i].with_room);
    fs_fork_hook_add(&heap->fork_hook);
}

static void end_idleness(fs_heap_t *heap, fs_slab_t *slab)
{
    heap->idle_bytes -= fs_list_linked(&slab->idle_node) ? slab->extent.range.bytes : 0;
    fs_list_remove(&slab->idle_node);
}

static void remove_slab(fs_heap_t *heap, fs_slab_t *slab)
{
    end_idleness(heap, slab);
    fs_list_remove(&slab->room_node);
    if (slab->pool)
        slab->pool->bytes -= slab->extent.range.bytes;
    heap->dumped_bytes -= slab->dumped_bytes;
    heap->recent[0] = heap->recent[1] = 0;
    fs_extent_unmap(&heap->file, &slab->extent);
    free(slab);
}

static void trim_idle(fs_heap_t *heap, uint64_t bytes)
{
    while (heap->idle_bytes > bytes) {
        fs_slab_t *oldest = FS_CONTAINER_OF(fs_list_pop(&heap->idle), fs_slab_t, idle_node);
        heap->idle_bytes -= oldest->extent.range.bytes;
        remove_slab(heap, oldest);
    }
}

static farside_status_t add_slab(fs_heap_t *heap, uint64_t block_bytes, unsigned count,
                                 uint64_t alignment, fs_slab_t **added)
{
    fs_slab_t *slab = calloc(1, sizeof *slab + count * sizeof slab->next_free[0]);
    if (!slab)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record shared memory");
    heap->most_idle_bytes = (uint64_t)fs_max(WARM_BYTES, fs_cache_allowance(MOST_IDLE_BYTES));
    uint64_t slack = alignment > fs_page_bytes() ? alignment - fs_page_bytes() : 0;
    uint64_t bytes = fs_align_up(count * block_bytes + slack, fs_page_bytes());
    farside_status_t status = fs_extent_map(&heap->file, &slab->extent, bytes);
    if (status != FARSIDE_OK && heap->idle_bytes) {
        trim_idle(heap, 0);
        status = fs_extent_map(&heap->file, &slab->extent, bytes);
    }
    if (status != FARSIDE_OK) {
        free(slab);
        return status;
    }
    fs_list_init(&slab->room_node);
    fs_list_init(&slab->idle_node);
    slab->blocks = (char *)fs_align_up(slab->extent.range.start, slack ? alignment : 1);
    slab->block_bytes = block_bytes;
    slab->block_count = count;
    for (unsigned i = 0; i < count; i++)
        slab->next_free[i] = (uint16_t)(i + 1);
    *added = slab;
    return FARSIDE_OK;
}

/* Slabs grow with their pool, so that any number of blocks takes few mappings. */
static farside_status_t grow_pool(fs_heap_t *heap, pool_t *pool, uint64_t block_bytes,
                                  fs_slab_t **slab)
{
    int64_t wanted = fs_max(SMALLEST_SLAB, (int64_t)pool->bytes / 8) / (int64_t)block_bytes;
    unsigned count = (unsigned)fs_min(fs_max(wanted, 1), MOST_BLOCKS);
    farside_status_t status = add_slab(heap, block_bytes, count, 0, slab);
    if (status != FARSIDE_OK && count * block_bytes > SMALLEST_SLAB)
        status = add_slab(heap, block_bytes, 1 + SMALLEST_SLAB / (block_bytes + 1), 0, slab);
    if (status != FARSIDE_OK)
        return status;
    (*slab)->pool = pool;
    pool->bytes += (*slab)->extent.range.bytes;
    fs_list_append(&pool->with_room, &(*slab)->room_node);
    return FARSIDE_OK;
}

static void *take_block(fs_heap_t *heap, fs_slab_t *slab)
{
    uint16_t *first = slab->warm_count ? &slab->first_warm : &slab->first_cold;
    unsigned index = *first;
    *first = slab->next_free[index];
    slab->next_free[index] = IN_USE;
    slab->warm_count -= slab->warm_count > 0;
    end_idleness(heap, slab);
    if (++slab->used == slab->block_count)
        fs_list_remove(&slab->room_node);
    return slab->blocks + index * slab->block_bytes;
}

/* Rounds `bytes` up to its class, which keeps it a multiple of any power of two. */
static unsigned class_of(uint64_t *bytes)
{
    unsigned size_class = 0;
    uint64_t size = SMALLEST_BLOCK;
    for (; size < *bytes && size < COARSE_UP_TO; size *= 2)
        size_class++;
    for (; 2 * size < *bytes; size *= 2)
        size_class += 4;
    for (uint64_t step = size / 4; size < *bytes; size += step)
        size_class++;
    *bytes = size;
    return size_class;
}

static farside_status_t find_room(fs_heap_t *heap, uint64_t bytes, uint64_t alignment,
                                  fs_on_fork_t on_fork, fs_slab_t **slab)
{
    farside_status_t status;
    bytes += bytes == 0;
    if (bytes > LARGEST_BLOCK || (alignment > SMALLEST_BLOCK && alignment > fs_page_bytes())) {
        status = fs_check_machine_holds(bytes + alignment);
        if (status == FARSIDE_OK)
            status = add_slab(heap, bytes, 1, alignment, slab);
    } else {
        bytes = fs_align_up(bytes, alignment ? alignment : 1);
        pool_t *pool = &heap->pools[on_fork][class_of(&bytes)];
        if (!fs_list_empty(&pool->with_room)) {
            *slab = FS_CONTAINER_OF(pool->with_room.next, fs_slab_t, room_node);
            return FARSIDE_OK;
        }
        status = grow_pool(heap, pool, bytes, slab);
    }
    if (status != FARSIDE_OK)
        return status;
    (*slab)->on_fork = on_fork;
    return FARSIDE_OK;
}

/*
 * A core dump cannot skip the untouched pages of shared memory: it makes them, and writes them
 * out. So it gets a bounded amount, which holds small blocks and the beginnings of large ones.
 */
static void add_to_dump(fs_heap_t *heap, fs_slab_t *slab, const char *end)
{
    char *start = (char *)(uintptr_t)slab->extent.range.start;
    uint64_t bytes = (uint64_t)fs_min(end - start, DUMPED_OF_SLAB);
    if (bytes <= slab->dumped_bytes)
        return;
    uint64_t added = fs_align_up(bytes, fs_page_bytes()) - slab->dumped_bytes;
    /* A few large blocks must not crowd out all the small ones. */
    uint64_t most = slab->block_bytes <= COARSE_UP_TO ? MOST_DUMPED_BYTES : MOST_DUMPED_BYTES / 2;
    if (heap->dumped_bytes + added > most)
        return;
    madvise(start + slab->dumped_bytes, added, MADV_DODUMP);
    slab->dumped_bytes += added;
    heap->dumped_bytes += added;
}

static void clear_block(fs_heap_t *heap, const fs_slab_t *slab, void *block, uint64_t bytes)
{
    if (slab->block_bytes <= COARSE_UP_TO || slab->block_bytes % fs_page_bytes())
        memset(block, 0, bytes);
    else
        fs_extent_clear(&heap->file, &slab->extent, block, fs_align_up(bytes, fs_page_bytes()));
}

static bool may_be_followed(const fs_heap_t *heap, const fs_slab_t *slab)
{
    return slab->block_bytes >= FS_WORTH_LARGE_PAGES && heap->wants_large_pages &&
           !heap->file.inherited;
}

static farside_status_t allocate(fs_heap_t *heap, uint64_t bytes, uint64_t alignment,
                                 fs_on_fork_t on_fork, bool zeros, void **memory)
{
    fs_slab_t *slab = NULL;
    fs_mutex_lock(&heap->mutex);
    farside_status_t status = find_room(heap, bytes, alignment, on_fork, &slab);
    if (status == FARSIDE_OK) {
        bool warm = slab->warm_count > 0;
        *memory = take_block(heap, slab);
        add_to_dump(heap, slab, (char *)*memory + bytes);
        if (zeros && warm)
            clear_block(heap, slab, *memory, bytes);
        if (!warm && may_be_followed(heap, slab))
            fs_follow(&heap->follower, *memory, bytes);
    }
    fs_mutex_unlock(&heap->mutex);
    return status;
}

farside_status_t fs_heap_alloc(fs_heap_t *heap, uint64_t bytes, uint64_t alignment, void **memory)
{
    return allocate(heap, bytes, alignment, FS_FORK_SHARES, false, memory);
}

farside_status_t fs_heap_alloc_private(fs_heap_t *heap, uint64_t bytes, uint64_t alignment,
                                       void **memory)
{
    return allocate(heap, bytes, alignment, FS_FORK_COPIES, false, memory);
}

farside_status_t fs_heap_alloc_zeros(fs_heap_t *heap, uint64_t bytes, uint64_t alignment,
                                     fs_on_fork_t on_fork, void **memory)
{
    return allocate(heap, bytes, alignment, on_fork, true, memory);
}

farside_status_t fs_heap_alloc_sparse(fs_heap_t *heap, uint64_t bytes, void **memory)
{
    fs_slab_t *slab = NULL;
    fs_mutex_lock(&heap->mutex);
    farside_status_t status = add_slab(heap, bytes, 1, 0, &slab);
    if (status == FARSIDE_OK) {
        *memory = take_block(heap, slab);
        madvise(*memory, bytes, MADV_NOHUGEPAGE);
    }
    fs_mutex_unlock(&heap->mutex);
    return status;
}

static fs_slab_t *slab_of(fs_heap_t *heap, const void *memory)
{
    fs_range_t *range = fs_ranges_find(&heap->file.by_address, (uintptr_t)memory);
    return range ? FS_CONTAINER_OF(range, fs_slab_t, extent.range) : NULL;
}

static void give_block_back(fs_heap_t *heap, fs_slab_t *slab, unsigned index)
{
    bool cools = slab->warm_count * slab->block_bytes >= WARM_BYTES &&
                 slab->block_bytes % fs_page_bytes() == 0;
    if (cools)
        fs_extent_discard(&heap->file, &slab->extent, slab->blocks + index * slab->block_bytes,
                          slab->block_bytes);
    uint16_t *first = cools ? &slab->first_cold : &slab->first_warm;
    slab->next_free[index] = *first;
    *first = (uint16_t)index;
    slab->warm_count += !cools;
    fs_list_remove(&slab->room_node);
    fs_list_append(slab->pool->with_room.next, &slab->room_node);
}

/* An empty slab has its pages faulted in, here and in the peers, so a few are worth keeping. */
static void keep_idle(fs_heap_t *heap, fs_slab_t *slab)
{
    fs_list_append(&heap->idle, &slab->idle_node);
    heap->idle_bytes += slab->extent.range.bytes;
    trim_idle(heap, heap->most_idle_bytes);
}

static bool release(fs_heap_t *heap, void *memory)
{
    fs_slab_t *slab = slab_of(heap, memory);
    if (!slab)
        return false;
    uint64_t offset = (uintptr_t)memory - (uintptr_t)slab->blocks;
    uint64_t index = offset / slab->block_bytes;
    if (offset % slab->block_bytes || index >= slab->block_count ||
        slab->next_free[index] != IN_USE)
        return false;
    if (may_be_followed(heap, slab))
        fs_unfollow(&heap->follower, memory);
    if (--slab->used == 0 && (!slab->pool || slab->extent.range.bytes > MOST_IDLE_BYTES)) {
        remove_slab(heap, slab);
        return true;
    }
    give_block_back(heap, slab, (unsigned)index);
    if (slab->used == 0)
        keep_idle(heap, slab);
    return true;
}

bool fs_heap_free(fs_heap_t *heap, void *memory)
{
    fs_mutex_lock(&heap->mutex);
    bool freed = release(heap, memory);
    fs_mutex_unlock(&heap->mutex);
    return freed;
}

void fs_heap_keep_pages(fs_heap_t *heap, const void *memory)
{
    fs_mutex_lock(&heap->mutex);
    fs_slab_t *slab = slab_of(heap, memory);
    if (slab)
        slab->extent.keeps_pages = true;
    fs_mutex_unlock(&heap->mutex);
}

fs_share_t fs_heap_share(fs_heap_t *heap, const void *memory, uint64_t bytes)
{
    fs_share_t share = {0};
    fs_mutex_lock(&heap->mutex);
    const fs_slab_t *slab = slab_of(heap, memory);
    if (slab && fs_range_holds(&slab->extent.range, (uintptr_t)memory, bytes))
        share = (fs_share_t){slab->extent.file_offset, slab->extent.range.bytes,
                             (uintptr_t)memory - slab->extent.range.start};
    fs_mutex_unlock(&heap->mutex);
    return share;
}

void fs_heap_cache_range(fs_heap_t *heap, const void *memory)
{
    enum { REACH = 1 << (FS_RECENT_COUNT_BITS - 2) };
    fs_mutex_lock(&heap->mutex);
    const fs_slab_t *slab = slab_of(heap, memory);
    if (slab) {
        const fs_range_t *range = &slab->extent.range;
        int64_t page = (int64_t)((uintptr_t)memory >> FS_RECENT_PAGE_BITS);
        int64_t first = fs_max(page - REACH, (int64_t)(range->start >> FS_RECENT_PAGE_BITS));
        int64_t end =
            fs_min(page + REACH, (int64_t)((range->start + range->bytes) >> FS_RECENT_PAGE_BITS));
        heap->recent[1] = heap->recent[0];
        heap->recent[0] = (uint64_t)first << FS_RECENT_COUNT_BITS | (uint64_t)(end - first);
    }
    fs_mutex_unlock(&heap->mutex);
}

void fs_heap_destroy(fs_heap_t *heap)
{
    fs_fork_hook_remove(&heap->fork_hook);
    if (!heap->file.inherited)
        fs_follower_destroy(&heap->follower);
    FS_LIST_EACH (node, &heap->file.by_offset)
        remove_slab(heap, fs_slab_at(node));
    fs_heap_file_close(&heap->file);
}
