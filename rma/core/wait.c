#include "rma/core/wait.h"

#include <inttypes.h>
#include <sched.h>

#include "base/log.h"
#include "rma/core/request.h"

/* A shorter wait does not ask whether its peer is alive. */
#define WATCH_AFTER (10 * FS_MILLISECOND)

/* What wakes nobody, such as a store to a counter or the host's own message, waits this long. */
#define DOZE_TIME (50 * FS_MICROSECOND)

enum {
    YIELDS_PER_DOZE = 16,
    LINGERING_POLLS = 48,
    MOST_LINGERING_POLLS = 1024,
    STEPS_PER_PAUSE = 64,
    OVERSUBSCRIBED_STEPS_PER_PAUSE = 8,
    IDLE_POLLS_PER_YIELD = 4096,
    OVERSUBSCRIBED_IDLE_POLLS_PER_YIELD = 8
};

static bool is_oversubscribed(const farside_context_t *context)
{
    return context->net.oversubscribed;
}

static void log_stall(fs_wait_t *wait, int64_t waited)
{
    const farside_win_t *win = wait->win;
    double seconds = (double)waited / FS_SECOND;
    uint64_t number = fs_handle_generation(win->handle);
    if (wait->link)
        fs_log("rank %d of window %" PRIu64 " has waited %.1f s for %s from rank %d", win->rank,
               number, seconds, wait->what, wait->link->rank);
    else
        fs_log("rank %d of window %" PRIu64 " has waited %.1f s for %s", win->rank, number, seconds,
               wait->what);
    wait->logged = true;
}

/*
 * A yield reaches only processes of our own scheduling group, and launchers give each rank a
 * session, and so a group, of its own. Where ranks share cores, yields that bring nothing end in a
 * sleep.
 */
static bool should_doze(farside_context_t *context)
{
    if (!is_oversubscribed(context) || ++context->fruitless_yields < YIELDS_PER_DOZE)
        return false;
    context->fruitless_yields = 0;
    return true;
}

/* Lets the host, other threads and other processes run. The window may be gone afterwards. */
static void give_way(farside_context_t *context, bool yield)
{
    if (yield && should_doze(context))
        fs_net_sleep(&context->net, DOZE_TIME);
    fs_context_unlock(context);
    if (context->options.idle && !fs_helper_is_caller(&context->net.helper))
        context->options.idle(context->options.idle_arg);
    if (yield)
        sched_yield();
    while (fs_mutex_contended(&context->net.mutex) && !fs_mutex_held(&context->net.mutex))
        sched_yield();
    fs_context_lock(context);
}

void fs_link_watch_calls(fs_link_t *link)
{
    fs_peer_watch(link->peer);
    if (!link->watched)
        fs_link_signal(link, FS_RECORD_WATCH, 0);
    link->watched = true;
}

farside_status_t fs_rank_is_leaving(int rank, const char *what)
{
    return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d is freeing the window without %s", rank, what);
}

static void take_stock(fs_wait_t *wait)
{
    farside_context_t *context = wait->win->context;
    const fs_settings_t *settings = &context->settings;
    int64_t now = fs_now();
    if (!wait->since)
        wait->since = now;
    if (wait->worked || !wait->worked_at)
        wait->worked_at = now;
    int64_t waited = now - wait->since;
    if (wait->on_call && waited > WATCH_AFTER)
        fs_link_watch_calls(wait->link);
    else if (wait->link && waited > WATCH_AFTER)
        fs_peer_watch(wait->link->peer);
    if (settings->stall_time && waited > settings->stall_time && !wait->logged)
        log_stall(wait, waited);
    bool yield =
        is_oversubscribed(context) ? !wait->worked : now - wait->worked_at > settings->spin_time;
    if (wait->worked)
        context->fruitless_yields = 0;
    wait->worked = false;
    give_way(context, yield);
}

static void poll_timed(fs_wait_t *wait)
{
    int64_t from = wait->counted_to ? wait->counted_to : fs_now();
    wait->worked |= fs_net_poll(&wait->win->context->net);
    wait->counted_to = fs_now();
    *wait->account += (uint64_t)(wait->counted_to - from);
}

/* A loop that polls a flag may be made of waits that all end before their first pause. */
static bool is_hosts_turn(farside_context_t *context)
{
    return ++context->short_waits == 0;
}

void fs_wait_step(fs_wait_t *wait)
{
    farside_context_t *context = wait->win->context;
    if (FS_UNLIKELY(context->settings.stats))
        poll_timed(wait);
    else
        wait->worked |= fs_net_poll(&context->net);
    unsigned period = is_oversubscribed(context) ? OVERSUBSCRIBED_STEPS_PER_PAUSE : STEPS_PER_PAUSE;
    if ((++wait->steps & (period - 1)) == 0 || fs_mutex_contended(&context->net.mutex))
        take_stock(wait);
    else if (wait->steps == 1 && is_hosts_turn(context))
        give_way(context, false);
}

void fs_link_drain(fs_link_t *link)
{
    fs_peer_t *peer = link->peer;
    fs_frame_send(peer);
    fs_wait_t wait = fs_wait_for_sync(link, "room for frames");
    while (!peer->failed && peer->carrier && !peer->carrier->drained(peer))
        fs_wait_step(&wait);
}

static bool should_yield(farside_context_t *context, bool busy)
{
    if (busy)
        context->idle_polls = context->fruitless_yields = 0;
    else if (++context->idle_polls >= (is_oversubscribed(context)
                                           ? OVERSUBSCRIBED_IDLE_POLLS_PER_YIELD
                                           : IDLE_POLLS_PER_YIELD))
        context->idle_polls = 0;
    return !busy && context->idle_polls == 0;
}

bool fs_poll_once(farside_context_t *context)
{
    bool busy = fs_net_poll(&context->net);
    bool yield = should_yield(context, busy);
    if (yield || is_hosts_turn(context))
        give_way(context, yield);
    return busy;
}

/* A same-host origin's next frame often comes sooner than the host's loop would come back. */
static void linger(farside_context_t *context)
{
    fs_net_t *net = &context->net;
    if (net->ucx_users || is_oversubscribed(context))
        return;
    for (int idle = 0, polls = 0;
         idle < LINGERING_POLLS && polls < MOST_LINGERING_POLLS &&
         fs_list_empty(&context->finished) && !fs_mutex_contended(&net->mutex);
         polls++)
        idle = fs_net_poll(net) ? 0 : idle + 1;
}

static bool progress(farside_context_t *context)
{
    /* Whoever has the mutex may be waiting for this core. */
    if (!fs_mutex_try(&context->net.mutex)) {
        sched_yield();
        return false;
    }
    bool worked = fs_net_poll(&context->net);
    if (worked)
        linger(context);
    bool yield = should_yield(context, worked);
    if (yield && should_doze(context))
        fs_net_sleep(&context->net, DOZE_TIME);
    if (!fs_list_empty(&context->finished))
        worked |= fs_requests_call_back(context);
    fs_context_unlock(context);
    if (yield)
        sched_yield();
    return worked;
}

farside_status_t farside_progress(farside_context_t *context, bool *busy)
{
    if (!context)
        return fs_return(__func__, FS_NULL_ARGUMENT("context"));
    bool worked =
        atomic_load_explicit(&context->started, memory_order_acquire) && progress(context);
    if (busy)
        *busy = worked;
    return FARSIDE_OK;
}

/* The direct route cannot tell that its target is dead, so here it is closed to such ranks. */
static void watch_targets(farside_win_t *win)
{
    FS_LIST_EACH (node, &win->active) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, active_node);
        if (link->control)
            fs_peer_watch(link->peer);
        if (link->direct_bytes && link->broken.status != FARSIDE_OK) {
            link->direct_bytes = 0;
            fs_link_owe(link, 0);
        }
    }
}

void fs_window_tick(farside_win_t *win)
{
    farside_context_t *context = win->context;
    bool busy = fs_net_poll(&context->net);
    if (context->net.now >= win->next_watch) {
        win->next_watch = context->net.now + FS_AUDIT_PERIOD;
        watch_targets(win);
    }
    give_way(context, should_yield(context, busy));
}

farside_status_t fs_window_tick_unlocked(farside_win_t *win)
{
    fs_context_lock(win->context);
    fs_window_tick(win);
    fs_context_unlock(win->context);
    return FARSIDE_OK;
}
