/* The RDMA route: UCX's puts and gets, straight from the caller's buffer or through bounce buffers.
 */
#include "rma/route/rdma.h"

#include "net/ucx/endpoint.h"
#include "rma/link/card.h"
#include "rma/link/region.h"
#include "rma/link/wait.h"
#include "rma/route/pieces.h"

static void flush_endpoint(fs_link_t *link, fs_rdma_state_t *state, bool makes_visible)
{
    fs_rdma_op_t *transfer;
    farside_status_t status = fs_transfer_begin(link, &state->transfers, NULL, false, &transfer);
    if (status != FARSIDE_OK) {
        /* Nothing else can tell when UCX is done with the caller's buffers. */
        fs_peer_mark_failed(link->peer, status);
        fs_fault_keep(&link->origin.fault, status);
    } else {
        if (state->borrows)
            state->transfers.borrowing = state->transfers.begun;
        if (makes_visible && state->wrote)
            fs_card_confirm(link, transfer);
        else
            fs_rdma_op_flush(transfer);
        fs_rdma_op_commit(transfer);
    }
    state->wrote &= !makes_visible && link->win->several_cards;
    state->unflushed = state->wrote;
    state->borrows = false;
}

static void flush(fs_link_t *link, fs_reach_t reach, bool waits)
{
    fs_rdma_state_t *state = fs_rdma_state(link, FS_ROUTE_RDMA);
    if (reach == FS_REACH_LOCAL ? state->borrows : state->unflushed)
        flush_endpoint(link, state, reach != FS_REACH_LOCAL);
    if (!waits)
        return;
    fs_transfers_await(link, &state->transfers, reach);
    if (FS_LIKELY(!state->unseen) || reach == FS_REACH_LOCAL)
        return;
    state->unseen = state->unflushed || !fs_list_empty(&state->transfers.pendings);
    fs_link_send_flush(link, true);
    fs_link_await_executed(link, link->origin.sent);
}

static bool is_idle(fs_link_t *link)
{
    const fs_rdma_state_t *state = fs_rdma_state(link, FS_ROUTE_RDMA);
    return !state->unflushed && !state->unseen && fs_list_empty(&state->transfers.pendings);
}

/* Contiguous host memory, which needs no transfer of its own. */
FS_INLINE farside_status_t issue_plain(fs_link_t *link, bool is_put, char *local, size_t bytes,
                                       fs_remote_t remote)
{
    fs_rdma_limit_in_flight(link, FS_ROUTE_RDMA);
    if (FS_UNLIKELY(link->peer->fault.status))
        return fs_link_lost(link);
    bool busy = false;
    farside_status_t status = is_put ? fs_rdma_put(link->peer, local, bytes, remote, &busy)
                                     : fs_rdma_get(link->peer, local, bytes, remote, &busy);
    if (FS_UNLIKELY(status != FARSIDE_OK) || !(busy || is_put))
        return fs_transfer_error(link, status);
    fs_rdma_state_t *state = fs_rdma_state(link, FS_ROUTE_RDMA);
    state->unflushed = true;
    state->wrote |= is_put;
    state->borrows |= busy;
    state->transfers.in_flight += busy;
    fs_link_mark_dirty(link);
    return FARSIDE_OK;
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    bool is_put = operation->action.kind == FS_RECORD_PUT;
    const fs_buffer_t *local = is_put ? &operation->action.origin : &operation->action.result;
    farside_status_t status;
    if (operation->type || local->view.type || local->device || operation->wanted) {
        status = fs_pieces_issue(link, FS_ROUTE_RDMA, region, operation);
    } else {
        fs_remote_t remote = {region->route_data[FS_ROUTE_RDMA],
                              fs_region_address(region, operation->place.offset)};
        status = issue_plain(link, is_put, local->view.base, (size_t)operation->span.bytes, remote);
        if (FS_UNLIKELY(status != FARSIDE_OK))
            status = fs_decline_if_refused(link, operation, status);
    }
    /* Only the target can drain all its cards, before a neighbour or another card reads there. */
    unsigned on_device = region->description.on_device;
    if (FS_UNLIKELY(on_device) && is_put &&
        (on_device & FS_DEVICE_ASK_TO_FLUSH || link->win->several_cards))
        fs_rdma_state(link, FS_ROUTE_RDMA)->unseen = true;
    return status;
}

static bool suits(fs_link_t *link, const fs_region_t *region, const fs_operation_t *operation)
{
    (void)region;
    return fs_pieces_suit(link, operation);
}

bool fs_rdma_puts_in_place(fs_link_t *link, const fs_region_t *region,
                           const fs_operation_t *operation)
{
    return region->route_data[FS_ROUTE_RDMA] && fs_pieces_suit(link, operation) &&
           !fs_needs_bounce(link, region, &operation->action.origin, true);
}

static farside_status_t prepare(fs_link_t *link, fs_region_t *region, unsigned *kinds)
{
    fs_peer_t *peer = link->peer;
    const void *packed = fs_region_packed_key(region);
    bool wanted = (*kinds & FS_TRANSFERS) && packed && fs_link_may_take_rdma(link);
    farside_status_t status = wanted ? fs_endpoint_open(peer) : FARSIDE_OK;
    if (wanted && status == FARSIDE_OK)
        status = fs_card_open(link);
    fs_key_t *key = region->route_data[FS_ROUTE_RDMA];
    if (wanted && status == FARSIDE_OK && !key && fs_link_takes_rdma(link) &&
        (peer->hardware || !region->description.on_device))
        status = fs_key_unpack(peer->endpoint, packed, &key);
    region->route_data[FS_ROUTE_RDMA] = key;
    *kinds = key ? FS_TRANSFERS : 0;
    return status;
}

static void release(void *key)
{
    fs_key_destroy(key);
}

const fs_route_t fs_route_rdma = {FARSIDE_ROUTE_RDMA, .prepare = prepare, .release = release,
                                  .suits = suits,     .issue = issue,     .is_idle = is_idle,
                                  .flush = flush};
