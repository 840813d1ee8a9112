#include "rma/link/flush.h"

#include "rma/link/device_queue.h"
#include "rma/link/gate.h"
#include "rma/link/order.h"
#include "rma/link/wait.h"

/* A route may hand operations to a later one meanwhile, so the link's set is read at each step. */
void fs_link_flush_routes(fs_link_t *link, unsigned routes, fs_reach_t reach, bool waits)
{
    while (routes & link->origin.routes) {
        fs_route_id_t route = fs_first_route(routes & link->origin.routes);
        routes &= ~1U << route;
        if (fs_routes[route]->flush)
            fs_routes[route]->flush(link, reach, waits);
    }
}

/* A route stays if another thread has used it in the meantime. */
farside_status_t fs_link_leave_routes(fs_link_t *link, unsigned kept)
{
    fs_link_flush_routes(link, ~kept, FS_REACH_REMOTE, true);
    link->origin.routes = fs_link_busy_routes(link);
    fs_access_withdraw(&link->access);
    return fs_link_health(link);
}

/* Such a link has no operations to complete, and its lock may be a long time coming. */
static bool is_left_to_its_locker(const fs_link_t *link)
{
    const fs_origin_t *origin = &link->origin;
    return !origin->routes && origin->epoch == FS_EPOCH_LOCKED && !link->broken.status &&
           (origin->gate == FS_GATE_LOCK || fs_link_is_gated(link)) &&
           origin->locker != fs_thread_id();
}

/* Gates and notifications are records too, whichever route the operations took. */
static void flush_all_routes(fs_link_t *link, fs_reach_t reach, bool waits)
{
    if (link->origin.routes & ~FS_VIA_FRAMES) {
        fs_link_flush_routes(link, ~FS_VIA_FRAMES, reach, waits);
        /* Another thread may have ended the epoch meanwhile, and begun its own. */
        if (FS_UNLIKELY(is_left_to_its_locker(link)))
            return;
    }
    fs_route_frames.flush(link, reach, waits);
}

static bool has_lock_to_take(const fs_link_t *link)
{
    return link->origin.epoch == FS_EPOCH_LOCKED && link->origin.gate == FS_GATE_LOCK;
}

void fs_link_start_flush(fs_link_t *link, fs_reach_t reach)
{
    if (FS_UNLIKELY(has_lock_to_take(link)) && reach == FS_REACH_REMOTE && !link->broken.status)
        fs_link_ask_gate(link);
    flush_all_routes(link, reach, false);
}

/* UCX lets go of a failing peer's buffers only when its endpoint has been aborted. */
static FS_COLD void await_failure(fs_link_t *link)
{
    fs_wait_t wait = fs_wait_for_sync(link, "the end of its connection");
    while (!link->peer->failed)
        fs_wait_step(&wait);
}

/* After a death any thread's get may be unfilled, so it is not enough to tell one of them. */
static bool fails_each_flush(const fs_link_t *link)
{
    return (link->broken.status || link->origin.refusal.status) && link->origin.epoch &&
           link->win->tally.next;
}

static bool is_settled(fs_link_t *link)
{
    if (link->origin.queue.copies.engine || fs_link_busy_routes(link) & ~FS_VIA_FRAMES ||
        FS_UNLIKELY(fails_each_flush(link)))
        return false;
    return link->broken.status || (fs_link_is_executed(link) && !has_lock_to_take(link));
}

farside_status_t fs_link_finish_flush(fs_link_t *link, fs_reach_t reach)
{
    flush_all_routes(link, reach, true);
    if (FS_UNLIKELY(link->peer->fault.status))
        await_failure(link);
    if (FS_UNLIKELY(link->origin.queue.copies.engine))
        fs_link_await_queue(link);
    if (is_settled(link)) {
        fs_list_remove(&link->origin.dirty_node);
        if (FS_UNLIKELY(!fs_list_empty(&link->origin.retired_regions)))
            fs_regions_sweep(link);
    }
    if (FS_UNLIKELY(fails_each_flush(link)) && !link->broken.status && !link->origin.fault.status)
        return fs_fault_raise(&link->origin.refusal);
    if (FS_LIKELY(!link->broken.status))
        return fs_fault_take(&link->origin.fault);
    fs_fault_clear(&link->origin.fault);
    return fs_link_health(link);
}

static void start_in_sweep(fs_link_t *link, fs_reach_t reach)
{
    if (!is_left_to_its_locker(link))
        fs_link_start_flush(link, reach);
}

static void finish_in_sweep(fs_link_t *link, fs_reach_t reach, fs_fault_t *first)
{
    if (!is_left_to_its_locker(link))
        fs_keep_first(first, fs_link_finish_flush(link, reach));
}

static void sweep_dirty(farside_win_t *win, fs_reach_t reach, fs_fault_t *first)
{
    win->sweeping = true;
    fs_list_t unvisited;
    fs_list_init(&unvisited);
    for (fs_list_t *node; (node = fs_list_pop(&win->dirty));) {
        fs_list_append(&unvisited, node);
        start_in_sweep(FS_CONTAINER_OF(node, fs_link_t, origin.dirty_node), reach);
    }
    for (fs_list_t *node; (node = fs_list_pop(&unvisited));) {
        fs_list_append(&win->dirty, node);
        finish_in_sweep(FS_CONTAINER_OF(node, fs_link_t, origin.dirty_node), reach, first);
    }
    win->sweeping = false;
}

/* Another thread has taken the dirty links out of sight, and may wait longer than this one must. */
static FS_COLD void sweep_beside_another(farside_win_t *win, fs_reach_t reach, fs_fault_t *first)
{
    FS_LIST_EACH (node, &win->all_links) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, window_node);
        if (fs_list_linked(&link->origin.dirty_node))
            start_in_sweep(link, reach);
    }
    FS_LIST_EACH (node, &win->all_links) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, window_node);
        if (fs_list_linked(&link->origin.dirty_node))
            finish_in_sweep(link, reach, first);
    }
}

farside_status_t fs_window_flush(farside_win_t *win, fs_reach_t reach)
{
    fs_fault_t first = {0};
    if (FS_UNLIKELY(win->sweeping))
        sweep_beside_another(win, reach, &first);
    else
        sweep_dirty(win, reach, &first);
    return fs_fault_take(&first);
}
