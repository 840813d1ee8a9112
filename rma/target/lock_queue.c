#include "rma/target/lock_queue.h"

#include "net/progress/membership.h"
#include "net/progress/poll.h"
#include "rma/link/link_table.h"

static fs_link_t *link_of(fs_list_t *node)
{
    return FS_CONTAINER_OF(node, fs_link_t, target.lock_node);
}

void fs_target_unblock(fs_link_t *link)
{
    link->target.blocked = FS_UNBLOCKED;
    fs_list_append(&link->win->context->unblocked, &link->target.blocked_node);
}

static bool take_shared(farside_win_t *win)
{
    fs_control_t *control = win->control;
    if (atomic_load(&control->writer))
        return false;
    atomic_fetch_add(&control->handler_readers, 1);
    if (!fs_lock_has_writer(control, &win->shape))
        return true;
    atomic_fetch_sub(&control->handler_readers, 1);
    return false;
}

/* Unless one of the handler's own holders is in the way, whose unlock will come here. */
static void look_again_for_claims(farside_win_t *win, bool exclusive)
{
    bool awaits_unlock =
        !fs_list_empty(&win->lock_holders) &&
        (exclusive || link_of(win->lock_holders.next)->target.lock == FS_LOCK_EXCLUSIVE);
    if (awaits_unlock || !fs_lock_was_claimed(win->control, exclusive))
        return;
    int64_t now = fs_now(), pause = (now - win->queue_moved_at) / 4;
    pause = fs_min(fs_max(pause, FS_SOONEST_LOOK_AT_CLAIMS), FS_LATEST_LOOK_AT_CLAIMS);
    fs_net_audit_by(&win->context->net, now + pause);
}

static bool take(fs_link_t *link)
{
    farside_win_t *win = link->win;
    fs_target_t *state = &link->target;
    fs_holder_t holder = fs_holder_of(link->rank, 0);
    state->has_lock = state->lock == FS_LOCK_EXCLUSIVE
                          ? fs_lock_try_write(win->control, &win->shape, holder) != NULL
                          : take_shared(win);
    if (state->has_lock) {
        fs_list_remove(&state->lock_node);
        fs_list_append(&win->lock_holders, &state->lock_node);
        state->passed = win->bypass.open;
    } else if (fs_list_linked(&state->lock_node)) {
        look_again_for_claims(win, state->lock == FS_LOCK_EXCLUSIVE);
    }
    return state->has_lock;
}

static void give_back(fs_link_t *link)
{
    fs_target_t *state = &link->target;
    if (state->lock == FS_LOCK_EXCLUSIVE)
        atomic_store(&link->win->control->writer, 0);
    else
        atomic_fetch_sub(&link->win->control->handler_readers, 1);
    state->has_lock = false;
    state->lock = FS_LOCK_NONE;
    fs_list_remove(&state->lock_node);
}

static bool earlier_holders_remain(farside_win_t *win)
{
    FS_LIST_EACH (node, &win->lock_holders)
        if (!link_of(node)->target.passed)
            return true;
    return fs_lock_has_direct_readers(win->control, &win->shape) ||
           fs_claims_find(win->control, &win->shape, true, 0) >= 0;
}

/*
 * Late readers that always waited behind a writer could deadlock, as the holders may be waiting for
 * them; if they always passed it, it could starve. So they wait for a while, and then pass until
 * the holders of that moment are gone. The next while is twice as long, and so comes to outlast
 * any reader that is only slow.
 */
static bool late_reader_may_pass(farside_win_t *win)
{
    fs_bypass_t *bypass = &win->bypass;
    if (bypass->open && earlier_holders_remain(win))
        return true;
    int64_t now = fs_now();
    bypass->doublings += bypass->open;
    if (!bypass->opens_at)
        bypass->opens_at = now + (FS_LATE_READER_PATIENCE << bypass->doublings);
    bypass->open = now >= bypass->opens_at;
    if (!bypass->open) {
        fs_net_audit_by(&win->context->net, bypass->opens_at);
        return false;
    }
    bypass->opens_at = 0;
    FS_LIST_EACH (node, &win->lock_holders)
        link_of(node)->target.passed = false;
    return true;
}

static void grant_in_turn(farside_win_t *win)
{
    FS_LIST_EACH (node, &win->lock_queue) {
        fs_link_t *link = link_of(node);
        if (!take(link))
            return;
        fs_target_unblock(link);
        win->queue_moved_at = win->context->net.now;
        if (link->target.lock == FS_LOCK_EXCLUSIVE)
            win->bypass =
                (fs_bypass_t){.doublings = win->bypass.doublings - !!win->bypass.doublings};
    }
}

static void grant_out_of_turn(farside_win_t *win)
{
    FS_LIST_EACH (node, &win->lock_queue) {
        fs_link_t *link = link_of(node);
        if (link->target.lock != FS_LOCK_LATE)
            continue;
        if (atomic_load(&win->control->writer) || !late_reader_may_pass(win) || !take(link))
            return;
        fs_target_unblock(link);
    }
}

void fs_lock_queue_advance(farside_win_t *win)
{
    if (!fs_list_linked(&win->contended_node))
        return;
    grant_in_turn(win);
    grant_out_of_turn(win);
    if (fs_list_empty(&win->lock_queue)) {
        win->bypass.open = false;
        win->bypass.opens_at = 0;
        atomic_store(&win->control->waiters, false);
        fs_list_remove(&win->contended_node);
    }
}

farside_status_t fs_lock_queue_request(fs_link_t *link, uint64_t mode)
{
    farside_win_t *win = link->win;
    fs_target_t *state = &link->target;
    if (mode < FS_LOCK_SHARED || mode > FS_LOCK_LATE || state->lock != FS_LOCK_NONE)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a lock was asked for twice, or of no known kind");
    state->lock = (fs_lock_mode_t)mode;
    state->refused_for = -1;
    if (fs_list_empty(&win->lock_queue) && take(link))
        return FARSIDE_OK;
    state->blocked = FS_BLOCKED_ON_LOCK;
    fs_list_append(&win->lock_queue, &state->lock_node);
    if (!fs_list_linked(&win->contended_node)) {
        fs_list_append(&win->context->contended, &win->contended_node);
        win->queue_moved_at = fs_now();
    }
    /* A direct holder that has missed this flag has also released the lock. */
    atomic_store(&win->control->waiters, true);
    fs_lock_queue_advance(win);
    return FARSIDE_OK;
}

farside_status_t fs_lock_queue_release(fs_link_t *link)
{
    fs_target_t *state = &link->target;
    if (state->refused_for >= 0) {
        state->refused_for = -1;
        return FARSIDE_OK;
    }
    if (!state->has_lock)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a lock that is not held was released");
    give_back(link);
    fs_lock_queue_advance(link->win);
    return FARSIDE_OK;
}

static bool has_died(farside_win_t *win, int rank)
{
    fs_link_t *link = fs_link_at(win, rank);
    /* Where the host looks addresses up, a rank makes itself known before its first claim. */
    if (!link && !win->group.lookup && win->bootstrapped &&
        fs_link_find(win, rank, &link) == FARSIDE_ERR_PEER_FAILED)
        return true;
    if (!link)
        return false;
    fs_peer_t *peer = link->peer;
    fs_peer_watch(peer);
    return peer->failed;
}

/* These two return one of them, or -1. */
static int evict_dead_claims(farside_win_t *win)
{
    int dead_rank = -1;
    if (win->context->net.now - win->queue_moved_at < FS_WATCH_AFTER)
        return dead_rank;
    for (int rank = -1; (rank = fs_claims_find(win->control, &win->shape, true, rank + 1)) >= 0;) {
        fs_claim_t *claim = fs_control_at(win->control, fs_claim_offset(&win->shape, (size_t)rank));
        if (has_died(win, rank)) {
            atomic_store(&claim->ended, atomic_load(&claim->made));
            dead_rank = rank;
        }
    }
    return dead_rank;
}

static int evict_dead_holders(farside_win_t *win)
{
    const fs_peer_t *self = win->context->net.self;
    int dead_rank = fs_evict_if_dead(&win->control->writer, self);
    for (uint32_t i = 0; i < win->shape.readers; i++)
        dead_rank = (int)fs_max(dead_rank, fs_evict_if_dead(&win->control->readers[i], self));
    FS_LIST_EACH (node, &win->lock_holders) {
        fs_link_t *link = link_of(node);
        fs_peer_watch(link->peer);
        if (link->peer->failed) {
            dead_rank = link->rank;
            give_back(link);
        }
    }
    return dead_rank;
}

void fs_lock_queue_audit(farside_win_t *win)
{
    int dead_rank = evict_dead_holders(win);
    dead_rank = (int)fs_max(dead_rank, evict_dead_claims(win));
    for (fs_list_t *node; dead_rank >= 0 && (node = fs_list_pop(&win->lock_queue));) {
        fs_link_t *link = link_of(node);
        link->target.lock = FS_LOCK_NONE;
        link->target.refused_for = dead_rank;
        fs_target_unblock(link);
    }
    fs_lock_queue_advance(win);
}

int fs_lock_queue_holder(const farside_win_t *win)
{
    if (!fs_list_empty(&win->lock_holders))
        return link_of(win->lock_holders.next)->rank;
    fs_holder_t holder = win->control->writer;
    for (uint32_t slot = 0; !holder && slot < win->shape.readers; slot++)
        holder = win->control->readers[slot];
    return holder ? fs_holder_rank(holder) : fs_claims_find(win->control, &win->shape, true, 0);
}
