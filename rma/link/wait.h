/* Waiting: `while (!done) fs_wait_step(&wait);`, with the mutex held, which a step may release. */
#ifndef FS_RMA_LINK_WAIT_H
#define FS_RMA_LINK_WAIT_H

#include "rma/link/link.h"

typedef struct fs_wait {
    farside_win_t *win;
    fs_link_t *link;   /* whose rank is watched and named; may be null */
    const char *what;  /* for the log of a stall */
    uint64_t *account; /* of waiting time */
    unsigned steps;
    bool on_call;    /* that the rank's program has to make */
    bool holds_lock; /* besides the mutex, so the host must not run: it may call us again */
    bool logged;
    bool asked_for_holder;
    int holder; /* one more than the rank that has what is waited for, if that is known */
    int64_t since;
    int64_t counted_to;
} fs_wait_t;

static inline fs_wait_t fs_wait_on(fs_link_t *link, const char *what, uint64_t *account)
{
    return (fs_wait_t){.win = link->win, .link = link, .what = what, .account = account};
}

static inline fs_wait_t fs_wait_for_sync(fs_link_t *link, const char *what)
{
    return fs_wait_on(link, what, &link->win->stats.sync_wait_ns);
}

/* After a death a rank may skip that call and free the window, which then sets
 * link->origin.leaving. */
static inline fs_wait_t fs_wait_for_call(fs_link_t *link, const char *what)
{
    fs_wait_t wait = fs_wait_for_sync(link, what);
    wait.on_call = true;
    return wait;
}

/* The same watch, for a caller that polls. */
void fs_link_watch_calls(fs_link_t *link);

/* The error for a call that a rank will not make. */
FS_COLD farside_status_t fs_rank_is_leaving(int rank, const char *what);

void fs_wait_step(fs_wait_t *wait);

/* Waits for a report that has been asked for. It also ends if the link breaks. */
void fs_link_await_executed(fs_link_t *link, uint64_t sum);

/* Sends what is open to the rank, and waits until that needs no more help from this process. */
void fs_link_drain(fs_link_t *link);

/* One poll for a call that must not wait. It may release the mutex to yield the core. */
void fs_poll_once(farside_context_t *context);

/* A rank that spins on calls that never wait must let others in, and notice their death. */
void fs_window_tick(farside_win_t *win);

static inline void fs_window_count_down(farside_win_t *win)
{
    if (FS_UNLIKELY(--win->countdown == 0))
        fs_window_tick(win);
}

/* For the paths that hold no mutex. It returns FARSIDE_OK, so that they can end with it. */
farside_status_t fs_window_tick_unlocked(farside_win_t *win);

FS_INLINE farside_status_t fs_tally_count_down(farside_win_t *win, fs_tally_t *tally)
{
    return FS_UNLIKELY(--tally->countdown == 0) ? fs_window_tick_unlocked(win) : FARSIDE_OK;
}

#endif
