#include "rma/route/direct.h"

#include "net/shm/xpmem.h"

/* Returns when the lock is free, and not kept for another. */
static void await_turn(fs_wait_t *wait, fs_stripes_t stripes, fs_acc_lock_t *lock)
{
    fs_link_t *link = wait->link;
    fs_holder_t self = link->win->holder;
    int64_t checked_at = fs_now();
    for (int64_t free_since = 0; lock->holder || fs_acc_is_reserved(lock, self);) {
        /* Two that each kept a lock from the other would both have to wait for that to lapse. */
        if (fs_acc_is_reserved(lock, self))
            fs_acc_end_reservations(link->access.control, stripes, self);
        else if (wait->steps >= FS_STEPS_BEFORE_RESERVING && !lock->next)
            atomic_compare_exchange_strong(&lock->next, &(fs_holder_t){0}, self);
        if (lock->holder || !free_since)
            free_since = lock->holder ? 0 : fs_now();
        else if (fs_now() - free_since > FS_RESERVATION_LASTS)
            lock->next = 0;
        wait->holder = fs_holder_rank(lock->holder) + 1;
        fs_wait_step(wait);
        if (link->peer->net->now - checked_at > FS_WATCH_AFTER) {
            checked_at = link->peer->net->now;
            fs_evict_if_dead(&lock->holder, link->peer);
        }
    }
}

static FS_NOINLINE void await_acc_locks(fs_link_t *link, fs_stripes_t stripes, fs_acc_lock_t *taken,
                                        bool holds_lock)
{
    farside_win_t *win = link->win;
    fs_control_t *control = link->access.control;
    fs_context_lock(win->context);
    fs_wait_t wait = fs_wait_on(link, "an accumulate lock", &win->stats.direct.wait_ns);
    wait.holds_lock = holds_lock;
    do
        await_turn(&wait, stripes, taken);
    while ((taken = fs_acc_try_lock(control, stripes, win->holder, win->holder)));
    fs_acc_end_reservations(control, stripes, win->holder);
    fs_context_unlock(win->context);
}

void fs_direct_lock(fs_link_t *link, fs_stripes_t stripes, bool holds_lock)
{
    fs_control_t *control = link->access.control;
    fs_holder_t self = link->win->holder;
    for (unsigned i = 0; i < stripes.count; i++)
        fs_prefetch_for_write(&control->acc_locks[(stripes.first + i) % FS_STRIPES]);
    fs_acc_lock_t *taken = fs_acc_try_lock(control, stripes, self, self);
    if (FS_UNLIKELY(taken))
        await_acc_locks(link, stripes, taken, holds_lock);
}

/* A piece of a type may lie anywhere among its data. */
static fs_stripes_t stripes_of(const fs_link_t *link, const fs_operation_t *operation, int64_t done,
                               int64_t bytes)
{
    fs_range_t range = fs_operation_range(operation);
    if (!operation->type)
        range = (fs_range_t){range.start + (uint64_t)done, (uint64_t)bytes};
    return fs_stripes_of(link->access.stripe_shift, range.start, range.bytes);
}

/* The accumulate locks are released between pieces, so that nobody is kept out for long. */
farside_status_t fs_direct_issue(fs_link_t *link, fs_device_t *device,
                                 const fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    fs_buffer_t target = {{operation->place.address, operation->type}, device};
    bool atomic = fs_record_is_atomic(action->kind);
    bool reads = action->kind == FS_RECORD_ATOMIC_GET && !device && !action->result.device;
    int64_t bytes = operation->span.bytes, piece = bytes;
    if (atomic && bytes > FS_ACC_PIECE) {
        piece = device || action->origin.device || action->result.device ? FS_ACC_DEVICE_PIECE
                                                                         : FS_ACC_PIECE;
        piece -= piece % fs_element_bytes[action->element];
    }
    farside_status_t status = FARSIDE_OK;
    for (int64_t done = 0; done < bytes && status == FARSIDE_OK; done += piece) {
        int64_t length = fs_min(piece, bytes - done);
        fs_stripes_t stripes =
            atomic ? stripes_of(link, operation, done, length) : (fs_stripes_t){0};
        if (reads && fs_direct_read(link, stripes, action, target, done, length))
            continue;
        if (atomic)
            fs_direct_lock(link, stripes, false);
        status = fs_action_apply(action, target, done, done, length);
        fs_acc_unlock(link->access.control, stripes);
    }
    /* It is complete, so what follows it must read nothing older. */
    fs_load_fence();
    if (FS_UNLIKELY(link->peer->vanished))
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d has failed: " FS_VANISHED_TEXT,
                       link->rank);
    return status;
}

static farside_status_t prepare(fs_link_t *link, fs_region_t *region, unsigned *kinds)
{
    if (!fs_region_is_direct(link, region))
        *kinds = 0;
    return FARSIDE_OK;
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    fs_context_unlock(link->win->context);
    farside_status_t status = fs_direct_issue(link, region->memory.device, operation);
    fs_context_lock(link->win->context);
    return status;
}

const fs_route_t fs_route_direct = {FARSIDE_ROUTE_DIRECT, .prepare = prepare, .issue = issue};
