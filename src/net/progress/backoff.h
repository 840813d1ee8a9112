/*
 * The one rule for a poller that finds nothing to do: every wait, farside_progress and the helper.
 * It spins, and yields the core once in FARSIDE_SPIN_TIME. Where ranks outnumber processors it
 * yields almost at once, and now and then it sleeps: a yield reaches only our own scheduling group,
 * and launchers give each rank a group of its own.
 */
#ifndef FS_NET_PROGRESS_BACKOFF_H
#define FS_NET_PROGRESS_BACKOFF_H

#include "net/state.h"

typedef enum fs_pause { FS_PAUSE_NONE, FS_PAUSE_YIELD, FS_PAUSE_SLEEP } fs_pause_t;

/* Zero is a poller that has just found work. */
typedef struct fs_backoff {
    unsigned idle_polls;
    int64_t yield_at;
    int64_t sleep; /* the latest */
} fs_backoff_t;

static inline fs_pause_t fs_backoff_after_poll(fs_backoff_t *backoff, const fs_net_t *net,
                                               bool busy)
{
    if (busy)
        *backoff = (fs_backoff_t){0};
    if (busy || ++backoff->idle_polls %
                    (net->oversubscribed ? FS_CROWDED_POLLS_PER_YIELD : FS_POLLS_PER_SPIN_CHECK))
        return FS_PAUSE_NONE;
    if (net->oversubscribed)
        return backoff->idle_polls % FS_CROWDED_POLLS_PER_SLEEP ? FS_PAUSE_YIELD : FS_PAUSE_SLEEP;
    bool due = backoff->yield_at && net->now >= backoff->yield_at;
    if (due || !backoff->yield_at)
        backoff->yield_at = net->now + net->settings->spin_time;
    return due ? FS_PAUSE_YIELD : FS_PAUSE_NONE;
}

/*
 * For a sleep that nothing will end early. Each waking disturbs somebody, and each sleep may leave
 * somebody waiting; growing by a quarter keeps that to a quarter of the time spent idle.
 */
static inline int64_t fs_backoff_sleep(fs_backoff_t *backoff, int64_t longest)
{
    return backoff->sleep =
               fs_min(longest, fs_max(backoff->sleep + backoff->sleep / 4, FS_SHORTEST_SLEEP));
}

#endif
