#include "rma/core/tally.h"

void fs_tally_add(farside_win_t *win)
{
    fs_tally_t *tally = aligned_alloc(FS_CACHE_LINE, fs_align_up(sizeof *tally, FS_CACHE_LINE));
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
__attribute__((no_sanitize("thread"))) farside_stats_t fs_window_stats(const farside_win_t *win)
{
    farside_stats_t stats = win->stats;
    for (const fs_tally_t *tally = &win->tally; tally; tally = tally->next) {
        stats.direct.operations += tally->operations;
        stats.direct.bytes += tally->bytes;
    }
    return stats;
}

uint64_t fs_window_operations(const farside_win_t *win)
{
    farside_stats_t stats = fs_window_stats(win);
    return fs_stats_operations(&stats);
}

void fs_tallies_free(farside_win_t *win)
{
    for (fs_tally_t *tally; (tally = win->tally.next); free(tally))
        win->tally.next = tally->next;
}
