#include "base/heap_file.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/large_pages.h"
#include "base/resources.h"

enum { MOST_EXTENTS = 32768 /* half of the mappings that Linux allows a process by default */ };

void fs_heap_file_init(fs_heap_file_t *file)
{
    *file = (fs_heap_file_t){.fd = -1};
    fs_list_init(&file->by_offset);
}

void fs_heap_file_close(fs_heap_file_t *file)
{
    if (file->fd >= 0)
        close(file->fd);
    file->fd = -1;
}

static farside_status_t map(int fd, uint64_t file_offset, uint64_t bytes, int flags, void **memory)
{
    void *mapped = fd >= 0 && bytes >= FS_WORTH_LARGE_PAGES
                       ? fs_map_for_large_pages(fd, file_offset, bytes)
                       : mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, (off_t)file_offset);
    if (mapped == MAP_FAILED)
        return FS_FAIL_ERRNO("cannot map %" PRIu64 " bytes of shared memory", bytes);
    if (bytes >= FS_LARGE_PAGE)
        madvise(mapped, bytes, MADV_HUGEPAGE);
    if (fd >= 0)
        madvise(mapped, bytes, MADV_DONTDUMP);
    *memory = mapped;
    return FARSIDE_OK;
}

farside_status_t fs_map_file(int fd, uint64_t file_offset, uint64_t bytes, void **memory)
{
    return map(fd, file_offset, bytes, MAP_SHARED, memory);
}

static farside_status_t grow_to(fs_heap_file_t *file, uint64_t end)
{
    if (end <= file->bytes)
        return FARSIDE_OK;
    if (file->fd < 0) {
        file->fd = memfd_create("farside", MFD_CLOEXEC);
        if (file->fd < 0)
            return FS_FAIL_ERRNO("cannot create shared memory");
        fchmod(file->fd, S_IRUSR | S_IWUSR);
    }
    /* Beyond this limit ftruncate would kill the process. */
    uint64_t limit = (uint64_t)fs_file_size_limit();
    if (end > limit)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "%" PRIu64 " bytes of shared memory exceed the file size limit of %" PRIu64
                       " (ulimit -f)",
                       end, limit);
    if (ftruncate(file->fd, (off_t)end) != 0)
        return FS_FAIL_ERRNO("cannot grow shared memory to %" PRIu64 " bytes", end);
    file->bytes = end;
    return FARSIDE_OK;
}

/* Of the extent at `node`; the list's head stands for the start of the file. */
static uint64_t end_of(const fs_heap_file_t *file, const fs_list_t *node)
{
    if (node == &file->by_offset)
        return 0;
    const fs_extent_t *extent = FS_CONTAINER_OF(node, fs_extent_t, file_node);
    return extent->file_offset + extent->range.bytes;
}

/* The extent before which the first large enough gap lies, or the list's head for the end. */
static fs_list_t *find_gap(fs_heap_file_t *file, uint64_t bytes)
{
    uint64_t in_gaps = end_of(file, file->by_offset.previous) - file->in_use;
    for (fs_list_t *node = file->by_offset.next; in_gaps >= bytes; node = node->next) {
        uint64_t gap = FS_CONTAINER_OF(node, fs_extent_t, file_node)->file_offset -
                       end_of(file, node->previous);
        if (gap >= bytes)
            return node;
        in_gaps -= gap;
    }
    return &file->by_offset;
}

static farside_status_t map_at(fs_heap_file_t *file, uint64_t offset, uint64_t bytes, void **memory)
{
    if (file->inherited)
        return map(-1, 0, bytes, MAP_PRIVATE | MAP_ANONYMOUS, memory);
    farside_status_t status = grow_to(file, offset + bytes);
    return status == FARSIDE_OK ? fs_map_file(file->fd, offset, bytes, memory) : status;
}

farside_status_t fs_extent_map(fs_heap_file_t *file, fs_extent_t *extent, uint64_t bytes)
{
    if (file->extent_count == MOST_EXTENTS)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "shared memory is in %d mappings already",
                       MOST_EXTENTS);
    fs_list_t *successor = find_gap(file, bytes);
    extent->file_offset = end_of(file, successor->previous);
    void *memory = NULL;
    farside_status_t status = map_at(file, extent->file_offset, bytes, &memory);
    if (status != FARSIDE_OK)
        return status;
    extent->range = (fs_range_t){(uintptr_t)memory, bytes};
    status = fs_ranges_add(&file->by_address, &extent->range);
    if (status != FARSIDE_OK) {
        munmap(memory, bytes);
        return status;
    }
    fs_list_append(successor, &extent->file_node);
    file->in_use += bytes;
    file->extent_count++;
    return FARSIDE_OK;
}

/* Both UCX and Open MPI hook this call, and it leaves the contents of a shared mapping alone. */
void fs_forget_pages(void *memory, uint64_t bytes)
{
    uint64_t before = (uintptr_t)memory % fs_page_bytes();
    if (bytes)
        madvise((char *)memory - before, fs_align_up(before + bytes, fs_page_bytes()),
                MADV_DONTNEED);
}

/* MADV_REMOVE would do both in one call, but not to memory that the program has locked. */
void fs_extent_discard(const fs_heap_file_t *file, const fs_extent_t *extent, void *memory,
                       uint64_t bytes)
{
    uint64_t offset = extent->file_offset + ((uintptr_t)memory - extent->range.start);
    if (!file->inherited)
        fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset,
                  (off_t)bytes);
    fs_forget_pages(memory, bytes);
}

/* Writing a page that is there costs far less than faulting it in anew, here and in the peers. */
void fs_extent_clear(const fs_heap_file_t *file, const fs_extent_t *extent, void *memory,
                     uint64_t bytes)
{
    uint64_t resident = fs_count_resident(memory, bytes);
    memset(memory, 0, resident);
    if (resident < bytes)
        fs_extent_discard(file, extent, (char *)memory + resident, bytes - resident);
}

void fs_extent_unmap(fs_heap_file_t *file, fs_extent_t *extent)
{
    void *memory = (void *)(uintptr_t)extent->range.start;
    if (!extent->keeps_pages)
        fs_extent_discard(file, extent, memory, extent->range.bytes);
    munmap(memory, extent->range.bytes);
    fs_ranges_remove(&file->by_address, &extent->range);
    fs_list_remove(&extent->file_node);
    file->in_use -= extent->range.bytes;
    file->extent_count--;
}
