#include "rma/link/transfers.h"

#include "rma/core/action.h"
#include "rma/link/wait.h"

farside_status_t fs_transfer_error(const fs_link_t *link, farside_status_t status)
{
    if (status == FARSIDE_ERR_PEER_FAILED)
        return FS_FAIL(status, "rank %d has failed: %s", link->rank, farside_last_error());
    return status == FARSIDE_OK
               ? status
               : FS_FAIL(status, "on rank %d: %s", link->rank, farside_last_error());
}

static void on_end(fs_rdma_op_t *transfer, farside_status_t status)
{
    fs_pending_t *pending = transfer->arg;
    if (status != FARSIDE_OK)
        status = fs_transfer_error(pending->link, status);
    else if (pending->landing.type)
        status = fs_copy(pending->result, pending->position, (fs_buffer_t){pending->landing, NULL},
                         pending->position, pending->bytes);
    else if (pending->bytes > 0)
        status = fs_pending_fill(pending, transfer->bounce, pending->bytes);
    if (pending->landing.type)
        fs_type_release(pending->landing.type);
    fs_pending_finish(pending, status);
}

farside_status_t fs_transfer_begin(fs_link_t *link, fs_transfers_t *transfers,
                                   farside_request_t *request, bool with_bounce,
                                   fs_rdma_op_t **begun)
{
    if (link->peer->fault.status != FARSIDE_OK)
        return fs_link_lost(link);
    farside_status_t status = fs_rdma_op_begin(link->peer, with_bounce, begun);
    if (status != FARSIDE_OK)
        return status;
    fs_pending_t *pending;
    status = fs_pending_create(link, request, &pending);
    if (status != FARSIDE_OK) {
        fs_rdma_op_free(*begun);
        return status;
    }
    (*begun)->done = on_end;
    (*begun)->arg = pending;
    pending->landing.type = NULL;
    pending->number = ++transfers->begun;
    fs_list_append(&transfers->pendings, &pending->node);
    fs_link_mark_dirty(link);
    return FARSIDE_OK;
}

void fs_transfers_await(fs_link_t *link, fs_transfers_t *transfers, fs_reach_t reach)
{
    uint64_t last = reach == FS_REACH_LOCAL ? transfers->borrowing : transfers->begun;
    if (last == transfers->begun)
        transfers->in_flight = 0;
    fs_wait_t wait = fs_wait_on(link, "the end of RDMA operations", &link->win->stats.rdma.wait_ns);
    while (!fs_list_empty(&transfers->pendings) &&
           FS_CONTAINER_OF(transfers->pendings.next, fs_pending_t, node)->number <= last)
        fs_wait_step(&wait);
}
