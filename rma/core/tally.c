#include "rma/core/tally.h"

void fs_tally_add(farside_win_t *win)
{
    fs_tally_t *tally = aligned_alloc(FS_APART, fs_align_up(sizeof *tally, FS_APART));
    if (!tally)
        return;
    _Atomic(fs_tally_t *) *bucket = &win->buckets[fs_tally_bucket(fs_thread_id())];
    *tally =
        (fs_tally_t){.thread = fs_thread_id(), .next = win->tally.next, .next_in_bucket = *bucket};
    if (win->origin_may_be_device)
        tally->stack = fs_own_stack();
    *bucket = win->tally.next = tally;
}

/* Their threads may be counting meanwhile; each word is read whole. */
#define READS_TALLIES __attribute__((no_sanitize("thread")))

READS_TALLIES farside_stats_t fs_window_stats(const farside_win_t *win)
{
    farside_stats_t stats = win->stats;
    farside_sizes_t *direct = &stats.sizes[FARSIDE_ROUTE_DIRECT];
    for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++) {
        for (const fs_tally_t *tally = &win->tally; tally; tally = tally->next) {
            direct->operations[i] += tally->sizes.operations[i];
            direct->bytes[i] += tally->sizes.bytes[i];
        }
        for (farside_route_t route = 0; route < (farside_route_t)FS_ROUTES; route++) {
            fs_stats_traffic(&stats, route)->operations += stats.sizes[route].operations[i];
            fs_stats_traffic(&stats, route)->bytes += stats.sizes[route].bytes[i];
        }
    }
    return stats;
}

READS_TALLIES uint64_t fs_window_operations(const farside_win_t *win)
{
    uint64_t sum = 0;
    for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++)
        for (int route = 0; route < FS_ROUTES; route++)
            sum += win->stats.sizes[route].operations[i];
    for (const fs_tally_t *tally = &win->tally; tally; tally = tally->next)
        for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++)
            sum += tally->sizes.operations[i];
    return sum;
}

void fs_tallies_free(farside_win_t *win)
{
    free(win->tally.queue);
    for (fs_tally_t *tally; (tally = win->tally.next); free(tally)) {
        win->tally.next = tally->next;
        free(tally->queue);
    }
}
