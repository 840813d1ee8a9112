#include "rma/route/place.h"

#include <inttypes.h>

#include "rma/core/dynamic.h"
#include "rma/link/attachments.h"
#include "rma/link/gate.h"
#include "rma/link/pending.h"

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
    return link->rank != win->rank &&
           fs_route_allowed(&win->context->settings, FARSIDE_ROUTE_FRAMES) &&
           fs_frame_connect(link->peer) &&
           operation->span.bytes <= (int64_t)link->peer->frame_bytes / 2;
}

/* Before we use what we know of an attachment: whether we have all news of detaches. */
static farside_status_t check_knowledge(fs_link_t *link, const fs_operation_t *operation,
                                        uint64_t address, bool *current)
{
    const fs_region_t *known = (fs_region_t *)fs_ranges_find(&link->origin.regions, address);
    bool atomic = fs_record_is_atomic(operation->action.kind);
    bool bypasses =
        known &&
        (!known->prepared || known->usual[atomic] != FS_ROUTE_FRAMES ||
         (operation->action.kind == FS_RECORD_ATOMIC_GET && (known->routes[atomic] & FS_VIA_READ)));
    /* Until it opens the gate, the target may attach other memory at that address. */
    farside_status_t status = bypasses ? fs_link_pass_gate(link) : FARSIDE_OK;
    *current = fs_regions_catch_up(link);
    return status;
}

static farside_status_t place_dynamic(fs_link_t *link, fs_operation_t *operation, fs_range_t data,
                                      fs_region_t **region)
{
    bool current;
    farside_status_t status = check_knowledge(link, operation, data.start, &current);
    if (status != FARSIDE_OK)
        return status;
    if (!(current && fs_ranges_find(&link->origin.regions, data.start)) &&
        may_go_unasked(link, operation)) {
        fs_region_inquire(link, data.start);
        operation->in_one_record = true;
        *region = NULL;
        return FARSIDE_OK;
    }
    /* Any answer comes behind the news that is missing. */
    if (!current)
        status = fs_link_ask(link, (fs_record_t){FS_RECORD_QUERY, .op = FS_QUERY_WINDOW},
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

farside_status_t fs_operation_place(fs_link_t *link, fs_operation_t *operation,
                                    fs_region_t **region)
{
    fs_range_t data;
    if (FS_UNLIKELY(!bound(operation, link->access.disp_unit, &data)))
        return FS_FAIL(FARSIDE_ERR_OVERFLOW,
                       "displacement %" PRId64 " in units of %" PRId64
                       " on rank %d overflows 64 bits",
                       operation->disp, link->access.disp_unit, link->rank);
    if (link->win->flavor == FARSIDE_FLAVOR_DYNAMIC)
        return place_dynamic(link, operation, data, region);
    *region = link->origin.whole;
    if (FS_LIKELY(fs_range_holds(&(*region)->range, data.start, data.bytes)))
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_RANGE,
                   "%" PRIu64 " bytes at offset %" PRId64 " (displacement %" PRId64
                   ") leave the %" PRIu64 " bytes that rank %d exposes",
                   data.bytes, (int64_t)data.start, operation->disp, (*region)->range.bytes,
                   link->rank);
}
