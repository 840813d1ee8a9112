/*
 * The thread that serves peers while the application is away. It then sleeps until something comes.
 * While the application polls, the thread would only get in its way, so it naps: it sleeps for a
 * set time, and is not woken by traffic.
 */
#include "net/progress/net.h"

#include <unistd.h>

#include "base/thread.h"
#include "net/progress/backoff.h"
#include "net/progress/poll.h"
#include "net/shm/mailbox.h"
#include "net/wakeup.h"

#define DEFERRED_PERIOD FS_MILLISECOND

/* The C library's exit handlers with an argument; the handle lets one be run and removed alone. */
extern int __cxa_atexit(void (*handler)(void *), void *arg, void *handle);
extern void __cxa_finalize(void *handle);

static bool application_is_away(const fs_net_t *net)
{
    return fs_is_away(atomic_load_explicit(net->helper.application_polled_at, memory_order_relaxed),
                      fs_now());
}

/* Since we last asked. */
static bool application_took_messages(fs_net_t *net)
{
    return atomic_exchange(&net->helper.application_served, false);
}

/*
 * A peer on this host cuts a nap short when it needs us, but one on the network cannot. So we
 * listen to the network even while the application polls, unless it is taking those messages
 * itself.
 */
static bool should_listen_anyway(fs_net_t *net)
{
    return net->ucx_users && !application_took_messages(net);
}

/* Behind a card, the few frames that are left come from ranks that a nap would hold up for long. */
static bool wakes_in_vain(const fs_net_t *net)
{
    return net->ucx_users && !net->ucx.has_hardware &&
           net->helper.vain_wakings == FS_MOST_VAIN_WAKINGS;
}

/*
 * Ranks that compute and communicate in step are back as soon as a message comes. Listening would
 * only let each one disturb them, so we nap until we find one waiting.
 */
static bool is_superfluous(fs_net_t *net)
{
    if (!wakes_in_vain(net) || !application_took_messages(net) || !fs_mutex_try(&net->mutex))
        return false;
    bool worked = fs_net_serve(net);
    if (worked)
        net->helper.served_at = net->now;
    fs_mutex_unlock(&net->mutex);
    return !worked;
}

/* Polls on while bulk data keeps coming. */
static void follow_transfer(fs_net_t *net)
{
    for (int64_t until = 0; !fs_mutex_contended(&net->mutex);) {
        uint64_t before = net->bytes_moved;
        fs_net_serve(net);
        if (net->bytes_moved - before >= FS_BULK_BYTES)
            until = net->now + FS_PAUSE_IN_TRANSFER;
        if (net->now >= until)
            return;
    }
}

/* With the mutex, which it releases. */
static fs_pause_t serve_or_sleep(fs_net_t *net, fs_backoff_t *backoff, int64_t longest_sleep)
{
    uint64_t moved = net->bytes_moved;
    follow_transfer(net);
    fs_arming_t outcome = fs_net_arm(net);
    if (net->bytes_moved != moved && !net->helper.served_at)
        net->helper.served_at = net->now;
    fs_pause_t pause = fs_backoff_after_poll(backoff, net, outcome != FS_UNARMED);
    int event_fd = net->ucx.event_fd;
    longest_sleep = fs_min(longest_sleep, fs_max(net->next_audit - net->now, 0));
    fs_mutex_unlock(&net->mutex);
    if (outcome != FS_ARMED)
        return pause;
    net->helper.listening_for = FS_MESSAGES_BEFORE_NAP;
    fs_wakeup_await(&net->helper, event_fd, longest_sleep, true);
    net->helper.listening_for = 0;
    fs_mailbox_set_sleeping(net, false);
    if (net->ucx_users && (!application_is_away(net) || fs_mutex_held(&net->mutex)))
        fs_helper_count_waking(&net->helper, true);
    /* It is about to nap, but has taken the core already, so this costs little more. */
    if (!application_is_away(net) && fs_mutex_try(&net->mutex)) {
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
    fs_thread_become_prompt();
    fs_backoff_t backoff = {0};
    for (bool napped = false; !atomic_load(&helper->stopping);) {
        int64_t longest_sleep = net->client->run_deferred(net) ? DEFERRED_PERIOD : INT64_MAX;
        /* A peer wakes us only once for each absence, so a mutex that is taken is soon tried again.
         */
        bool naps = true, stalled = application_is_away(net) && !is_superfluous(net);
        if (stalled && fs_mutex_try(&net->mutex)) {
            /* It shares a core with the application, so it sleeps where another would yield. */
            naps = stalled =
                serve_or_sleep(net, &backoff, longest_sleep) != FS_PAUSE_NONE || backoff.sleep;
        } else if (napped && !wakes_in_vain(net) && should_listen_anyway(net)) {
            fs_mutex_lock(&net->mutex);
            serve_or_sleep(net, &(fs_backoff_t){0}, longest_sleep);
            naps = false;
        }
        if (naps) {
            int64_t nap = net->settings->helper_nap;
            if (stalled || (net->ucx_users && !wakes_in_vain(net)))
                nap = fs_backoff_sleep(&backoff, nap);
            fs_wakeup_await(helper, -1, nap, true);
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
