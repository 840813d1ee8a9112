/* The direct route for puts and gets that involve a device: copies that the call does not wait for.
 */
#include "rma/link/device_queue.h"
#include "rma/route/direct.h"

static farside_status_t prepare(fs_link_t *link, fs_region_t *region, unsigned *kinds)
{
    bool has_device = region->memory.device || link->win->origin_may_be_device;
    *kinds &= has_device && fs_region_is_direct(link, region) && !fs_region_may_vanish(region)
                  ? FS_TRANSFERS
                  : 0;
    return FARSIDE_OK;
}

static bool suits(fs_link_t *link, const fs_region_t *region, const fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    (void)link;
    return !operation->notifies &&
           (region->memory.device || action->origin.device || action->result.device);
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    fs_buffer_t target = {{operation->place.address, operation->type}, region->memory.device};
    bool is_put = action->kind == FS_RECORD_PUT;
    operation->declined =
        fs_operation_track(link, operation) != FARSIDE_OK ||
        !fs_link_enqueue(link, operation->request, is_put ? &target : &action->result, 0,
                         is_put ? &action->origin : &target, 0, operation->span.bytes);
    if (!operation->declined)
        region->queued_as = link->origin.queue.copies.last;
    return FARSIDE_OK;
}

static bool is_idle(fs_link_t *link)
{
    return !link->origin.queue.copies.engine;
}

static void flush(fs_link_t *link, fs_reach_t reach, bool waits)
{
    (void)reach;
    if (waits)
        fs_link_await_queue(link);
}

const fs_route_t fs_route_queued = {FARSIDE_ROUTE_DIRECT, .occasional = true, .prepare = prepare,
                                    .suits = suits,       .issue = issue,     .is_idle = is_idle,
                                    .flush = flush};
