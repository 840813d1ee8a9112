/* The direct route: the target's memory is mapped here, and the origin acts on it itself. */
#include "rma/epoch/epoch.h"
#include "rma/ops/operation.h"

/* Up to this size a direct operation is over too soon to be worth releasing the mutex for. */
enum { BRIEF_BYTES = 4096 };

farside_status_t fs_direct_apply(fs_link_t *link, const fs_region_t *region,
                                 const fs_operation_t *operation)
{
    fs_buffer_t target = region->memory;
    target.view.base =
        fs_offset(target.view.base, (int64_t)((uint64_t)operation->offset - region->range.start));
    target.view.type = operation->type;
    return fs_action_apply(&operation->action, &target, 0, operation->span.bytes, link->control,
                           link->peer, link->win->holder);
}

farside_status_t fs_direct_issue(fs_link_t *link, const fs_region_t *region,
                                 const fs_operation_t *operation)
{
    farside_status_t status = fs_link_pass_gate(link);
    if (status != FARSIDE_OK)
        return status;
    fs_link_open_direct(link);
    if (operation->span.bytes <= BRIEF_BYTES && !region->memory.device)
        return fs_direct_apply(link, region, operation);
    fs_context_unlock(link->win->context);
    status = fs_direct_apply(link, region, operation);
    fs_context_lock(link->win->context);
    return status;
}
