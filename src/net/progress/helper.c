/* The thread that serves peers while the application is elsewhere. */
#include "net/progress/net.h"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/thread.h"
#include "net/progress/backoff.h"
#include "net/progress/poll.h"
#include "net/shm/mailbox.h"
#include "net/wakeup.h"

/* After a long nap the helper's own waking may have kept the application off its core. */
#define STILL_POLLING_AT_MOST (200 * FS_MICROSECOND)
#define PAUSE_IN_TRANSFER (15 * FS_MICROSECOND)
#define DEFERRED_PERIOD FS_MILLISECOND
#define SHORTEST_SLICE (100 * FS_MICROSECOND)

enum { POLLS_BEFORE_RECALL = 4 };

/* The C library's exit handlers with an argument; the handle lets one be run and removed alone. */
extern int __cxa_atexit(void (*handler)(void *), void *arg, void *handle);
extern void __cxa_finalize(void *handle);

/* A thread with a short time slice gets a busy core as soon as it wakes (from Linux 6.12). */
static void ask_for_short_slices(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) != 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime = SHORTEST_SLICE;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static int64_t time_since_poll(const fs_helper_t *helper)
{
    return fs_now() - atomic_load_explicit(helper->application_polled_at, memory_order_relaxed);
}

/* A peer on this host says when it needs us, so without others we can wait for a longer absence. */
static bool application_is_away(const fs_net_t *net, int64_t nap)
{
    int64_t enough = net->ucx_users ? fs_min(FS_AWAY_AFTER + nap / 8, STILL_POLLING_AT_MOST)
                                    : fs_max(FS_AWAY_AFTER, net->settings->helper_nap);
    return time_since_poll(&net->helper) > enough || fs_mailbox_is_urged(net);
}

/* A ring's writer cuts a nap short, but nobody on the network can. */
static bool should_listen_anyway(fs_net_t *net)
{
    return net->ucx_users && !atomic_exchange(&net->helper.application_served, false);
}

/* In a long transfer the next frame comes sooner than this thread could sleep and wake. */
static void follow_transfer(fs_net_t *net)
{
    enum { BULK_BYTES = 32 << 10 };
    for (int64_t until = 0; !fs_mutex_contended(&net->mutex);) {
        uint64_t before = net->bytes_moved;
        fs_net_serve(net);
        if (net->bytes_moved - before >= BULK_BYTES)
            until = net->now + PAUSE_IN_TRANSFER;
        if (net->now >= until)
            return;
    }
}

/* With the mutex, which it releases. */
static fs_pause_t serve_or_sleep(fs_net_t *net, fs_backoff_t *backoff, int64_t longest_sleep)
{
    follow_transfer(net);
    fs_arming_t outcome = fs_net_arm(net);
    fs_pause_t pause = fs_backoff_after_poll(backoff, net, outcome != FS_UNARMED);
    int event_fd = net->ucx.event_fd;
    longest_sleep = fs_min(longest_sleep, fs_max(net->next_audit - net->now, 0));
    fs_mutex_unlock(&net->mutex);
    if (outcome != FS_ARMED)
        return pause;
    atomic_store(&net->helper.recall_after, POLLS_BEFORE_RECALL);
    fs_wakeup_await(&net->helper, event_fd, longest_sleep, true);
    atomic_store(&net->helper.recall_after, 0);
    fs_mailbox_set_sleeping(net, false);
    /* It is about to nap, but has taken the core already, so this costs little more. */
    if (!application_is_away(net, 0) && fs_mutex_try(&net->mutex)) {
        fs_net_serve(net);
        fs_mutex_unlock(&net->mutex);
    }
    return pause;
}

static void *run(void *arg)
{
    fs_net_t *net = arg;
    fs_helper_t *helper = &net->helper;
    fs_topology_widen_binding(&net->topology);
    ask_for_short_slices();
    prctl(PR_SET_TIMERSLACK, FS_SHORTEST_SLEEP / 10, 0UL, 0UL, 0UL);
    fs_backoff_t backoff = {0};
    for (bool napped = false; !atomic_load(&helper->stopping);) {
        int64_t longest_sleep = net->client->run_deferred(net) ? DEFERRED_PERIOD : INT64_MAX;
        bool naps = true, stalled = false;
        if (application_is_away(net, backoff.sleep) && fs_mutex_try(&net->mutex)) {
            /* It shares a core with the application, so it sleeps where another would yield. */
            naps = stalled =
                serve_or_sleep(net, &backoff, longest_sleep) != FS_PAUSE_NONE || backoff.sleep;
        } else if (napped && should_listen_anyway(net)) {
            fs_mutex_lock(&net->mutex);
            serve_or_sleep(net, &(fs_backoff_t){0}, longest_sleep);
            naps = false;
        }
        if (naps) {
            int64_t longest = net->settings->helper_nap, nap = fs_backoff_sleep(&backoff, longest);
            fs_wakeup_await(helper, -1, stalled || net->ucx_users ? nap : longest, true);
        }
        napped = naps;
    }
    return NULL;
}

/* Also at exit, before UCX's destructors pull the worker from under the thread. */
static void stop(void *arg)
{
    fs_helper_t *helper = arg;
    if (helper->pid != getpid() || pthread_equal(helper->thread, pthread_self()) ||
        atomic_exchange(&helper->stopping, true))
        return;
    fs_wakeup_signal(helper->wakeup_fd[1]);
    pthread_join(helper->thread, NULL);
}

farside_status_t fs_helper_start(fs_net_t *net)
{
    fs_helper_t *helper = &net->helper;
    if (!fs_thread_start(&helper->thread, "farside", run, net))
        return FS_FAIL_ERRNO("cannot start the helper thread");
    helper->pid = getpid();
    helper->running = true;
    __cxa_atexit(stop, helper, helper);
    return FARSIDE_OK;
}

void fs_helper_stop(fs_helper_t *helper)
{
    if (!helper->running)
        return;
    stop(helper);
    __cxa_finalize(helper);
    helper->running = false;
}
