#include "rma/route/device.h"

#include "rma/route/rdma.h"

/* Its data follows it. */
typedef struct staged_put {
    int64_t disp;
    fs_span_t span;
} staged_put_t;

static size_t length_of(int64_t bytes)
{
    return sizeof(staged_put_t) + fs_align_up((size_t)bytes, 8);
}

bool fs_queued_suits(const fs_link_t *link, const fs_region_t *region, fs_path_t path,
                     const fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    if (operation->waits_for_device || operation->notifies || fs_record_is_atomic(action->kind))
        return false;
    if (path == FS_PATH_DIRECT)
        return region && (region->memory.device || action->origin.device || action->result.device);
    return action->origin.device && !operation->type && !operation->wanted &&
           operation->span.bytes <= FS_LARGEST_STAGED &&
           (path == FS_PATH_FRAMES || fs_rdma_needs_bounce(link, &action->origin, true));
}

bool fs_queued_copy(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    fs_buffer_t target = {{operation->place.address, operation->type}, region->memory.device};
    bool is_put = action->kind == FS_RECORD_PUT;
    if (fs_operation_track(link, operation) != FARSIDE_OK ||
        !fs_link_enqueue(link, operation->request, is_put ? &target : &action->result, 0,
                         is_put ? &action->origin : &target, 0, operation->span.bytes))
        return false;
    region->queued_as = link->queued.last;
    return true;
}

bool fs_queued_stage(fs_link_t *link, const fs_operation_t *operation,
                     void (*issue)(fs_link_t *link, const fs_staged_puts_t *puts))
{
    if (!link->staged && (link->staged = malloc(sizeof *link->staged))) {
        link->staged->issue = issue;
        link->staged->failures_before = link->queue_failures;
        link->staged->used = 0;
    }
    fs_staged_puts_t *puts = link->staged;
    size_t length = length_of(operation->span.bytes);
    if (!puts || puts->used + length > sizeof puts->records)
        return false;
    staged_put_t *put = (staged_put_t *)(void *)(puts->records + puts->used);
    fs_buffer_t data = fs_host_bytes(put + 1);
    if (!fs_link_enqueue(link, NULL, &data, 0, &operation->action.origin, 0, operation->span.bytes))
        return false;
    *put = (staged_put_t){operation->disp, operation->span};
    puts->used += length;
    return true;
}

size_t fs_queued_unstage(const fs_link_t *link, const fs_staged_puts_t *puts, size_t at,
                         fs_operation_t *operation)
{
    const staged_put_t *put = (const staged_put_t *)(const void *)(puts->records + at);
    fs_operation_init(operation, FS_RECORD_PUT, link->rank, put->disp, NULL);
    operation->action.origin = fs_host_bytes(put + 1);
    operation->span = put->span;
    operation->waits_for_device = true;
    return at + length_of(put->span.bytes);
}
