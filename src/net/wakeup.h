/* The pipe that ends the sleep of the helper thread, or of a waiting one. */
#ifndef FS_NET_WAKEUP_H
#define FS_NET_WAKEUP_H

#include "net/state.h"

farside_status_t fs_wakeup_open(fs_helper_t *helper);
void fs_wakeup_close(fs_helper_t *helper);
void fs_wakeup_signal(int fd);
void fs_helper_wake(fs_helper_t *helper);

static inline bool fs_helper_is_caller(const fs_helper_t *helper)
{
    return helper->running && pthread_equal(helper->thread, pthread_self());
}

/* Until a wakeup comes, `event_fd` is ready or the time is up. Called without the mutex. */
void fs_wakeup_await(const fs_helper_t *helper, int event_fd, int64_t time, bool consumes);

/* Whether an application is away, so that its helper serves in its place. */
static inline bool fs_is_away(int64_t polled_at, int64_t now)
{
    return now - polled_at > FS_AWAY_AFTER;
}

/* Two threads may race here, which only loses a count. */
static inline void fs_helper_count_waking(fs_helper_t *helper, bool vain)
{
    helper->vain_wakings = vain ? (int)fs_min(helper->vain_wakings + 1, FS_MOST_VAIN_WAKINGS) : 0;
}

/* Tells the helper and the peers that the application will poll again by then. */
static inline void fs_net_promise_poll(fs_net_t *net, int64_t time)
{
    atomic_store_explicit(net->helper.application_polled_at, time, memory_order_relaxed);
}

#endif
