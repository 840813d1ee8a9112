/*
 * A forked child must not write to its parent's blocks. It maps windows privately, which copies
 * nothing. Other blocks it replaces with copies while the parent waits, which costs nothing until
 * somebody forks, and no address space then.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/heap.h"
#include "base/log.h"

enum { SURELY_FITS = 1 << 20, PIECE = 8 << 20 };

static bool is_copied(const fs_slab_t *slab)
{
    return slab->on_fork == FS_FORK_COPIES && slab->used;
}

static bool has_data_to_copy(const fs_heap_t *heap)
{
    FS_LIST_EACH (node, &heap->file.by_offset)
        if (is_copied(fs_slab_at(node)))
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

/* Goes forward through the file's data. Holes are skipped, so that untouched pages stay so. */
typedef struct scan {
    int fd;
    off_t data, hole; /* the latest run, which may span many extents */
} scan_t;

/* Moves `*at` to the next data, and gives its length before `end`. Zero if there is none. */
static int64_t find_data(scan_t *scan, off_t *at, off_t end)
{
    if (*at < end && *at >= scan->hole) {
        scan->data = lseek(scan->fd, *at, SEEK_DATA);
        scan->hole = scan->data < 0 ? -1 : lseek(scan->fd, scan->data, SEEK_HOLE);
        if (scan->hole < 0)
            scan->data = scan->hole = INT64_MAX;
    }
    *at = fs_max(*at, scan->data);
    return fs_max(0, fs_min(scan->hole, end) - *at);
}

static off_t end_of(const fs_extent_t *extent)
{
    return (off_t)(extent->file_offset + extent->range.bytes);
}

static char *address_of(const fs_extent_t *extent, off_t offset)
{
    return (char *)(uintptr_t)extent->range.start + ((uint64_t)offset - extent->file_offset);
}

static int64_t count_data_to_copy(const fs_heap_t *heap)
{
    scan_t scan = {.fd = heap->file.fd};
    int64_t total = 0;
    FS_LIST_EACH (node, &heap->file.by_offset) {
        const fs_slab_t *slab = fs_slab_at(node);
        off_t at = (off_t)slab->extent.file_offset;
        if (is_copied(slab))
            for (int64_t bytes; (bytes = find_data(&scan, &at, end_of(&slab->extent))); at += bytes)
                total += bytes;
    }
    return total;
}

/* Past UCX's hooks, whose locks may be held by a thread that the child does not have. */
static bool remap(const fs_extent_t *extent, off_t from, long protection, long fd)
{
    long flags = MAP_FIXED | MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0);
    return syscall(SYS_mmap, address_of(extent, from), end_of(extent) - from, protection, flags, fd,
                   from) != -1;
}

/* The system may refuse to commit memory for the child's stores, but they must not get through. */
static void view(const fs_slab_t *slab, off_t from, int fd)
{
    const fs_extent_t *extent = &slab->extent;
    if (!remap(extent, from, PROT_READ | PROT_WRITE, fd))
        remap(extent, from, PROT_READ, fd);
    off_t undumped = fs_max(from, (off_t)(extent->file_offset + slab->dumped_bytes));
    syscall(SYS_madvise, address_of(extent, undumped), end_of(extent) - undumped,
            (long)MADV_DONTDUMP);
}

typedef struct copy {
    scan_t scan;
    int64_t left;
    int64_t allowed; /* until the next look at the room */
    bool given_up;
} copy_t;

/*
 * Most children only call exec, so one whose copy would exhaust the memory goes without. It looks
 * again and again, since all ranks of a job may fork at once, and it leaves the parents some room.
 */
static bool may_copy(copy_t *copy, int64_t bytes)
{
    if (bytes > copy->allowed) {
        copy->given_up = copy->left > fs_available_memory() / 2;
        copy->allowed = PIECE;
    }
    copy->allowed -= bytes;
    copy->left -= bytes;
    return !copy->given_up;
}

static void copy_slab(copy_t *copy, const fs_slab_t *slab)
{
    const fs_extent_t *extent = &slab->extent;
    off_t at = (off_t)extent->file_offset;
    copy->given_up = copy->given_up || !remap(extent, at, PROT_READ | PROT_WRITE, -1);
    while (!copy->given_up) {
        int64_t bytes = fs_min(find_data(&copy->scan, &at, end_of(extent)), PIECE);
        if (!bytes)
            return;
        if (!may_copy(copy, bytes))
            break;
        read_fully(copy->scan.fd, address_of(extent, at), at, at + bytes);
        at += bytes;
    }
    view(slab, at - at % (off_t)fs_page_bytes(), copy->scan.fd);
}

static void part_from_parent(const fs_heap_t *heap)
{
    int fd = heap->file.fd;
    copy_t copy = {.scan.fd = fd, .left = count_data_to_copy(heap), .allowed = SURELY_FITS};
    FS_LIST_EACH (node, &heap->file.by_offset) {
        const fs_slab_t *slab = fs_slab_at(node);
        off_t start = (off_t)slab->extent.file_offset;
        if (is_copied(slab))
            copy_slab(&copy, slab);
        else if (slab->on_fork != FS_FORK_SHARES &&
                 (slab->used || !remap(&slab->extent, start, PROT_READ | PROT_WRITE, -1)))
            view(slab, start, fd);
    }
    if (copy.given_up)
        farside_log(
            "there is no memory to copy farside's heap for a forked child, so it will see its "
            "parent's later stores there");
}

static void before_fork(fs_heap_t *heap)
{
    fs_mutex_lock(&heap->mutex);
    /* A piece that is being collapsed may look like a hole to the child. */
    if (!heap->file.inherited)
        pthread_mutex_lock(&heap->follower.collapsing);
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
        part_from_parent(heap);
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
        if (!heap->file.inherited)
            pthread_mutex_unlock(&heap->follower.collapsing);
        fs_mutex_unlock(&heap->mutex);
    }
    errno = error;
}
