/* Passive-target epochs, at the origin: lock, lock_all and their ends. */
#include "net/progress/membership.h"
#include "rma/core/exposure.h"
#include "rma/link/claim.h"
#include "rma/link/epoch.h"
#include "rma/link/flush.h"
#include "rma/link/gate.h"
#include "rma/link/link_table.h"
#include "rma/link/order.h"
#include "rma/link/region.h"
#include "rma/link/stream.h"
#include "rma/link/wait.h"
#include "rma/route/scatter.h"
#include "rma/target/dispatch.h"
#include "rma/target/lock_queue.h"

/* A lock must cover the loads and stores that follow it there. */
static bool is_loaded_from(const farside_win_t *win, int rank)
{
    return rank == win->rank || win->flavor == FARSIDE_FLAVOR_SHARED;
}

/*
 * Operations behind a lock that is not granted yet would hold up another thread's flush of all
 * ranks, so among threads only the lone lock of the window's maker is put off.
 */
static bool may_be_put_off(const fs_link_t *link)
{
    const farside_win_t *win = link->win;
    return (win->hints & FARSIDE_HINT_LAZY_LOCKS) && !link->access.control &&
           !is_loaded_from(win, link->rank) &&
           (!win->context->threaded ||
            (win->lock_count == 1 && link->origin.locker == win->tally.thread));
}

/* Releases a lock that was taken directly. */
static void release_word(fs_link_t *link)
{
    farside_win_t *win = link->win;
    atomic_store(link->origin.lock_word, 0);
    link->origin.lock_word = NULL;
    if (FS_LIKELY(!atomic_load(&link->access.control->waiters)))
        return;
    if (link->rank == win->rank) {
        fs_lock_queue_advance(win);
        fs_target_run_unblocked(win->context);
    } else {
        fs_link_signal(link, FS_RECORD_WAKE, 0);
    }
    fs_frames_send_all(&win->context->net);
}

/* The handler releases its lock when it gets to the unlock, so the other routes finish first. */
FS_INLINE void start_unlock(fs_link_t *link)
{
    fs_origin_t *origin = &link->origin;
    fs_link_flush_past_frames(link, true);
    origin->gate = FS_GATE_NONE;
    /* If the lock was refused, the end of the epoch says so, whichever call has said it before. */
    if (origin->lock_asked && fs_link_is_gated(link) && fs_link_is_executed(link)) {
        fs_link_send_flush(link, false);
        fs_link_mark_dirty(link);
    }
    if (fs_list_linked(&origin->dirty_node))
        fs_link_start_flush(link, FS_REACH_REMOTE);
    if (origin->lock_asked)
        fs_link_signal(link, FS_RECORD_UNLOCK, 0);
}

FS_INLINE farside_status_t finish_unlock(fs_link_t *link)
{
    farside_status_t status = fs_link_flush(link, FS_REACH_REMOTE);
    fs_link_close(link);
    if (link->origin.lock_word) {
        release_word(link);
    } else if (link->origin.card.holds) {
        fs_claim_end(link);
    } else if (link->origin.lock_asked) {
        link->origin.lock_asked = false;
        link->origin.gate_at = 0;
        fs_link_drain(link);
    } else {
        fs_memory_fence();
    }
    return status;
}

FS_INLINE farside_status_t unlock_link(fs_link_t *link)
{
    start_unlock(link);
    return finish_unlock(link);
}

/* Once the lock is ours, so that the first operation needs no mutex either. */
FS_INLINE void publish_direct(fs_link_t *link)
{
    fs_region_t *whole = link->origin.whole;
    if (link->origin.described && whole->usual[0] == FS_ROUTE_DIRECT && whole->range.bytes &&
        !link->origin.routes)
        fs_link_publish(link, whole, FS_ROUTE_DIRECT);
}

static farside_status_t take_now(fs_link_t *link)
{
    farside_status_t status = fs_link_pass_gate(link);
    if (status != FARSIDE_OK)
        return status;
    publish_direct(link);
    return FS_UNLIKELY(link->win->device_count) ? fs_window_flush_devices(link->win) : FARSIDE_OK;
}

static farside_status_t check_lockable(const farside_win_t *win, int rank)
{
    const fs_link_t *link = fs_link_at(win, rank);
    if (link && link->origin.epoch == FS_EPOCH_LOCKED)
        return FS_FAIL(FARSIDE_ERR_SYNC, "rank %d is locked already", rank);
    const char *epoch = win->lock_count > 0 ? NULL : fs_access_epoch_name(win);
    if (epoch)
        return FS_FAIL(FARSIDE_ERR_SYNC, "rank %d cannot be locked inside the epoch of %s", rank,
                       epoch);
    return FARSIDE_OK;
}

static farside_status_t prepare_lock(farside_win_t *win, int rank, fs_link_t **link)
{
    farside_status_t status = fs_link_find(win, rank, link);
    if (status == FARSIDE_OK)
        status = fs_link_health(*link);
    if (status == FARSIDE_OK && (*link)->peer->same_host)
        status = fs_link_describe(*link);
    /* Records of a fence or a start may be left. A flush of all must not wait for the lock for
     * them. */
    if (status == FARSIDE_OK && (*link)->origin.routes && (*link)->origin.epoch != FS_EPOCH_LOCKED)
        status = fs_link_leave_routes(*link, 0);
    return status == FARSIDE_OK ? check_lockable(win, rank) : status;
}

static FS_NOINLINE farside_status_t lock(farside_win_t *win, farside_lock_kind_t kind, int rank,
                                         unsigned assertions)
{
    if (kind != FARSIDE_LOCK_SHARED && kind != FARSIDE_LOCK_EXCLUSIVE)
        return FS_FAIL(FARSIDE_ERR_ARG, "%d is no kind of lock", (int)kind);
    fs_link_t *link;
    farside_status_t status = fs_check_assertions(assertions);
    if (status == FARSIDE_OK)
        status = prepare_lock(win, rank, &link);
    if (status != FARSIDE_OK)
        return status;
    fs_epoch_end_fence(win);
    bool checked = !(assertions & FARSIDE_MODE_NOCHECK);
    fs_link_open(link, FS_EPOCH_LOCKED, checked ? FS_GATE_LOCK : FS_GATE_NONE);
    link->origin.lock = kind == FARSIDE_LOCK_SHARED ? FS_LOCK_SHARED : FS_LOCK_EXCLUSIVE;
    link->origin.locker = fs_thread_id();
    win->lock_count++;
    if (may_be_put_off(link)) {
        if (checked)
            fs_link_mark_dirty(link);
        return FARSIDE_OK;
    }
    fs_fault_t refusal = {0};
    fs_keep_first(&refusal, take_now(link));
    if (FS_UNLIKELY(refusal.status)) {
        (void)unlock_link(link);
        win->lock_count--;
    }
    return fs_fault_take(&refusal);
}

/* The usual case on one host. After a failed attempt the long way wakes the target, if need be. */
FS_INLINE bool lock_at_once(farside_win_t *win, farside_lock_kind_t kind, int rank)
{
    fs_link_t *link = (unsigned)rank < (unsigned)win->size ? fs_link_at(win, rank) : NULL;
    fs_lock_mode_t mode = kind == FARSIDE_LOCK_SHARED ? FS_LOCK_SHARED : FS_LOCK_EXCLUSIVE;
    if (!link || !link->access.control || !link->origin.described || link->origin.epoch ||
        link->broken.status || fs_link_is_gated(link) || win->fenced || win->locked_all ||
        win->started || win->device_count ||
        (kind != FARSIDE_LOCK_SHARED && kind != FARSIDE_LOCK_EXCLUSIVE) ||
        !fs_link_try_lock(link, mode))
        return false;
    fs_link_open(link, FS_EPOCH_LOCKED, FS_GATE_NONE);
    publish_direct(link);
    link->origin.lock = mode;
    win->lock_count++;
    return true;
}

farside_status_t farside_win_lock(farside_win_t *win, farside_lock_kind_t kind, int rank,
                                  unsigned assertions)
{
    return FS_WINDOW_CALL(win, !assertions && lock_at_once(win, kind, rank)
                                   ? FARSIDE_OK
                                   : lock(win, kind, rank, assertions));
}

static farside_status_t unlock(farside_win_t *win, int rank)
{
    farside_status_t status = fs_window_check_rank(win, rank);
    if (status != FARSIDE_OK)
        return status;
    fs_link_t *link = fs_link_at(win, rank);
    if (!link || link->origin.epoch != FS_EPOCH_LOCKED)
        return FS_FAIL(FARSIDE_ERR_SYNC, "rank %d is not locked by farside_win_lock", rank);
    status = unlock_link(link);
    win->lock_count--;
    atomic_store_explicit(&win->flush_is_noop, false, memory_order_relaxed);
    if (status == FARSIDE_OK && FS_UNLIKELY(--win->countdown == 0)) {
        if (link->access.control)
            fs_peer_watch(link->peer);
        fs_window_tick(win);
    }
    return status;
}

farside_status_t farside_win_unlock(farside_win_t *win, int rank)
{
    fs_scatter_complete(win);
    return FS_WINDOW_CALL(win, unlock(win, rank));
}

static farside_status_t release_all(farside_win_t *win)
{
    win->flush_is_noop = win->locked_all = false;
    FS_LIST_EACH (node, &win->active)
        fs_link_flush_past_frames(FS_CONTAINER_OF(node, fs_link_t, origin.active_node), false);
    fs_list_t released;
    fs_list_init(&released);
    for (fs_list_t *node; (node = fs_list_pop(&win->active));) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, origin.active_node);
        fs_list_append(&released, node);
        start_unlock(link);
    }
    fs_fault_t first = {0};
    for (fs_list_t *node; (node = fs_list_pop(&released));)
        fs_keep_first(&first, finish_unlock(FS_CONTAINER_OF(node, fs_link_t, origin.active_node)));
    return fs_fault_take(&first);
}

static farside_status_t take_loaded_from(farside_win_t *win)
{
    bool all = win->flavor == FARSIDE_FLAVOR_SHARED;
    int first = all ? 0 : win->rank;
    int last = all ? win->size - 1 : win->rank;
    farside_status_t status = FARSIDE_OK;
    for (int rank = first; rank <= last && status == FARSIDE_OK; rank++) {
        fs_link_t *link;
        status = fs_link_enter(win, rank, &link);
        /* The first lock is not late: with nothing held, waiting in line is safe. */
        if (status == FARSIDE_OK && rank == first && link->origin.lock)
            link->origin.lock = FS_LOCK_SHARED;
        if (status == FARSIDE_OK)
            status = take_now(link);
    }
    return status;
}

static farside_status_t lock_all(farside_win_t *win, unsigned assertions)
{
    farside_status_t status = fs_check_assertions(assertions);
    if (status != FARSIDE_OK)
        return status;
    const char *epoch = fs_access_epoch_name(win);
    if (epoch)
        return FS_FAIL(FARSIDE_ERR_SYNC, "the epoch of %s is still open", epoch);
    fs_epoch_end_fence(win);
    win->locked_all = true;
    win->unchecked = assertions & FARSIDE_MODE_NOCHECK;
    fs_fault_t refusal = {0};
    fs_keep_first(&refusal, take_loaded_from(win));
    if (refusal.status)
        (void)release_all(win);
    return fs_fault_take(&refusal);
}

farside_status_t farside_win_lock_all(farside_win_t *win, unsigned assertions)
{
    return FS_WINDOW_CALL(win, lock_all(win, assertions));
}

farside_status_t farside_win_unlock_all(farside_win_t *win)
{
    if (!win)
        return fs_return(__func__, FS_NULL_ARGUMENT("window"));
    fs_scatter_complete(win);
    fs_context_lock(win->context);
    if (!win->locked_all)
        return fs_window_return(__func__, win,
                                FS_FAIL(FARSIDE_ERR_SYNC, "the epoch of lock_all is not open"));
    farside_status_t status = release_all(win);
    if (status == FARSIDE_OK)
        fs_window_count_down(win);
    return fs_window_return(__func__, win, status);
}
