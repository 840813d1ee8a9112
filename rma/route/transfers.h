/* What the routes through UCX share: transfers in flight, which end in any order. */
#ifndef FS_RMA_ROUTE_TRANSFERS_H
#define FS_RMA_ROUTE_TRANSFERS_H

#include "net/ucx/rdma.h"
#include "rma/link/pending.h"

typedef struct fs_transfers {
    fs_list_t pendings; /* by number */
    uint64_t begun;     /* the latest number */
    uint64_t borrowing; /* that of the latest which uses a buffer of the caller's */
    size_t in_flight;   /* at most so many of UCX's operations */
} fs_transfers_t;

/* The route's state starts with them. */
FS_INLINE fs_transfers_t *fs_transfers_of(fs_link_t *link, fs_route_id_t route)
{
    fs_transfers_t *transfers = FS_ROUTE_STATE(link, route, fs_transfers_t);
    if (FS_UNLIKELY(!transfers->pendings.next))
        fs_list_init(&transfers->pendings);
    return transfers;
}

/* Its pending is its `arg`. The caller commits it before any wait. */
farside_status_t fs_transfer_begin(fs_link_t *link, fs_transfers_t *transfers,
                                   farside_request_t *request, bool with_bounce,
                                   fs_rdma_op_t **begun);

/* Waits for those that have begun: for all, or for a local flush those that use the caller's
 * buffers. */
void fs_transfers_await(fs_link_t *link, fs_transfers_t *transfers, fs_reach_t reach);

/* A route's `release`, for route_data that is a key. */
void fs_release_key(void *key);

#endif
