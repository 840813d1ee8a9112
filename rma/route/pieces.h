/* What the routes through UCX's puts and gets share: cutting an operation into transfers. */
#ifndef FS_RMA_ROUTE_PIECES_H
#define FS_RMA_ROUTE_PIECES_H

#include "rma/link/transfers.h"
#include "rma/route/operation.h"

/* The state of each such route. */
typedef struct fs_rdma_state {
    fs_transfers_t transfers;
    bool unflushed; /* there are operations that only a flush of the endpoint completes */
    bool borrows;   /* some of those still use the caller's buffers */
    bool wrote;     /* there are puts that no flush has made visible */
    bool unseen;    /* puts to a device, which the target has to make visible to its neighbours */
    unsigned checked_reads; /* since the latest flush */
} fs_rdma_state_t;

FS_INLINE fs_rdma_state_t *fs_rdma_state(fs_link_t *link, fs_route_id_t route)
{
    fs_rdma_state_t *state = FS_ROUTE_STATE(link, route, fs_rdma_state_t);
    if (FS_UNLIKELY(!state->transfers.pendings.next))
        fs_list_init(&state->transfers.pendings);
    return state;
}

FS_INLINE void fs_rdma_limit_in_flight(fs_link_t *link, fs_route_id_t route)
{
    if (FS_UNLIKELY(fs_rdma_state(link, route)->transfers.in_flight >= FS_MOST_RDMA_IN_FLIGHT))
        fs_routes[route]->flush(link, FS_REACH_REMOTE, true);
}

/* Whether the card is the better way for it. */
bool fs_pieces_suit(fs_link_t *link, const fs_operation_t *operation);

/* Whether its own side has to pass through a bounce buffer. */
bool fs_needs_bounce(const fs_link_t *link, const fs_region_t *region, const fs_buffer_t *local,
                     bool is_put);

/* Issues it with the key of the RDMA route. It may decline. */
farside_status_t fs_pieces_issue(fs_link_t *link, fs_route_id_t route, const fs_region_t *region,
                                 fs_operation_t *operation);

/* Takes the outcome of issuing it, and declines it if UCX could not register a buffer. */
farside_status_t fs_decline_if_refused(fs_link_t *link, fs_operation_t *operation,
                                       farside_status_t status);

#endif
