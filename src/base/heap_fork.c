/*
 * A forked child must not share the program's blocks with its parent. It replaces them with copies
 * while the parent waits, which costs nothing until somebody forks, and no address space then.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/log.h"

static bool has_data_to_copy(const fs_heap_t *heap)
{
    FS_LIST_EACH (node, &heap->file.by_offset)
        if (fs_slab_at(node)->on_fork == FS_FORK_COPIES && fs_slab_at(node)->used)
            return !heap->file.inherited;
    return false;
}

static void read_fully(int fd, char *to, off_t from, off_t end)
{
    while (from < end) {
        ssize_t got = pread(fd, to, (size_t)(end - from), from);
        if (got == 0 || (got < 0 && errno != EINTR))
            return;
        to += fs_max(got, 0);
        from += fs_max(got, 0);
    }
}

/* Holes are skipped, so that pages that were never touched stay so. */
static void copy_data(int fd, const fs_extent_t *extent)
{
    off_t start = (off_t)extent->file_offset;
    off_t end = start + (off_t)extent->range.bytes;
    for (off_t data, hole = start; (data = lseek(fd, hole, SEEK_DATA)) >= 0 && data < end;) {
        hole = lseek(fd, data, SEEK_HOLE);
        if (hole < 0)
            return;
        read_fully(fd, (char *)(uintptr_t)extent->range.start + (data - start), data,
                   fs_min(hole, end));
    }
}

static bool copies_fit(int fd)
{
    enum { BLOCK = 512, SURELY_FITS = 16 << 20 };
    struct stat file;
    return fstat(fd, &file) != 0 || file.st_blocks * BLOCK < SURELY_FITS ||
           file.st_blocks * BLOCK < fs_available_memory();
}

/* Past UCX's hook on mmap, whose locks may be held by a thread that the child does not have. */
static bool map_privately(const fs_extent_t *extent, long fd)
{
    long flags = MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
    return syscall(SYS_mmap, extent->range.start, extent->range.bytes,
                   (long)(PROT_READ | PROT_WRITE), flags, fd, extent->file_offset) != -1;
}

/* Most children only call exec, so one whose copies would exhaust the machine goes without. */
static void take_copies(fs_heap_t *heap)
{
    int fd = heap->file.fd;
    bool fits = copies_fit(fd);
    if (!fits)
        farside_log(
            "there is no memory to copy farside's heap for a forked child, so it will see its "
            "parent's later stores there");
    FS_LIST_EACH (node, &heap->file.by_offset) {
        const fs_slab_t *slab = fs_slab_at(node);
        const fs_extent_t *extent = &slab->extent;
        bool anonymous = fits || !slab->used;
        if (slab->on_fork == FS_FORK_COPIES && map_privately(extent, anonymous ? -1 : fd) && fits &&
            slab->used)
            copy_data(fd, extent);
    }
}

static void before_fork(fs_heap_t *heap)
{
    fs_mutex_lock(&heap->mutex);
    if (!has_data_to_copy(heap) || pipe2(heap->copied, O_CLOEXEC) != 0)
        heap->copied[0] = heap->copied[1] = -1;
}

/* The pipe also ends if the fork has failed, or the child has died. */
static void in_parent(fs_heap_t *heap)
{
    if (heap->copied[0] < 0)
        return;
    close(heap->copied[1]);
    for (char byte; read(heap->copied[0], &byte, 1) < 0 && errno == EINTR;)
        continue;
    close(heap->copied[0]);
}

static void in_child(fs_heap_t *heap)
{
    if (heap->file.fd >= 0)
        take_copies(heap);
    fs_heap_file_close(&heap->file);
    heap->file.inherited = true;
    atomic_store(&heap->mutex.waiters, 0);
    if (heap->copied[0] >= 0) {
        close(heap->copied[0]);
        close(heap->copied[1]);
    }
}

void fs_heap_on_fork(fs_fork_hook_t *hook, fs_fork_stage_t stage)
{
    fs_heap_t *heap = FS_CONTAINER_OF(hook, fs_heap_t, fork_hook);
    int error = errno;
    if (stage == FS_BEFORE_FORK) {
        before_fork(heap);
    } else {
        (stage == FS_IN_PARENT ? in_parent : in_child)(heap);
        fs_mutex_unlock(&heap->mutex);
    }
    errno = error;
}
