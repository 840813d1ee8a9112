#include "rma/ops/issue.h"

#include <inttypes.h>

#include "rma/core/dynamic.h"
#include "rma/core/exposure.h"
#include "rma/link/epoch.h"
#include "rma/link/flush.h"
#include "rma/link/link_table.h"
#include "rma/link/order.h"
#include "rma/link/region.h"
#include "rma/link/stream.h"
#include "rma/route/device.h"
#include "rma/route/rdma.h"

farside_status_t fs_buffer_locate(farside_win_t *win, fs_buffer_t *buffer)
{
    enum { QUERIES_PER_LOOK_IN_HEAP = 63 };
    const fs_view_t *view = &buffer->view;
    const char *data = fs_offset(view->base, view->type ? view->type->true_lower : 0);
    if (!data || !win->origin_may_be_device || fs_tally_for(win, data, NULL))
        return FARSIDE_OK;
    fs_tally_t *tally = fs_tally_find(win);
    if (tally && tally->queries-- == 0) {
        tally->queries = QUERIES_PER_LOOK_IN_HEAP - 1;
        fs_heap_memorise(&win->context->net.heap, data);
    }
    farside_status_t status = fs_gpu_locate(win->context->gpu, data, &buffer->device);
    if (buffer->device && !fs_device_is_prepared(buffer->device))
        fs_device_prepare(buffer->device);
    return status;
}

FS_INLINE fs_path_t resolve(const fs_link_t *link, fs_operation_t *operation, unsigned paths)
{
    const fs_span_t *span = &operation->span;
    if (!link || operation->notifies || span->bytes == 0)
        return FS_PATH_NONE;
    fs_path_t path = fs_access_resolve(
        &link->access, fs_record_is_atomic(operation->action.kind), paths, operation->disp,
        span->lower, (uint64_t)span->upper - (uint64_t)span->lower, &operation->place);
    if (path && !operation->type) {
        operation->place.offset += span->lower;
        operation->place.address = fs_offset(operation->place.address, span->lower);
    }
    return path;
}

/* The slow path, up to open_way: it finds errors, opens a path and publishes the descriptor. */

/* Sets the offset, and gives the range of the data. Returns false on overflow. */
static bool bound(fs_operation_t *operation, int64_t disp_unit, fs_range_t *range)
{
    const fs_span_t *span = &operation->span;
    int64_t base, lower, upper;
    if (__builtin_mul_overflow(operation->disp, disp_unit, &base) ||
        __builtin_add_overflow(base, span->lower, &lower) ||
        __builtin_add_overflow(base, span->upper, &upper))
        return false;
    operation->place.offset = operation->type ? base : lower;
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
    fs_view_t target = {(char *)(uintptr_t)operation->place.offset, operation->type};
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

/* The target checks a record before it touches memory, so one record needs no asking. */
static bool may_go_unasked(fs_link_t *link, const fs_operation_t *operation)
{
    const farside_win_t *win = link->win;
    return link->rank != win->rank && !win->word_atomics &&
           fs_route_allowed(&win->context->settings, FARSIDE_ROUTE_FRAMES) &&
           fs_frame_connect(link->peer) &&
           operation->span.bytes <= (int64_t)link->peer->frame_bytes / 2;
}

FS_INLINE farside_status_t place_dynamic(fs_link_t *link, fs_operation_t *operation,
                                         fs_range_t data, fs_region_t **region)
{
    bool current = !link->regions.tree || fs_regions_catch_up(link);
    if (!(current && fs_ranges_find(&link->regions, data.start)) &&
        may_go_unasked(link, operation)) {
        fs_region_inquire(link, data.start);
        operation->in_one_record = true;
        *region = NULL;
        return FARSIDE_OK;
    }
    /* Any answer comes behind the news that is missing. */
    farside_status_t status =
        current ? FARSIDE_OK
                : fs_link_ask(link, (fs_record_t){FS_RECORD_QUERY, .op = FS_QUERY_WINDOW},
                              "its keys", NULL);
    fs_range_t gap;
    if (status == FARSIDE_OK)
        status = fs_region_find(link, data.start, region, &gap);
    if (status != FARSIDE_OK ||
        (*region && fs_range_holds(&(*region)->range, data.start, data.bytes)))
        return status;
    fs_stretch_t first = stretch_of(*region, &gap);
    *region = NULL;
    return check_spread(link, operation, first);
}

/* The region is null for data that is spread over several attachments, or in none that we know. */
FS_INLINE farside_status_t place(fs_link_t *link, fs_operation_t *operation, fs_region_t **region)
{
    fs_range_t data;
    if (FS_UNLIKELY(!bound(operation, link->access.disp_unit, &data)))
        return FS_FAIL(FARSIDE_ERR_OVERFLOW,
                       "displacement %" PRId64 " in units of %" PRId64
                       " on rank %d overflows 64 bits",
                       operation->disp, link->access.disp_unit, link->rank);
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
    if ((uint64_t)operation->span.bytes > link->win->refused_bytes - 1)
        return false;
    const farside_type_t *type = operation->type;
    return !type || type->size / fs_max(1, type->runs) >= link->win->context->settings.rdma_run;
}

static fs_path_t choose(const fs_link_t *link, const fs_region_t *region,
                        const fs_operation_t *operation)
{
    if (operation->span.bytes == 0)
        return link->access.control && !fs_link_is_in_frames(link) ? FS_PATH_DIRECT
                                                                   : FS_PATH_FRAMES;
    fs_path_t path = region
                         ? fs_region_path(link, region, fs_record_is_atomic(operation->action.kind))
                         : FS_PATH_FRAMES;
    return path == FS_PATH_RDMA && !suits_rdma(link, operation) ? FS_PATH_FRAMES : path;
}

static farside_route_t route_of(fs_path_t path)
{
    farside_route_t others = path == FS_PATH_DIRECT ? FARSIDE_ROUTE_DIRECT : FARSIDE_ROUTE_RDMA;
    return path == FS_PATH_FRAMES ? FARSIDE_ROUTE_FRAMES : others;
}

/* An operation's way. The region is null if the path needs none. */
typedef struct way {
    fs_link_t *link;
    fs_region_t *region;
    fs_path_t path;
    bool queues; /* it is to go behind copies on a device */
} way_t;

/* A staged put keeps its order, and passes the gate, when it is issued. */
static farside_status_t open_path(const way_t *way, const fs_operation_t *operation)
{
    fs_link_t *link = way->link;
    if (way->queues && way->path != FS_PATH_DIRECT)
        return FARSIDE_OK;
    farside_status_t status = fs_link_open_path(link, way->queues ? FS_PATH_QUEUED : way->path);
    if (status != FARSIDE_OK || operation->span.bytes == 0)
        return status;
    if (!way->queues)
        fs_link_publish(link, way->region, way->path);
    /* Our own device must first see what the cards have written. */
    bool is_own = link->rank == link->win->rank && way->region && way->region->memory.device;
    return is_own ? fs_window_flush_devices(link->win) : FARSIDE_OK;
}

/* It leaves no path for an operation that does nothing. */
static FS_NOINLINE farside_status_t open_way(farside_win_t *win, fs_operation_t *operation,
                                             way_t *way)
{
    *way = (way_t){0};
    farside_status_t status = fs_link_enter(win, operation->rank, &way->link);
    if (status != FARSIDE_OK || (operation->span.bytes == 0 && !operation->notifies))
        return status;
    fs_link_t *link = way->link;
    if (operation->notifies)
        status =
            fs_check_counter(operation->counter, link->rank, link->whole->description.counters);
    if (status == FARSIDE_OK && operation->span.bytes > 0)
        status = place(link, operation, &way->region);
    if (status != FARSIDE_OK)
        return status;
    way->path = choose(link, way->region, operation);
    fs_region_t *region = way->region;
    if (region) {
        operation->place.address =
            fs_offset(region->memory.view.base,
                      (int64_t)((uint64_t)operation->place.offset - region->range.start));
        region->users++;
    }
    way->queues = fs_queued_suits(link, region, way->path, operation);
    status = open_path(way, operation);
    if (region)
        region->users--;
    fs_tally_ensure(win);
    return status;
}

FS_INLINE farside_status_t carry_in_frames(way_t way, fs_operation_t *operation)
{
    if (!way.region || !fs_single_copy_may_pay(way.link, operation->span.bytes))
        return fs_frames_issue(way.link, operation, 0);
    fs_single_copy_t copy;
    farside_status_t status = fs_single_copy_issue(way.link, way.region, operation, &copy);
    if (status == FARSIDE_OK && copy.done < operation->span.bytes)
        status = fs_frames_issue(way.link, operation, copy.done);
    if (status == FARSIDE_OK && copy.races)
        fs_single_copy_race(way.link, operation, copy.deadline);
    /* A loop of these never waits, and so would never let the host run. */
    if (status == FARSIDE_OK && copy.done)
        fs_window_count_down(way.link->win);
    return status;
}

FS_INLINE farside_status_t carry_past_frames(way_t way, fs_operation_t *operation)
{
    farside_context_t *context = way.link->win->context;
    farside_status_t status;
    way.region->users++;
    switch (way.path) {
    case FS_PATH_DIRECT:
        fs_context_unlock(context);
        status = fs_direct_issue(way.link, way.region->memory.device, operation);
        fs_context_lock(context);
        break;
    case FS_PATH_RDMA:
        status = fs_rdma_issue(way.link, way.region, operation);
        break;
    default:
        status = fs_word_atomic_issue(way.link, way.region, operation);
    }
    way.region->users--;
    /* A poll would send a batch of frames half full, and their answer is waited for anyway. */
    if (status == FARSIDE_OK && fs_record_is_answered(operation->action.kind))
        fs_window_count_down(way.link->win);
    return status;
}

/* A counter is raised only once the data is in place. */
static farside_status_t notify(fs_link_t *link, fs_path_t path, int counter)
{
    if (path == FS_PATH_DIRECT) {
        uint32_t slots = link->whole->description.reader_slots;
        atomic_fetch_add(&fs_control_counters(link->access.control, slots)[counter], 1);
        return FARSIDE_OK;
    }
    farside_status_t status = FARSIDE_OK;
    if (path != FS_PATH_FRAMES) {
        fs_link_flush_rdma(link);
        status = fs_fault_take(&link->fault);
    }
    if (status == FARSIDE_OK)
        status = fs_frames_await_room(link);
    if (status != FARSIDE_OK)
        return status;
    fs_link_signal(link, FS_RECORD_NOTIFY, (uint64_t)counter);
    fs_link_owe(link, FS_OWES_FRAMES);
    fs_frame_send(link->peer);
    return FARSIDE_OK;
}

/*
 * UCX could not register the caller's buffer or a bounce buffer. A put or a get can be done twice,
 * so all of it goes again. UCX logs each refusal, so the window's later ones of this size avoid it.
 */
static FS_COLD farside_status_t carry_refused(way_t *way, fs_operation_t *operation)
{
    fs_link_t *link = way->link;
    link->win->refused_bytes = (uint64_t)operation->span.bytes;
    link->win->slow_reasons |= FS_SLOW_UNREGISTERED;
    way->path = FS_PATH_FRAMES;
    farside_status_t status = fs_link_open_path(link, FS_PATH_FRAMES);
    if (status == FARSIDE_OK)
        status = fs_frames_issue(link, operation, 0);
    fs_link_note_path(link, FS_PATH_FRAMES);
    return status;
}

/* It may change the way's path. */
FS_INLINE farside_status_t carry(way_t *way, fs_operation_t *operation)
{
    farside_status_t status = FARSIDE_OK;
    if (FS_LIKELY(operation->span.bytes > 0)) {
        status = way->path == FS_PATH_FRAMES ? carry_in_frames(*way, operation)
                                             : carry_past_frames(*way, operation);
        fs_link_note_path(way->link, way->path);
    }
    if (FS_UNLIKELY(status == FARSIDE_ERR_NETWORK || status == FARSIDE_ERR_NO_MEMORY) &&
        way->path == FS_PATH_RDMA)
        status = carry_refused(way, operation);
    if (FS_UNLIKELY(operation->notifies) && status == FARSIDE_OK)
        status = notify(way->link, way->path, operation->counter);
    return status;
}

static FS_NOINLINE farside_status_t carry_without_queuing(farside_win_t *win,
                                                          fs_operation_t *operation)
{
    way_t way;
    operation->waits_for_device = true;
    farside_status_t status = open_way(win, operation, &way);
    return status == FARSIDE_OK ? carry(&way, operation) : status;
}

static void issue_staged(fs_link_t *link, const fs_staged_puts_t *puts)
{
    for (size_t at = 0; at < puts->used;) {
        fs_operation_t operation;
        at = fs_queued_unstage(link, puts, at, &operation);
        fs_keep_first(&link->fault, carry_without_queuing(link->win, &operation));
    }
    /* A route may still be reading from them. */
    fs_keep_first(&link->fault, fs_link_flush(link, FS_REACH_LOCAL));
}

static FS_NOINLINE farside_status_t carry_queued(way_t way, fs_operation_t *operation)
{
    bool queued = way.path == FS_PATH_DIRECT ? fs_queued_copy(way.link, way.region, operation)
                                             : fs_queued_stage(way.link, operation, issue_staged);
    if (!queued)
        return carry_without_queuing(way.link->win, operation);
    fs_link_note_path(way.link, FS_PATH_QUEUED);
    return FARSIDE_OK;
}

FS_INLINE farside_status_t issue_locked(farside_win_t *win, fs_link_t *link,
                                        fs_operation_t *operation)
{
    way_t way = {link, link ? link->access.region : NULL, resolve(link, operation, FS_ANY_PATH),
                 false};
    farside_status_t status = FARSIDE_OK;
    if (FS_UNLIKELY(!way.path || (way.path == FS_PATH_RDMA && !suits_rdma(link, operation)))) {
        way_t opened;
        status = open_way(win, operation, &opened);
        way = opened;
        if (status != FARSIDE_OK || !way.path)
            return status;
    }
    status = FS_UNLIKELY(way.queues) ? carry_queued(way, operation) : carry(&way, operation);
    if (FS_LIKELY(status == FARSIDE_OK))
        fs_sizes_count(&win->stats.sizes[route_of(way.path)], operation->span.bytes);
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
    /* The descriptor is for operations that need no device on this side. */
    bool on_device = operation->action.origin.device || operation->action.result.device;
    fs_link_t *link = FS_UNLIKELY(on_device) ? NULL : fs_link_at(win, operation->rank);
    fs_tally_t *tally = resolve(link, operation, FS_PATH_DIRECT) ? fs_tally_find(win) : NULL;
    if (tally) {
        status = fs_direct_issue(link, NULL, operation);
        if (status == FARSIDE_OK) {
            fs_sizes_count(&tally->sizes, operation->span.bytes);
            status = fs_tally_count_down(win, tally);
        }
    } else {
        fs_context_lock(win->context);
        status = issue_locked(win, link, operation);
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
    farside_status_t status = fs_link_find(win, rank, &link);
    if (status == FARSIDE_OK)
        status = fs_link_describe(link);
    if (status != FARSIDE_OK)
        return fs_window_return(__func__, win, status);
    region = link->whole;
    if (win->flavor == FARSIDE_FLAVOR_DYNAMIC)
        status = fs_region_find(link, (uint64_t)disp, &region, &(fs_range_t){0});
    if (status == FARSIDE_OK)
        *route = route_of(region ? fs_region_path(link, region, false) : FS_PATH_FRAMES);
    return fs_window_return(__func__, win, status);
}
