/* One put, get, accumulate or atomic. */
#ifndef FS_RMA_ROUTE_OPERATION_H
#define FS_RMA_ROUTE_OPERATION_H

#include "rma/core/action.h"
#include "rma/link/region_table.h"
#include "rma/link/request.h"

typedef struct fs_operation {
    fs_action_t action;
    int rank;
    bool notifies;
    int counter;
    int64_t disp;
    /* The target's data, from the displacement on. Contiguous data has no type. */
    fs_span_t span;
    const farside_type_t *type;
    int64_t count;
    farside_request_t **wanted; /* where a request is to go; null if none is wanted */

    /* Set on the way. */
    fs_place_t place;    /* of the type's base, or else of the data */
    bool in_one_record;  /* if it goes in frames */
    bool declined;       /* a route leaves the rest to later ones */
    int64_t done;        /* bytes before that rest */
    fs_route_id_t route; /* that has taken it; FS_ROUTE_COUNT for none */
    farside_request_t *request;
} fs_operation_t;

/* All but the span. Field by field, since a compiler would clear the whole with a slow loop. */
FS_INLINE void fs_operation_init(fs_operation_t *operation, fs_record_kind_t kind, int rank,
                                 int64_t disp, farside_request_t **wanted)
{
    operation->action.kind = kind;
    operation->action.op = FARSIDE_OP_REPLACE;
    operation->action.element = FARSIDE_ELEMENT_BYTE;
    operation->action.origin = operation->action.result = fs_host_bytes(NULL);
    operation->rank = rank;
    operation->notifies = operation->in_one_record = false;
    operation->done = 0;
    operation->route = FS_ROUTE_COUNT;
    operation->disp = disp;
    operation->type = NULL;
    operation->wanted = wanted;
    operation->request = NULL;
}

/* Where its data lies at the target, gaps included, as offsets. */
static inline fs_range_t fs_operation_range(const fs_operation_t *operation)
{
    const fs_span_t *span = &operation->span;
    uint64_t lower = operation->type ? (uint64_t)span->lower : 0;
    return (fs_range_t){(uint64_t)operation->place.offset + lower,
                        (uint64_t)span->upper - (uint64_t)span->lower};
}

static inline farside_status_t fs_check_counter(int counter, int rank, uint32_t counters)
{
    if ((unsigned)counter >= counters)
        return FS_FAIL(FARSIDE_ERR_ARG, "there is no counter %d on rank %d, which has %u", counter,
                       rank, counters);
    return FARSIDE_OK;
}

static inline farside_status_t fs_no_request(const char *call)
{
    return fs_return(call, FS_NULL_ARGUMENT("pointer to the request"));
}

/* Makes the operation's request, if one is wanted, for a part that is about to be pending. */
static inline farside_status_t fs_operation_track(fs_link_t *link, fs_operation_t *operation)
{
    if (FS_LIKELY(!operation->wanted || operation->request))
        return FARSIDE_OK;
    return fs_request_create(link, &operation->request);
}

#endif
