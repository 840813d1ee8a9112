/* Places an operation in its target's memory and picks its route. */
#include <inttypes.h>

#include "rma/core/dynamic.h"
#include "rma/core/wait.h"
#include "rma/epoch/epoch.h"
#include "rma/epoch/flush.h"
#include "rma/epoch/order.h"
#include "rma/ops/operation.h"

farside_status_t fs_buffer_locate(farside_win_t *win, fs_buffer_t *buffer)
{
    const fs_view_t *view = &buffer->view;
    if (!view->base && !view->type)
        return FARSIDE_OK;
    const char *data = fs_offset(view->base, view->type ? view->type->true_lower : 0);
    return fs_gpu_locate(win->context->gpu, data, &buffer->device);
}

/* Sets the offset, and gives the range of the data. Returns false on overflow. */
FS_INLINE bool bound(fs_operation_t *operation, int64_t disp_unit, fs_range_t *range)
{
    const fs_span_t *span = &operation->span;
    int64_t base;
    int64_t lower;
    int64_t upper;
    if (FS_UNLIKELY(__builtin_mul_overflow(operation->disp, disp_unit, &base) ||
                    __builtin_add_overflow(base, span->lower, &lower) ||
                    __builtin_add_overflow(base, span->upper, &upper)))
        return false;
    operation->offset = operation->type ? base : lower;
    *range = (fs_range_t){(uint64_t)lower, (uint64_t)upper - (uint64_t)lower};
    return true;
}

static fs_stretch_t stretch_of(const fs_region_t *region, const fs_range_t *gap)
{
    return (fs_stretch_t){region ? region->range : *gap, region != NULL};
}

static farside_status_t find_remote(void *link, uint64_t address, fs_stretch_t *found)
{
    fs_region_t *region;
    fs_range_t gap;
    farside_status_t status = fs_region_find(link, address, &region, &gap);
    if (status == FARSIDE_OK)
        *found = stretch_of(region, &gap);
    return status;
}

static FS_COLD farside_status_t check_spread(fs_link_t *link, const fs_operation_t *operation,
                                             fs_stretch_t first)
{
    fs_view_t target = {(char *)(uintptr_t)operation->offset, operation->type};
    farside_status_t status =
        fs_check_stretches(target, 0, operation->span.bytes, first, find_remote, link);
    /* The answers have brought any news of a detach, without which a region may have misled us. */
    if (status == FARSIDE_ERR_RANGE)
        status = fs_check_stretches(target, 0, operation->span.bytes, (fs_stretch_t){0},
                                    find_remote, link);
    if (status != FARSIDE_OK)
        return FS_FAIL(status, "for rank %d: %s", link->rank, farside_last_error());
    return FARSIDE_OK;
}

FS_INLINE farside_status_t place_dynamic(fs_link_t *link, const fs_operation_t *operation,
                                         fs_range_t data, fs_region_t **region)
{
    fs_range_t gap;
    farside_status_t status = fs_region_find(link, data.start, region, &gap);
    if (status != FARSIDE_OK ||
        (*region && fs_range_holds(&(*region)->range, data.start, data.bytes)))
        return status;
    fs_stretch_t first = stretch_of(*region, &gap);
    *region = NULL;
    return check_spread(link, operation, first);
}

/* The region is null for data that is spread over several attachments, or lies in none. */
FS_INLINE farside_status_t place(fs_link_t *link, fs_operation_t *operation, fs_region_t **region)
{
    fs_range_t data;
    if (FS_UNLIKELY(!bound(operation, link->disp_unit, &data)))
        return FS_FAIL(FARSIDE_ERR_OVERFLOW,
                       "displacement %" PRId64 " in units of %" PRId64
                       " on rank %d overflows 64 bits",
                       operation->disp, link->disp_unit, link->rank);
    if (link->win->flavor == FARSIDE_FLAVOR_DYNAMIC)
        return place_dynamic(link, operation, data, region);
    *region = link->whole;
    if (FS_LIKELY(fs_range_holds(&(*region)->range, data.start, data.bytes)))
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_RANGE,
                   "%" PRIu64 " bytes at offset %" PRId64 " (displacement %" PRId64
                   ") leave the %" PRIu64 " bytes that rank %d exposes",
                   data.bytes, (int64_t)data.start, operation->disp, (*region)->range.bytes,
                   link->rank);
}

static bool suits_rdma(const fs_link_t *link, const fs_operation_t *operation)
{
    /* Frames save a round trip: a notification travels with its data, and records keep order. */
    if (operation->span.bytes <= FS_SMALLEST_FRAME &&
        (operation->notifies || fs_link_is_in_frames(link)))
        return false;
    const farside_type_t *type = operation->type;
    return !type || type->size / fs_max(1, type->runs) >= link->win->context->settings.rdma_run;
}

FS_INLINE fs_path_t choose(const fs_link_t *link, const fs_region_t *region,
                           const fs_operation_t *operation)
{
    bool atomic = fs_record_is_atomic(operation->action.kind);
    if (FS_UNLIKELY(!region))
        return FS_PATH_FRAMES;
    if (FS_UNLIKELY(atomic && link->win->word_atomics))
        return FS_PATH_WORD;
    if (region->direct)
        return FS_PATH_DIRECT;
    return region->key && !atomic && suits_rdma(link, operation) ? FS_PATH_RDMA : FS_PATH_FRAMES;
}

FS_INLINE farside_route_t route_of(fs_path_t path)
{
    if (path == FS_PATH_FRAMES)
        return FARSIDE_ROUTE_FRAMES;
    return path == FS_PATH_DIRECT ? FARSIDE_ROUTE_DIRECT : FARSIDE_ROUTE_RDMA;
}

FS_INLINE farside_status_t carry_past_frames(fs_link_t *link, const fs_region_t *region,
                                             fs_path_t path, fs_operation_t *operation)
{
    if (path == FS_PATH_DIRECT)
        return fs_direct_issue(link, region, operation);
    if (path == FS_PATH_WORD)
        return fs_word_atomic_issue(link, region, operation);
    return fs_rdma_issue(link, region, operation);
}

FS_INLINE farside_status_t carry(fs_link_t *link, fs_region_t *region, fs_path_t path,
                                 fs_operation_t *operation)
{
    bool uses_region = path != FS_PATH_FRAMES;
    if (uses_region)
        region->users++;
    farside_status_t status = fs_link_take_path(link, path);
    if (FS_LIKELY(status == FARSIDE_OK))
        status = uses_region ? carry_past_frames(link, region, path, operation)
                             : fs_frames_issue(link, operation);
    if (uses_region)
        region->users--;
    fs_link_note_path(link, path);
    return status;
}

/* A counter is raised only once the data is in place. */
static farside_status_t notify(fs_link_t *link, fs_path_t path, int counter)
{
    farside_status_t status = FARSIDE_OK;
    if (path == FS_PATH_DIRECT) {
        status = fs_link_pass_gate(link);
        uint32_t slots = link->whole->description.reader_slots;
        if (status == FARSIDE_OK)
            atomic_fetch_add(&fs_control_counters(link->control, slots)[counter], 1);
        return status;
    }
    if (path != FS_PATH_FRAMES) {
        fs_link_flush_rdma(link);
        status = fs_fault_take(&link->fault);
    }
    fs_link_ask_gate(link);
    if (status == FARSIDE_OK)
        status = fs_frames_await_room(link);
    if (status != FARSIDE_OK)
        return status;
    fs_link_signal(link, FS_RECORD_NOTIFY, (uint64_t)counter);
    fs_link_owe(link, FS_OWES_FRAMES);
    fs_frame_send(link->peer);
    return FARSIDE_OK;
}

static farside_status_t check_counter(const fs_link_t *link, int counter)
{
    uint32_t counters = link->whole->description.counters;
    if ((unsigned)counter >= counters)
        return FS_FAIL(FARSIDE_ERR_ARG, "there is no counter %d on rank %d, which has %" PRIu32,
                       counter, link->rank, counters);
    return FARSIDE_OK;
}

FS_INLINE farside_status_t issue_locked(farside_win_t *win, fs_operation_t *operation)
{
    fs_link_t *link;
    farside_status_t status = fs_link_enter(win, operation->rank, &link);
    if (status == FARSIDE_OK && FS_UNLIKELY(operation->notifies))
        status = check_counter(link, operation->counter);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    fs_path_t path;
    if (FS_LIKELY(operation->span.bytes > 0)) {
        fs_region_t *region;
        status = place(link, operation, &region);
        if (FS_UNLIKELY(status != FARSIDE_OK))
            return status;
        path = choose(link, region, operation);
        status = carry(link, region, path, operation);
    } else if (operation->notifies) {
        path = link->control && !fs_link_is_in_frames(link) ? FS_PATH_DIRECT : FS_PATH_FRAMES;
        status = fs_link_take_path(link, path);
    } else {
        return FARSIDE_OK;
    }
    if (status == FARSIDE_OK && FS_UNLIKELY(operation->notifies))
        status = notify(link, path, operation->counter);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    fs_traffic_count(fs_stats_traffic(&win->stats, route_of(path)), operation->span.bytes);
    /* Not for frames: a poll would send their batch half full, and their answer is waited for. */
    if (path != FS_PATH_FRAMES && fs_record_is_answered(operation->action.kind))
        fs_window_count_down(win);
    return FARSIDE_OK;
}

/* The link, if the whole operation can be done here and now without the mutex. */
FS_INLINE fs_link_t *open_to(farside_win_t *win, fs_operation_t *operation)
{
    bool atomic = fs_record_is_atomic(operation->action.kind);
    if ((unsigned)operation->rank >= (atomic ? win->direct_atomic_ranks : win->direct_ranks))
        return NULL;
    fs_link_t *link = fs_link_at(win, operation->rank);
    fs_range_t data;
    bool open = link && link->direct_bytes && !operation->notifies && operation->span.bytes > 0 &&
                bound(operation, link->disp_unit, &data) &&
                fs_range_holds(&link->whole->range, data.start, data.bytes);
    return open ? link : NULL;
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
    fs_link_t *link = open_to(win, operation);
    if (link) {
        fs_traffic_count(&win->stats.direct, operation->span.bytes);
        (void)fs_direct_apply(link, link->whole, operation); /* host memory: it cannot fail */
        status = fs_window_count_down_unlocked(win);
    } else {
        fs_context_lock(win->context);
        status = issue_locked(win, operation);
        if (operation->request)
            status = fs_request_issued(operation->request, status, operation->wanted);
        fs_context_unlock(win->context);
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
    farside_status_t status = fs_window_check_rank(win, rank);
    if (status == FARSIDE_OK)
        status = fs_link_find(win, rank, &link);
    if (status == FARSIDE_OK)
        status = fs_link_describe(link);
    if (status != FARSIDE_OK)
        return fs_window_return(__func__, win, status);
    region = link->whole;
    if (win->flavor == FARSIDE_FLAVOR_DYNAMIC)
        status = fs_region_find(link, (uint64_t)disp, &region, &(fs_range_t){0});
    if (status == FARSIDE_OK)
        *route = region ? fs_region_route(region) : FARSIDE_ROUTE_FRAMES;
    return fs_window_return(__func__, win, status);
}
