/* The thread that serves peers while the application is elsewhere. */
#include "net/net.h"

#include <errno.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "net/backoff.h"
#include "net/poll.h"
#include "net/ring.h"
#include "net/wakeup.h"

/* An application that has polled this recently is taken to be at it still. */
#define STILL_POLLING (50 * FS_MICROSECOND)
/* The same after a long nap: the helper's own waking may have kept it off its core. */
#define STILL_POLLING_AT_MOST (200 * FS_MICROSECOND)
#define DEFERRED_PERIOD FS_MILLISECOND
#define SHORTEST_SLICE (100 * FS_MICROSECOND)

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

static bool application_is_polling(const fs_helper_t *helper, int64_t nap)
{
    return fs_now() - atomic_load_explicit(&helper->application_polled_at, memory_order_relaxed) <
           fs_min(STILL_POLLING + nap / 8, STILL_POLLING_AT_MOST);
}

static void *run(void *arg)
{
    fs_net_t *net = arg;
    fs_helper_t *helper = &net->helper;
    fs_topology_widen_binding(&net->topology);
    ask_for_short_slices();
    fs_backoff_t backoff = {0};
    while (!atomic_load(&helper->stopping)) {
        int64_t longest_sleep = net->client->run_deferred(net) ? DEFERRED_PERIOD : INT64_MAX;
        if (application_is_polling(helper, backoff.sleep) || !fs_mutex_try(&net->mutex)) {
            fs_wakeup_await(helper, -1, fs_backoff_sleep(&backoff, net->settings->helper_nap),
                            true);
            continue;
        }
        fs_arming_t outcome = fs_net_arm(net);
        fs_pause_t pause = fs_backoff_after_poll(&backoff, net, outcome != FS_UNARMED);
        int event_fd = net->ucx.event_fd;
        longest_sleep = fs_min(longest_sleep, fs_max(net->next_audit - net->now, 0));
        fs_mutex_unlock(&net->mutex);
        /* It shares a core with the application, so it sleeps where another would yield. */
        if (outcome == FS_ARMED) {
            fs_wakeup_await(helper, event_fd, longest_sleep, true);
            fs_mailbox_set_sleeping(net, false);
        } else if (pause != FS_PAUSE_NONE || backoff.sleep) {
            fs_wakeup_await(helper, -1, fs_backoff_sleep(&backoff, net->settings->helper_nap),
                            true);
        }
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
    int error = pthread_create(&helper->thread, NULL, run, net);
    if (error) {
        errno = error;
        return FS_FAIL_ERRNO("cannot start the helper thread");
    }
    pthread_setname_np(helper->thread, "farside");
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
