#include "net/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "net/ring.h"
#include "net/ucx.h"

/* An application that has polled this recently is taken to be at it still. */
#define STILL_POLLING (50 * FS_MICROSECOND)
/* The same after a long nap: the helper's own waking may have kept it off its core. */
#define STILL_POLLING_AT_MOST (200 * FS_MICROSECOND)
#define FIRST_NAP (100 * FS_MICROSECOND)
#define DEFERRED_PERIOD FS_MILLISECOND
#define SHORTEST_SLICE (100 * FS_MICROSECOND)

enum { MOST_BUSY_ARMS = 64 };

/* The C library's exit handlers with an argument; the handle lets one be run and removed alone. */
extern int __cxa_atexit(void (*handler)(void *), void *arg, void *handle);
extern void __cxa_finalize(void *handle);

farside_status_t fs_wakeup_open(fs_helper_t *helper)
{
    if (pipe2(helper->wakeup_fd, O_CLOEXEC | O_NONBLOCK) != 0)
        return FS_FAIL_ERRNO("cannot make a pipe");
    return FARSIDE_OK;
}

void fs_wakeup_close(fs_helper_t *helper)
{
    close(helper->wakeup_fd[0]);
    close(helper->wakeup_fd[1]);
}

void fs_wakeup_signal(int fd)
{
    /* A full pipe is readable already. */
    while (write(fd, "", 1) < 0 && errno == EINTR)
        continue;
}

void fs_helper_wake(fs_helper_t *helper)
{
    if (helper->running)
        fs_wakeup_signal(helper->wakeup_fd[1]);
}

/* Until a wakeup comes, `event_fd` is ready or the time is up. */
static void sleep_on(const fs_helper_t *helper, int event_fd, int64_t time, bool silences)
{
    struct pollfd fds[] = {{helper->wakeup_fd[0], POLLIN, 0}, {event_fd, POLLIN, 0}};
    ppoll(fds, FS_COUNT_OF(fds), &(struct timespec){time / FS_SECOND, time % FS_SECOND}, NULL);
    char signals[256];
    while (silences && (fds[0].revents & POLLIN) &&
           read(fds[0].fd, signals, sizeof signals) == sizeof signals)
        continue;
}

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

typedef enum outcome { WORKED, ARMED, UNARMED } outcome_t;

static outcome_t serve(fs_net_t *net)
{
    if (fs_net_serve(net))
        return WORKED;
    /* A backlog moves when its reader does, which wakes nobody. */
    if (!fs_list_empty(&net->mailbox.backlogged))
        return UNARMED;
    fs_mailbox_set_sleeping(net, true);
    fs_memory_fence();
    if (fs_mailbox_poll(net)) {
        fs_mailbox_set_sleeping(net, false);
        return WORKED;
    }
    return !net->ucx.worker || ucp_worker_arm(net->ucx.worker) == UCS_OK ? ARMED : UNARMED;
}

/* The wakeup is left for the helper, which would otherwise sleep on with nobody to wake it. */
void fs_net_sleep(fs_net_t *net, int64_t time)
{
    outcome_t outcome = serve(net);
    if (outcome == WORKED)
        return;
    int event_fd = outcome == ARMED ? net->ucx.event_fd : -1;
    fs_mutex_unlock(&net->mutex);
    sleep_on(&net->helper, event_fd, time, !net->helper.running);
    fs_mutex_lock(&net->mutex);
}

static bool application_is_polling(const fs_helper_t *helper, int64_t nap)
{
    return fs_now() - atomic_load_explicit(&helper->application_polled_at, memory_order_relaxed) <
           fs_min(STILL_POLLING + nap / 8, STILL_POLLING_AT_MOST);
}

/*
 * Each waking disturbs a polling rank, and each nap may leave origins waiting once it stops. Naps
 * that grow by a quarter make that wait a quarter of the time that it has polled, at most.
 */
static int64_t next_nap(const fs_net_t *net, int64_t nap)
{
    return fs_min(net->settings->helper_nap, fs_max(nap + nap / 4, FIRST_NAP));
}

static void *run(void *arg)
{
    fs_net_t *net = arg;
    fs_helper_t *helper = &net->helper;
    fs_topology_widen_binding(&net->topology);
    ask_for_short_slices();
    int64_t nap = 0;
    unsigned unarmed = 0;
    while (!atomic_load(&helper->stopping)) {
        outcome_t outcome = UNARMED;
        int event_fd = -1;
        int64_t until_audit = 0;
        int64_t longest_sleep = net->client->run_deferred(net) ? DEFERRED_PERIOD : INT64_MAX;
        bool away = application_is_polling(helper, nap) || !fs_mutex_try(&net->mutex);
        if (!away) {
            outcome = serve(net);
            event_fd = net->ucx.event_fd;
            until_audit = fs_max(net->next_audit - net->now, 0);
            fs_mutex_unlock(&net->mutex);
        }
        if (outcome != UNARMED)
            nap = unarmed = 0;
        if (outcome == ARMED) {
            sleep_on(helper, event_fd, fs_min(until_audit, longest_sleep), true);
            fs_mailbox_set_sleeping(net, false);
        } else if (outcome == UNARMED && (away || ++unarmed > MOST_BUSY_ARMS)) {
            nap = next_nap(net, nap);
            sleep_on(helper, -1, nap, true);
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
