/* The flush calls, and sync. */
#include "rma/link/flush.h"

#include "rma/core/exposure.h"
#include "rma/core/tally.h"
#include "rma/link/wait.h"
#include "rma/route/scatter.h"

static farside_status_t flush_locked_rank(farside_win_t *win, int rank, fs_reach_t reach)
{
    farside_status_t status = fs_window_check_rank(win, rank);
    if (status != FARSIDE_OK)
        return status;
    fs_link_t *link = fs_link_at(win, rank);
    if (!win->locked_all && !(link && link->origin.epoch == FS_EPOCH_LOCKED))
        return FS_FAIL(FARSIDE_ERR_SYNC, "rank %d is not locked", rank);
    bool had_work = link && fs_list_linked(&link->origin.dirty_node);
    if (link && link->origin.epoch != FS_EPOCH_CLOSED) {
        status = fs_link_flush(link, reach);
        atomic_store_explicit(&link->flush_is_noop,
                              link->origin.epoch && !fs_list_linked(&link->origin.dirty_node) &&
                                  !link->broken.status,
                              memory_order_release);
    }
    if (!had_work || link->access.control)
        fs_memory_fence();
    if (status == FARSIDE_OK)
        fs_window_count_down(win);
    return status;
}

static FS_NOINLINE farside_status_t flush_rank(farside_win_t *win, int rank, fs_reach_t reach,
                                               const char *call)
{
    if (!win)
        return fs_return(call, FS_NULL_ARGUMENT("window"));
    fs_scatter_complete(win);
    fs_context_lock(win->context);
    fs_tally_ensure(win);
    return fs_window_return(call, win, flush_locked_rank(win, rank, reach));
}

static bool is_locked(const farside_win_t *win)
{
    return win->locked_all || win->lock_count > 0;
}

static FS_NOINLINE farside_status_t flush_ranks(farside_win_t *win, fs_reach_t reach,
                                                const char *call)
{
    if (!win)
        return fs_return(call, FS_NULL_ARGUMENT("window"));
    fs_scatter_complete(win);
    fs_context_lock(win->context);
    fs_tally_ensure(win);
    if (!is_locked(win))
        return fs_window_return(call, win, FS_FAIL(FARSIDE_ERR_SYNC, "no rank is locked"));
    farside_status_t status = fs_window_flush(win, reach);
    fs_memory_fence();
    atomic_store_explicit(&win->flush_is_noop,
                          is_locked(win) && fs_list_empty(&win->dirty) && !win->sweeping,
                          memory_order_release);
    if (status == FARSIDE_OK)
        fs_window_count_down(win);
    return fs_window_return(call, win, status);
}

/* Ends a flush that has nothing to complete but this thread's own loads and stores. */
FS_INLINE farside_status_t flush_here(farside_win_t *win, fs_tally_t *tally, fs_reach_t reach)
{
    if (reach == FS_REACH_REMOTE)
        fs_memory_fence();
    else
        fs_load_fence();
    return fs_tally_count_down(win, tally);
}

FS_INLINE farside_status_t flush_one(farside_win_t *win, int rank, fs_reach_t reach,
                                     const char *call)
{
    const fs_link_t *link =
        FS_LIKELY(win && (unsigned)rank < (unsigned)win->size) ? fs_link_at(win, rank) : NULL;
    fs_tally_t *tally =
        FS_LIKELY(link && link->flush_is_noop) ? fs_tally_for(win, NULL, NULL) : NULL;
    return FS_LIKELY(tally) ? flush_here(win, tally, reach) : flush_rank(win, rank, reach, call);
}

FS_INLINE farside_status_t flush_all(farside_win_t *win, fs_reach_t reach, const char *call)
{
    fs_tally_t *tally = FS_LIKELY(win && win->flush_is_noop) ? fs_tally_for(win, NULL, NULL) : NULL;
    return FS_LIKELY(tally) ? flush_here(win, tally, reach) : flush_ranks(win, reach, call);
}

farside_status_t farside_win_flush(farside_win_t *win, int rank)
{
    return flush_one(win, rank, FS_REACH_REMOTE, __func__);
}

farside_status_t farside_win_flush_local(farside_win_t *win, int rank)
{
    return flush_one(win, rank, FS_REACH_LOCAL, __func__);
}

farside_status_t farside_win_flush_all(farside_win_t *win)
{
    return flush_all(win, FS_REACH_REMOTE, __func__);
}

farside_status_t farside_win_flush_local_all(farside_win_t *win)
{
    return flush_all(win, FS_REACH_LOCAL, __func__);
}

farside_status_t farside_win_sync(farside_win_t *win)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    fs_scatter_complete(win);
    /* The mutex orders this call with what the helper thread has written. */
    fs_context_lock(win->context);
    fs_window_count_down(win);
    return fs_window_return(__func__, win, fs_window_make_visible(win));
}
