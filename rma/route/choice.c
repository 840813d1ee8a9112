#include "rma/route/choice.h"

#include "rma/core/exposure.h"
#include "rma/core/tally.h"
#include "rma/link/epoch.h"
#include "rma/link/flush.h"
#include "rma/link/order.h"
#include "rma/link/region.h"
#include "rma/link/wait.h"
#include "rma/route/frames.h"
#include "rma/route/place.h"

#define ADDRESS_OF(NAME, name) &fs_route_##name,
const fs_route_t *const fs_routes[FS_ROUTE_COUNT] = {FS_EACH_ROUTE(ADDRESS_OF)};

/* Waits for the operations on other routes, and for the gate unless records can wait behind it. */
FS_INLINE farside_status_t await_turn(fs_link_t *link, fs_route_id_t route)
{
    farside_status_t status = FARSIDE_OK;
    if (FS_UNLIKELY(link->origin.routes & ~(1U << route)))
        status = fs_link_leave_routes(link, 1U << route);
    if (status == FARSIDE_OK && route == FS_ROUTE_FRAMES)
        fs_link_ask_gate(link);
    else if (status == FARSIDE_OK)
        status = fs_link_pass_gate(link);
    return status;
}

FS_INLINE farside_status_t open_route(fs_link_t *link, fs_region_t *region, fs_route_id_t route)
{
    farside_status_t status = await_turn(link, route);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    fs_link_publish(link, region, route);
    /* Our own device must first see what the cards have written. */
    bool is_own = region && FS_UNLIKELY(region->memory.device) && link->rank == link->win->rank;
    return is_own ? fs_window_flush_devices(link->win) : FARSIDE_OK;
}

FS_INLINE farside_status_t try_route(fs_link_t *link, fs_region_t *region,
                                     fs_operation_t *operation, fs_route_id_t id)
{
    const fs_route_t *route = fs_routes[id];
    if (route->suits && !route->suits(link, region, operation))
        return FARSIDE_OK;
    farside_status_t status = route->defers ? FARSIDE_OK : open_route(link, region, id);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    operation->declined = false;
    status = route->issue(link, region, operation);
    fs_link_note_route(link, id);
    if (FS_UNLIKELY(status != FARSIDE_OK || operation->declined))
        return status;
    operation->route = !route->defers ? id : region ? region->usual[0] : FS_ROUTE_FRAMES;
    /* A loop of these may never wait. With frames, a poll would send a batch half full. */
    if (id != FS_ROUTE_FRAMES &&
        (route->occasional || fs_record_is_answered(operation->action.kind)))
        fs_window_count_down(link->win);
    return FARSIDE_OK;
}

FS_INLINE farside_status_t carry(fs_link_t *link, fs_operation_t *operation)
{
    fs_region_t *region;
    farside_status_t status = fs_operation_place(link, operation, &region);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    bool atomic = fs_record_is_atomic(operation->action.kind);
    unsigned routes = atomic ? FS_VIA_FRAMES : FS_VIA_STAGED | FS_VIA_FRAMES;
    if (region) {
        routes = region->routes[atomic];
        operation->place.address =
            fs_offset(region->memory.view.base,
                      (int64_t)((uint64_t)operation->place.offset - region->range.start));
        region->users++;
    }
    for (; status == FARSIDE_OK && operation->route == FS_ROUTE_COUNT; routes &= routes - 1)
        status = try_route(link, region, operation, fs_first_route(routes));
    if (region)
        region->users--;
    return status;
}

/* A counter is raised only once the data is in place. */
static farside_status_t notify(fs_link_t *link, fs_route_id_t route, int counter)
{
    if (route == FS_ROUTE_DIRECT && (uint32_t)counter < fs_link_shape(link)->counters) {
        atomic_fetch_add(
            fs_control_counter(link->access.control, fs_link_shape(link), (size_t)counter), 1);
        return FARSIDE_OK;
    }
    farside_status_t status = FARSIDE_OK;
    if (route != FS_ROUTE_FRAMES) {
        fs_link_flush_past_frames(link, true);
        status = fs_fault_take(&link->origin.fault);
    }
    if (status == FARSIDE_OK)
        status = fs_frames_await_room(link, 0);
    if (status != FARSIDE_OK)
        return status;
    fs_link_signal(link, FS_RECORD_NOTIFY, (uint64_t)counter);
    fs_link_mark_dirty(link);
    fs_frame_send(link->peer);
    return FARSIDE_OK;
}

static FS_NOINLINE farside_status_t carry_and_notify(fs_link_t *link, fs_operation_t *operation)
{
    uint32_t counters;
    farside_status_t status = fs_link_count_counters(link, &counters);
    if (status == FARSIDE_OK)
        status = fs_check_counter(operation->counter, link->rank, counters);
    if (status == FARSIDE_OK && operation->span.bytes > 0) {
        status = carry(link, operation);
    } else if (status == FARSIDE_OK) {
        bool is_direct = link->access.control && !fs_link_is_in_frames(link);
        operation->route = is_direct ? FS_ROUTE_DIRECT : FS_ROUTE_FRAMES;
        /* It touches no memory, so later operations need not wait for it. */
        status = await_turn(link, operation->route);
    }
    return status == FARSIDE_OK ? notify(link, operation->route, operation->counter) : status;
}

farside_status_t fs_route_operation(farside_win_t *win, fs_operation_t *operation)
{
    fs_link_t *link;
    farside_status_t status = fs_link_enter(win, operation->rank, &link);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    fs_tally_ensure(win);
    if (FS_UNLIKELY(operation->notifies))
        return carry_and_notify(link, operation);
    return operation->span.bytes > 0 ? carry(link, operation) : FARSIDE_OK;
}
