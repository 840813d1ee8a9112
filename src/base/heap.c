#include "base/heap.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <unistd.h>

enum {
    SMALLEST_BLOCK = FS_CACHE_LINE,
    SMALLEST_EXTENT = 1 << 20,
    MOST_IDLE_BYTES = 4 << 20, /* of one class */
    HUGE_PAGE = 2 << 20,
    UNPOOLED = FS_HEAP_CLASSES,
    IN_USE = UINT16_MAX
};

/* One mapping, cut into equal blocks. Its bookkeeping is private, out of reach of stray puts. */
typedef struct extent {
    fs_range_t range;
    fs_list_t room_node;
    uint64_t file_offset;
    char *blocks;
    uint64_t block_bytes;
    unsigned size_class;
    unsigned block_count;
    unsigned used;
    uint16_t first_free;
    uint16_t next_free[]; /* or IN_USE */
} extent_t;

size_t fs_page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

void fs_heap_init(fs_heap_t *heap, const fs_topology_t *topology)
{
    *heap = (fs_heap_t){.fd = -1, .topology = topology};
    for (int i = 0; i < FS_HEAP_CLASSES; i++)
        fs_list_init(&heap->with_room[i]);
}

farside_status_t fs_map_file(int fd, uint64_t file_offset, uint64_t bytes, void **memory)
{
    void *mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)file_offset);
    if (mapped == MAP_FAILED)
        return FS_FAIL_ERRNO("cannot map %" PRIu64 " bytes of shared memory", bytes);
    if (bytes >= HUGE_PAGE)
        madvise(mapped, bytes, MADV_HUGEPAGE);
    *memory = mapped;
    return FARSIDE_OK;
}

farside_status_t fs_heap_extend(fs_heap_t *heap, uint64_t bytes, uint64_t *file_offset)
{
    if (heap->fd < 0) {
        heap->fd = memfd_create("farside", MFD_CLOEXEC);
        if (heap->fd < 0)
            return FS_FAIL_ERRNO("cannot create shared memory");
        fchmod(heap->fd, S_IRUSR | S_IWUSR);
    }
    uint64_t end = heap->file_bytes + bytes;
    /* Beyond this limit ftruncate would kill the process. */
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && end > limit.rlim_cur)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "%" PRIu64 " more bytes of shared memory exceed the file size limit of "
                       "%" PRIu64 " (ulimit -f)",
                       bytes, (uint64_t)limit.rlim_cur);
    if (ftruncate(heap->fd, (off_t)end) != 0)
        return FS_FAIL_ERRNO("cannot grow shared memory by %" PRIu64 " bytes", bytes);
    *file_offset = heap->file_bytes;
    heap->file_bytes = end;
    return FARSIDE_OK;
}

static void unmap_extent(extent_t *extent)
{
    munmap((void *)(uintptr_t)extent->range.start, extent->range.bytes);
    free(extent);
}

static farside_status_t add_extent(fs_heap_t *heap, unsigned size_class, uint64_t block_bytes,
                                   uint64_t alignment, extent_t **added)
{
    unsigned count =
        size_class == UNPOOLED ? 1 : fs_max(1, (int64_t)(SMALLEST_EXTENT / block_bytes));
    uint64_t bytes = fs_align_up(count * block_bytes + alignment, fs_page_bytes());
    extent_t *extent = calloc(1, sizeof *extent + count * sizeof extent->next_free[0]);
    if (!extent)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record shared memory");
    void *memory = NULL;
    farside_status_t status = fs_heap_extend(heap, bytes, &extent->file_offset);
    if (status == FARSIDE_OK)
        status = fs_map_file(heap->fd, extent->file_offset, bytes, &memory);
    if (status != FARSIDE_OK) {
        free(extent);
        return status;
    }
    extent->range = (fs_range_t){(uintptr_t)memory, bytes};
    status = fs_ranges_add(&heap->extents, &extent->range);
    if (status != FARSIDE_OK) {
        unmap_extent(extent);
        return status;
    }
    fs_topology_place(heap->topology, memory, bytes);
    fs_list_init(&extent->room_node);
    extent->blocks = (char *)fs_align_up((uintptr_t)memory, alignment ? alignment : 1);
    extent->block_bytes = block_bytes;
    extent->size_class = size_class;
    extent->block_count = count;
    for (unsigned i = 0; i < count; i++)
        extent->next_free[i] = (uint16_t)(i + 1);
    *added = extent;
    return FARSIDE_OK;
}

static void *take_block(extent_t *extent)
{
    unsigned index = extent->first_free;
    extent->first_free = extent->next_free[index];
    extent->next_free[index] = IN_USE;
    if (++extent->used == extent->block_count)
        fs_list_remove(&extent->room_node);
    return extent->blocks + index * extent->block_bytes;
}

farside_status_t fs_check_machine_holds(uint64_t bytes)
{
    struct sysinfo system;
    uint64_t total = INT64_MAX;
    if (sysinfo(&system) == 0)
        total = ((uint64_t)system.totalram + system.totalswap) * system.mem_unit;
    if (bytes > total)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "cannot allocate %" PRIu64 " bytes on a machine with %" PRIu64, bytes,
                       total);
    return FARSIDE_OK;
}

farside_status_t fs_heap_alloc(fs_heap_t *heap, uint64_t bytes, uint64_t alignment, void **memory)
{
    unsigned size_class = 0;
    uint64_t block_bytes = SMALLEST_BLOCK;
    for (; size_class < UNPOOLED && (block_bytes < bytes || block_bytes < alignment); size_class++)
        block_bytes *= 2;

    extent_t *extent = NULL;
    farside_status_t status = FARSIDE_OK;
    if (size_class == UNPOOLED || alignment > fs_page_bytes()) {
        status = fs_check_machine_holds(bytes + alignment);
        if (status == FARSIDE_OK)
            status = add_extent(heap, UNPOOLED, bytes ? bytes : 1, alignment, &extent);
    } else if (fs_list_empty(&heap->with_room[size_class])) {
        status = add_extent(heap, size_class, block_bytes, 0, &extent);
        if (status == FARSIDE_OK)
            fs_list_append(&heap->with_room[size_class], &extent->room_node);
    } else {
        extent = FS_CONTAINER_OF(heap->with_room[size_class].next, extent_t, room_node);
        heap->idle_bytes[size_class] -= extent->used ? 0 : extent->range.bytes;
    }
    if (status == FARSIDE_OK)
        *memory = take_block(extent);
    return status;
}

static extent_t *extent_of(fs_heap_t *heap, const void *memory)
{
    fs_range_t *range = fs_ranges_find(&heap->extents, (uintptr_t)memory);
    return range ? FS_CONTAINER_OF(range, extent_t, range) : NULL;
}

/* An empty extent has its pages faulted in, here and in the peers, so a few are worth keeping. */
static bool stays_empty(const fs_heap_t *heap, const extent_t *extent)
{
    return extent->size_class != UNPOOLED &&
           (fs_list_empty(&heap->with_room[extent->size_class]) ||
            heap->idle_bytes[extent->size_class] + extent->range.bytes <= MOST_IDLE_BYTES);
}

bool fs_heap_free(fs_heap_t *heap, void *memory)
{
    extent_t *extent = extent_of(heap, memory);
    if (!extent)
        return false;
    uint64_t offset = (uintptr_t)memory - (uintptr_t)extent->blocks;
    uint64_t index = offset / extent->block_bytes;
    if (offset % extent->block_bytes || index >= extent->block_count ||
        extent->next_free[index] != IN_USE)
        return false;
    extent->next_free[index] = extent->first_free;
    extent->first_free = (uint16_t)index;
    extent->used--;
    fs_list_remove(&extent->room_node);

    if (extent->used > 0 || stays_empty(heap, extent)) {
        heap->idle_bytes[extent->size_class] += extent->used ? 0 : extent->range.bytes;
        fs_list_append(heap->with_room[extent->size_class].next, &extent->room_node);
        return true;
    }
    fallocate(heap->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)extent->file_offset,
              (off_t)extent->range.bytes);
    fs_ranges_remove(&heap->extents, &extent->range);
    unmap_extent(extent);
    return true;
}

fs_share_t fs_heap_share(fs_heap_t *heap, const void *memory, uint64_t bytes)
{
    const extent_t *extent = extent_of(heap, memory);
    if (!extent || !fs_range_holds(&extent->range, (uintptr_t)memory, bytes))
        return (fs_share_t){0};
    return (fs_share_t){extent->file_offset, extent->range.bytes,
                        (uintptr_t)memory - extent->range.start};
}

void fs_heap_destroy(fs_heap_t *heap)
{
    for (fs_range_t *range; (range = fs_ranges_pop(&heap->extents));)
        unmap_extent(FS_CONTAINER_OF(range, extent_t, range));
    if (heap->fd >= 0)
        close(heap->fd);
}
