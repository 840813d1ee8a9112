#include "rma/link/wait.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>

#include "base/log.h"
#include "net/progress/membership.h"
#include "net/progress/poll.h"
#include "net/shm/ring.h"
#include "net/wakeup.h"
#include "rma/link/stream.h"

/* A target that does not say who holds its lock within this time is not waited for. */
#define HOLDER_PATIENCE (250 * FS_MILLISECOND)

static void log_stall(fs_wait_t *wait, int64_t waited, int64_t overdue)
{
    const farside_win_t *win = wait->win;
    fs_link_t *link = wait->link;
    if (link && link->origin.lock_asked && fs_link_is_gated(link)) {
        if (!wait->asked_for_holder) {
            link->origin.lock_holder = 0;
            fs_link_signal(link, FS_RECORD_WHO, 0);
        }
        wait->asked_for_holder = true;
        wait->holder = link->origin.lock_holder;
        if (!wait->holder && overdue < HOLDER_PATIENCE)
            return;
    }
    char from[32] = "", holder[48] = "";
    if (link)
        snprintf(from, sizeof from, " from rank %d", link->rank);
    if (wait->holder)
        snprintf(holder, sizeof holder, "; rank %d holds the lock", wait->holder - 1);
    farside_log("rank %d of window %s has waited %.1f s for %s%s%s", win->rank,
                fs_window_label(win).text, (double)waited / FS_SECOND, wait->what, from, holder);
    wait->logged = true;
}

/* Waits that are alike share an entry, so that one kind does not fill the list. */
static FS_NOINLINE void note_long_wait(const fs_wait_t *wait, uint64_t waited)
{
    farside_wait_t *list = wait->win->context->longest_waits;
    size_t at = FS_COUNT_OF(wait->win->context->longest_waits) - 1;
    if (waited <= list[at].ns)
        return;
    farside_wait_t entry = {waited, wait->win->rank,
                            .target = wait->link ? wait->link->rank : FARSIDE_ANY_RANK};
    snprintf(entry.what, sizeof entry.what, "%s", wait->what);
    snprintf(entry.window, sizeof entry.window, "%s", fs_window_label(wait->win).text);
    for (size_t i = 0; i < at; i++)
        if (list[i].target == entry.target && strcmp(list[i].what, entry.what) == 0 &&
            strcmp(list[i].window, entry.window) == 0)
            at = i;
    if (waited <= list[at].ns)
        return;
    for (; at > 0 && list[at - 1].ns < waited; at--)
        list[at] = list[at - 1];
    list[at] = entry;
}

/* Lets the host, other threads and other processes run. The window may be gone afterwards. */
static void give_way(farside_context_t *context, fs_pause_t pause, bool to_host)
{
    if (pause == FS_PAUSE_SLEEP)
        fs_net_sleep(&context->net, FS_SHORTEST_SLEEP);
    fs_context_unlock(context);
    if (to_host && context->options.idle && !fs_helper_is_caller(&context->net.helper))
        context->options.idle(context->options.idle_arg);
    if (pause != FS_PAUSE_NONE)
        sched_yield();
    while (fs_mutex_contended(&context->net.mutex) && !fs_mutex_held(&context->net.mutex))
        sched_yield();
    fs_context_lock(context);
}

void fs_link_watch_calls(fs_link_t *link)
{
    fs_peer_watch(link->peer);
    if (!link->origin.watched)
        fs_link_signal(link, FS_RECORD_WATCH, 0);
    link->origin.watched = true;
}

farside_status_t fs_rank_is_leaving(int rank, const char *what)
{
    return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d is freeing the window without %s", rank, what);
}

static void take_stock(fs_wait_t *wait)
{
    int64_t now = fs_now(), patience = wait->win->context->settings.stall_time;
    if (!wait->since)
        wait->since = now;
    int64_t waited = now - wait->since;
    if (wait->link && waited > 0)
        fs_ring_wake_if_away(wait->link->peer, now);
    if (wait->on_call && waited > FS_WATCH_AFTER)
        fs_link_watch_calls(wait->link);
    else if (wait->link && waited > FS_WATCH_AFTER)
        fs_peer_watch(wait->link->peer);
    if (patience && waited > patience && !wait->logged)
        log_stall(wait, waited, waited - patience);
    if (waited >= FS_MILLISECOND)
        note_long_wait(wait, (uint64_t)waited);
}

static fs_pause_t poll_and_back_off(farside_context_t *context)
{
    return fs_backoff_after_poll(&context->backoff, &context->net, fs_net_poll(&context->net));
}

/* A loop that polls a flag may be made of waits that all end before their first pause. */
static bool is_hosts_turn(farside_context_t *context)
{
    return ++context->short_waits == 0;
}

void fs_wait_step(fs_wait_t *wait)
{
    farside_context_t *context = wait->win->context;
    if (FS_UNLIKELY(context->settings.stats | context->settings.report) && !wait->counted_to) {
        wait->counted_to = fs_now();
        wait->win->stats.waits++;
    }
    fs_pause_t pause = poll_and_back_off(context);
    if (wait->steps == 0)
        fs_net_note_visit(&context->net);
    if (FS_UNLIKELY(wait->counted_to)) {
        int64_t now = fs_now();
        *wait->account += (uint64_t)(now - wait->counted_to);
        wait->counted_to = now;
    }
    if (++wait->steps % FS_STEPS_PER_HOSTS_TURN == 0 || pause != FS_PAUSE_NONE ||
        fs_mutex_contended(&context->net.mutex)) {
        take_stock(wait);
        give_way(context, pause, !wait->holds_lock);
    } else if (wait->steps == 1 && is_hosts_turn(context)) {
        give_way(context, pause, !wait->holds_lock);
    }
}

void fs_link_await_executed(fs_link_t *link, uint64_t sum)
{
    const char *what = "the answer to a flush";
    if (fs_link_is_gated(link))
        what = link->origin.lock_asked ? "a lock and the answer to a flush" : "a post";
    fs_wait_t wait = fs_wait_on(link, what, &link->win->stats.frames.wait_ns);
    while (link->origin.executed < sum && !link->broken.status)
        fs_wait_step(&wait);
}

void fs_link_drain(fs_link_t *link)
{
    fs_peer_t *peer = link->peer;
    fs_frame_send(peer);
    fs_wait_t wait = fs_wait_for_sync(link, "room for frames");
    while (!peer->failed && peer->carrier && !peer->carrier->drained(peer))
        fs_wait_step(&wait);
}

void fs_poll_once(farside_context_t *context)
{
    fs_pause_t pause = poll_and_back_off(context);
    fs_net_note_visit(&context->net);
    if (pause != FS_PAUSE_NONE || is_hosts_turn(context))
        give_way(context, pause, true);
}

void fs_window_tick(farside_win_t *win)
{
    farside_context_t *context = win->context;
    fs_pause_t pause = poll_and_back_off(context);
    fs_net_note_visit(&context->net);
    /* The direct route cannot tell that its target is dead. */
    if (context->net.now >= win->next_watch) {
        win->next_watch = context->net.now + FS_AUDIT_PERIOD;
        FS_LIST_EACH (node, &win->active) {
            const fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, origin.active_node);
            if (link->access.control)
                fs_peer_watch(link->peer);
        }
    }
    give_way(context, pause, true);
}

farside_status_t fs_window_tick_unlocked(farside_win_t *win)
{
    /* Whoever has the mutex polls, or soon lets go; a thread on the direct route need not wait. */
    if (fs_mutex_try(&win->context->net.mutex)) {
        fs_window_tick(win);
        fs_context_unlock(win->context);
    }
    return FARSIDE_OK;
}
