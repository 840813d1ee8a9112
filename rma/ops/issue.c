#include "rma/ops/issue.h"

#include "rma/link/attachments.h"
#include "rma/link/link_table.h"
#include "rma/route/choice.h"

farside_status_t fs_buffer_locate(farside_win_t *win, fs_buffer_t *buffer)
{
    enum { QUERIES_PER_LOOK_IN_HEAP = 63 };
    const fs_view_t *view = &buffer->view;
    const char *data = fs_offset(view->base, view->type ? view->type->true_lower : 0);
    if (!data || !win->origin_may_be_device || fs_host_tally(win, data, NULL))
        return FARSIDE_OK;
    fs_tally_t *tally = fs_tally_find(win);
    if (tally && tally->queries-- == 0) {
        tally->queries = QUERIES_PER_LOOK_IN_HEAP - 1;
        fs_heap_cache_range(&win->context->net.heap, data);
    }
    farside_status_t status = fs_gpu_locate(win->context->gpu, data, &buffer->device);
    if (buffer->device && !fs_device_is_prepared(buffer->device))
        fs_device_prepare(buffer->device);
    return status;
}

/* Whether the access descriptor lets the operation take the direct route. If so, it is placed. */
FS_INLINE bool is_open_directly(const fs_link_t *link, fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    const fs_span_t *span = &operation->span;
    if (!link || operation->notifies || span->bytes == 0 || action->origin.device ||
        action->result.device ||
        !fs_access_resolve(&link->access, fs_record_is_atomic(action->kind), FS_ROUTE_DIRECT,
                           operation->disp, span->lower,
                           (uint64_t)span->upper - (uint64_t)span->lower, &operation->place))
        return false;
    if (!operation->type) {
        operation->place.offset += span->lower;
        operation->place.address = fs_offset(operation->place.address, span->lower);
    }
    return true;
}

static farside_status_t issue_with_mutex(farside_win_t *win, fs_operation_t *operation)
{
    fs_context_lock(win->context);
    farside_status_t status = fs_route_operation(win, operation);
    if (FS_LIKELY(status == FARSIDE_OK && operation->route != FS_ROUTE_COUNT))
        fs_sizes_count(&win->stats.sizes[fs_routes[operation->route]->counted_as],
                       operation->span.bytes);
    if (operation->request)
        status = fs_request_issued(operation->request, status, operation->wanted);
    fs_context_unlock(win->context);
    return status;
}

farside_status_t fs_operation_issue(farside_win_t *win, fs_operation_t *operation)
{
    if (FS_UNLIKELY(!win))
        return FS_NULL_ARGUMENT("window");
    farside_status_t status = fs_window_check_rank(win, operation->rank);
    if (status == FARSIDE_OK && FS_UNLIKELY(win->origin_may_be_device)) {
        status = fs_buffer_locate(win, &operation->action.origin);
        if (status == FARSIDE_OK)
            status = fs_buffer_locate(win, &operation->action.result);
    }
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    fs_link_t *link = fs_link_at(win, operation->rank);
    fs_scatter_complete(win);
    fs_tally_t *tally = is_open_directly(link, operation) ? fs_tally_find(win) : NULL;
    if (tally) {
        status = fs_direct_issue(link, NULL, operation);
        if (status == FARSIDE_OK) {
            fs_sizes_count(&tally->sizes, operation->span.bytes);
            status = fs_tally_count_down(win, tally);
        }
        if (FS_UNLIKELY(tally->words == FS_WORDS_BEFORE_WATCHING)) {
            tally->words++;
            fs_scatter_open(win, tally);
        }
    } else {
        status = issue_with_mutex(win, operation);
    }
    if (operation->wanted && !operation->request && status == FARSIDE_OK)
        *operation->wanted = NULL;
    return status;
}

farside_status_t farside_win_route(farside_win_t *win, int rank, int64_t disp,
                                   farside_route_t *route)
{
    if (!win || !route)
        return fs_return(__func__, FS_NULL_ARGUMENT(win ? "pointer to the route" : "window"));
    fs_link_t *link;
    fs_region_t *region;
    fs_context_lock(win->context);
    farside_status_t status = fs_link_find(win, rank, &link);
    if (status == FARSIDE_OK)
        status = fs_link_describe(link);
    if (status != FARSIDE_OK)
        return fs_window_return(__func__, win, status);
    region = link->origin.whole;
    if (win->flavor == FARSIDE_FLAVOR_DYNAMIC)
        status = fs_region_find(link, (uint64_t)disp, &region, &(fs_range_t){0});
    if (status == FARSIDE_OK)
        *route = region ? fs_routes[region->usual[0]]->counted_as : FARSIDE_ROUTE_FRAMES;
    return fs_window_return(__func__, win, status);
}
