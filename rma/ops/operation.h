/* One put, get, accumulate or atomic: checking its arguments, and the routes that can carry it. */
#ifndef FS_RMA_OPS_OPERATION_H
#define FS_RMA_OPS_OPERATION_H

#include "rma/core/action.h"
#include "rma/core/request.h"
#include "rma/epoch/region.h"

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
    int64_t offset; /* of the type's base, or else of the data: in the window, or as an address */
    farside_request_t *request;
} fs_operation_t;

/* One side of an operation, as the caller gave it. */
typedef struct fs_side {
    const void *base;
    int64_t count;
    const farside_type_t *type;
} fs_side_t;

/* Whether both are the same contiguous `bytes`, from their bases on. */
FS_INLINE bool fs_sides_are_alike(const fs_side_t *a, const fs_side_t *b, int64_t *bytes)
{
    return a->type == b->type && a->count == b->count && a->type && a->type->dense &&
           a->type->true_lower == 0 && !__builtin_mul_overflow(a->count, a->type->size, bytes);
}

/* All but the span. Field by field, since a compiler would clear the whole with a slow loop. */
FS_INLINE void fs_operation_init(fs_operation_t *operation, fs_record_kind_t kind, int rank,
                                 int64_t disp, farside_request_t **wanted)
{
    operation->action.kind = kind;
    operation->action.op = FARSIDE_OP_REPLACE;
    operation->action.element = FARSIDE_ELEMENT_BYTE;
    operation->action.origin = operation->action.result = fs_host_bytes(NULL);
    operation->rank = rank;
    operation->notifies = false;
    operation->disp = disp;
    operation->type = NULL;
    operation->wanted = wanted;
    operation->request = NULL;
}

static inline farside_status_t fs_no_request(const char *call)
{
    return fs_return(call, FS_NULL_ARGUMENT("pointer to the request"));
}

/* Fills in the target, then the sides that the operation's kind has, and issues it. */
farside_status_t fs_operation_run(farside_win_t *win, fs_operation_t *operation,
                                  const fs_side_t *origin, const fs_side_t *result,
                                  const fs_side_t *target);

/* Finds the device of a caller's buffer. */
farside_status_t fs_buffer_locate(farside_win_t *win, fs_buffer_t *buffer);

/* Neither is empty. */
static inline bool fs_ranges_intersect(fs_range_t a, fs_range_t b)
{
    return a.start - b.start < b.bytes || b.start - a.start < a.bytes;
}

/* Picks the route of an operation that is filled in. It is called without the mutex. */
farside_status_t fs_operation_issue(farside_win_t *win, fs_operation_t *operation);

/*
 * Where `bytes` at `disp` lie here, if the direct route is open to a call without the mutex; else
 * null. `ranks` is one of the window's counts for that.
 */
FS_INLINE char *fs_direct_address(const farside_win_t *win, unsigned ranks, int rank, int64_t disp,
                                  int64_t bytes, fs_link_t **found)
{
    if (FS_UNLIKELY((unsigned)rank >= ranks))
        return NULL;
    fs_link_t *link = *found = fs_link_at(win, rank);
    int64_t offset;
    if (FS_UNLIKELY(!link || !link->direct_bytes ||
                    __builtin_mul_overflow(disp, link->disp_unit, &offset) ||
                    (uint64_t)offset >= link->direct_bytes ||
                    (uint64_t)bytes - 1 >= link->direct_bytes - (uint64_t)offset))
        return NULL;
    char *address = link->direct_base + offset;
    if (!address)
        __builtin_unreachable();
    return address;
}

FS_INLINE void fs_traffic_count(farside_traffic_t *traffic, int64_t bytes)
{
    traffic->operations++;
    traffic->bytes += (uint64_t)bytes;
}

/* Makes the operation's request, if one is wanted, for a part that is about to be pending. */
static inline farside_status_t fs_operation_track(fs_link_t *link, fs_operation_t *operation)
{
    if (FS_LIKELY(!operation->wanted || operation->request))
        return FARSIDE_OK;
    return fs_request_create(link, &operation->request);
}

/* The routes. Each may wait, and leaves the notification to its caller. */
farside_status_t fs_direct_issue(fs_link_t *link, const fs_region_t *region,
                                 const fs_operation_t *operation);
farside_status_t fs_frames_issue(fs_link_t *link, fs_operation_t *operation);
farside_status_t fs_rdma_issue(fs_link_t *link, const fs_region_t *region,
                               fs_operation_t *operation);
farside_status_t fs_word_atomic_issue(fs_link_t *link, const fs_region_t *region,
                                      fs_operation_t *operation);

/* The direct route behind the gate. It needs no mutex. */
farside_status_t fs_direct_apply(fs_link_t *link, const fs_region_t *region,
                                 const fs_operation_t *operation);

/* UCX queues without limit, so we wait for it after this many unfinished operations. */
enum { FS_RDMA_IN_FLIGHT = 4096 };

/* The RDMA route for contiguous host memory, behind the gate. */
FS_INLINE farside_status_t fs_rdma_issue_bytes(fs_link_t *link, bool is_put, char *local,
                                               size_t bytes, fs_remote_t remote)
{
    bool busy = false;
    if (FS_UNLIKELY(link->peer->fault.status))
        return fs_link_lost(link);
    farside_status_t status = is_put ? fs_rdma_put(link->peer, local, bytes, remote, &busy)
                                     : fs_rdma_get(link->peer, local, bytes, remote, &busy);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return FS_FAIL(status, "on rank %d: %s", link->rank, farside_last_error());
    if (busy || is_put)
        fs_link_owe(link, busy ? FS_OWES_RDMA | FS_OWES_BUFFERS : FS_OWES_RDMA);
    link->rdma_in_flight += busy;
    return FARSIDE_OK;
}

/* Waits until a signal may be appended without anything piling up. */
farside_status_t fs_frames_await_room(fs_link_t *link);

#endif
