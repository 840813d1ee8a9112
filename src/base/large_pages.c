#include "base/large_pages.h"

#include <errno.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/resources.h"
#include "base/thread.h"

/* Both are in Linux from 6.1, which the C library may be older than. */
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

/* A piece takes a millisecond to fill in small pages, and a tenth of that to collapse. */
#define SHORTEST_PAUSE (20 * FS_MICROSECOND)
/* A program that has not gone on for so long is filling its block in some other way, or not at all.
 */
#define PATIENCE FS_SECOND

enum {
    SMALL_PAGE = 4096,
    PAGES = FS_LARGE_PAGE / SMALL_PAGE,
    BEGUN = 8,           /* pages in a row, which a stride does not touch */
    AHEAD = 2,           /* pieces; all that a program pays for without touching it */
    MOST_FAILURES = 4,   /* in a row; then the pages are pinned, or there are no large ones */
    TOO_LATE = PAGES / 2 /* to collapse it would now cost more than to finish it */
};

typedef struct sweep {
    fs_list_t node;
    const void *block;
    char *piece; /* that the program has not filled yet */
    char *end;
    bool in_order; /* it has filled the one before */
    int64_t moved_at;
} sweep_t;

static bool available;

/* A site that has turned large pages off means ours too. */
static void check_system(void)
{
    char line[64];
    fs_read_line("/sys/kernel/mm/transparent_hugepage", "enabled", line, sizeof line);
    available = *line && !strstr(line, "[never]") && fs_page_bytes() == SMALL_PAGE &&
                madvise(NULL, 0, MADV_COLLAPSE) == 0;
}

/* Whether a page that this thread makes will lie where the program's latest do. */
static bool is_on_node_of(void *memory)
{
    unsigned ours;
    int theirs;
    return syscall(SYS_getcpu, NULL, &ours, NULL) != 0 ||
           syscall(SYS_get_mempolicy, &theirs, NULL, 0, memory, MPOL_F_NODE | MPOL_F_ADDR) != 0 ||
           ours == (unsigned)theirs;
}

/*
 * While other cores fault pages in too, a collapse has to wait for them, and by then the program
 * has made its piece busy again. It is left to finish that one, and gets the next instead.
 */
static fs_range_t begin_next_pieces(sweep_t *sweep)
{
    char *next = sweep->piece + FS_LARGE_PAGE;
    int64_t bytes = fs_min(sweep->end - next, (int64_t)AHEAD * FS_LARGE_PAGE);
    if (!is_on_node_of(sweep->piece))
        return (fs_range_t){0};
    for (int64_t at = 0; at < bytes; at += FS_LARGE_PAGE)
        madvise(next + at, SMALL_PAGE, MADV_POPULATE_READ);
    sweep->piece += bytes;
    return (fs_range_t){(uintptr_t)next, (uint64_t)bytes};
}

/* Moves on if the program has got to another piece. Returns what to collapse, which may be empty.
 */
static fs_range_t catch_up(sweep_t *sweep, bool crowded)
{
    fs_range_t wanted = {0};
    uint64_t pages = fs_count_resident(sweep->piece, (uint64_t)TOO_LATE * SMALL_PAGE) / SMALL_PAGE;
    if (pages < (sweep->in_order ? BEGUN : TOO_LATE))
        return wanted;
    if (pages < TOO_LATE)
        wanted = crowded ? begin_next_pieces(sweep)
                         : (fs_range_t){(uintptr_t)sweep->piece, FS_LARGE_PAGE};
    sweep->piece += FS_LARGE_PAGE;
    sweep->in_order = true;
    sweep->moved_at = fs_now();
    return wanted;
}

static void end_sweep(sweep_t *sweep)
{
    fs_list_remove(&sweep->node);
    free(sweep);
}

static void end_all_sweeps(fs_follower_t *follower)
{
    FS_LIST_EACH (node, &follower->sweeps)
        end_sweep(FS_CONTAINER_OF(node, sweep_t, node));
}

/* Stops at the first that has work. `still` is the shortest time for which one has stood still. */
static fs_range_t look_at_all(fs_follower_t *follower, bool crowded, int64_t *still)
{
    *still = PATIENCE;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a sweep leaves the list before it is freed. */
    FS_LIST_EACH (node, &follower->sweeps) {
        sweep_t *sweep = FS_CONTAINER_OF(node, sweep_t, node);
        fs_range_t wanted = catch_up(sweep, crowded);
        int64_t waited = fs_now() - sweep->moved_at;
        *still = fs_min(*still, waited);
        if (sweep->piece >= sweep->end || waited > PATIENCE)
            end_sweep(sweep);
        if (wanted.bytes)
            return wanted;
    }
    return (fs_range_t){0};
}

/*
 * It may wait long for other cores, so a free does not wait for it. That is safe: it changes no
 * contents, and the kernel leaves an empty piece alone. Returns an error number.
 */
static int collapse(fs_follower_t *follower, fs_range_t range)
{
    pthread_mutex_unlock(&follower->mutex);
    pthread_mutex_lock(&follower->collapsing);
    int error = madvise((void *)(uintptr_t)range.start, range.bytes, MADV_COLLAPSE) ? errno : 0;
    pthread_mutex_unlock(&follower->collapsing);
    pthread_mutex_lock(&follower->mutex);
    return error;
}

static void *follow(void *arg)
{
    fs_follower_t *follower = arg;
    fs_thread_become_prompt();
    pthread_mutex_lock(&follower->mutex);
    for (int failures = 0, crowded = false; !fs_list_empty(&follower->sweeps);) {
        int64_t still;
        fs_range_t wanted = look_at_all(follower, crowded, &still);
        if (wanted.bytes) {
            int error = collapse(follower, wanted);
            crowded |= error == EAGAIN;
            failures = error ? failures + 1 : 0;
        }
        if (failures == MOST_FAILURES)
            end_all_sweeps(follower);
        int64_t until = fs_now() + fs_max(still / 4, SHORTEST_PAUSE);
        if (!fs_list_empty(&follower->sweeps))
            pthread_cond_timedwait(&follower->changed, &follower->mutex,
                                   &(struct timespec){until / FS_SECOND, until % FS_SECOND});
    }
    follower->running = false;
    pthread_mutex_unlock(&follower->mutex);
    return NULL;
}

void fs_follower_init(fs_follower_t *follower)
{
    *follower = (fs_follower_t){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                .collapsing = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&follower->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    fs_list_init(&follower->sweeps);
}

static void join(fs_follower_t *follower)
{
    if (follower->joinable)
        pthread_join(follower->thread, NULL);
    follower->joinable = false;
}

void fs_follower_destroy(fs_follower_t *follower)
{
    pthread_mutex_lock(&follower->mutex);
    end_all_sweeps(follower);
    pthread_cond_signal(&follower->changed);
    pthread_mutex_unlock(&follower->mutex);
    join(follower);
    pthread_cond_destroy(&follower->changed);
}

void fs_follow(fs_follower_t *follower, void *block, uint64_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, check_system);
    sweep_t *sweep = available ? malloc(sizeof *sweep) : NULL;
    if (!sweep)
        return;
    *sweep = (sweep_t){.block = block,
                       .piece = (char *)fs_align_up((uintptr_t)block, FS_LARGE_PAGE),
                       .end = (char *)(((uintptr_t)block + bytes) & -(uintptr_t)FS_LARGE_PAGE),
                       .moved_at = fs_now()};
    pthread_mutex_lock(&follower->mutex);
    fs_list_append(&follower->sweeps, &sweep->node);
    pthread_cond_signal(&follower->changed);
    if (!follower->running) {
        join(follower);
        follower->running = follower->joinable =
            fs_thread_start(&follower->thread, "farside-pages", follow, follower);
    }
    if (!follower->running)
        end_sweep(sweep);
    pthread_mutex_unlock(&follower->mutex);
}

void fs_unfollow(fs_follower_t *follower, const void *block)
{
    pthread_mutex_lock(&follower->mutex);
    FS_LIST_EACH (node, &follower->sweeps)
        if (FS_CONTAINER_OF(node, sweep_t, node)->block == block)
            end_sweep(FS_CONTAINER_OF(node, sweep_t, node));
    pthread_mutex_unlock(&follower->mutex);
}

void *fs_map_for_large_pages(int fd, uint64_t file_offset, uint64_t bytes)
{
    char *room = mmap(NULL, bytes + FS_LARGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)file_offset);
    size_t before = (file_offset - (uintptr_t)room) % FS_LARGE_PAGE;
    if (before)
        munmap(room, before);
    munmap(room + before + bytes, FS_LARGE_PAGE - before);
    void *memory = mmap(room + before, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd,
                        (off_t)file_offset);
    if (memory == MAP_FAILED) {
        int error = errno;
        munmap(room + before, bytes);
        errno = error;
    }
    return memory;
}
