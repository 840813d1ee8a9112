/* The RDMA route: UCX's puts and gets, straight from the caller's buffer or through bounce buffers.
 */
#include "rma/route/rdma.h"

#include "net/ucx/endpoint.h"
#include "rma/core/gpudirect.h"
#include "rma/link/order.h"
#include "rma/link/region.h"
#include "rma/link/wait.h"
#include "rma/route/transfers.h"

typedef struct state {
    fs_transfers_t transfers;
    bool unflushed; /* there are operations that only a flush of the endpoint completes */
    bool borrows;   /* some of those still use the caller's buffers */
    bool unseen;    /* puts to a device, which the target has to make visible to its neighbours */
} state_t;

_Static_assert(sizeof(state_t) <= FS_ROUTE_STATE_BYTES, "a link has no room for it");

FS_INLINE state_t *state_of(fs_link_t *link)
{
    return (state_t *)fs_transfers_of(link, FS_ROUTE_RDMA);
}

static void flush_endpoint(fs_link_t *link, state_t *state)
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
        fs_rdma_op_flush(transfer);
        fs_rdma_op_commit(transfer);
    }
    state->unflushed = state->borrows = false;
}

static void flush(fs_link_t *link, fs_reach_t reach, bool waits)
{
    state_t *state = state_of(link);
    if (reach == FS_REACH_LOCAL ? state->borrows : state->unflushed)
        flush_endpoint(link, state);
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
    const state_t *state = state_of(link);
    return !state->unflushed && !state->unseen && fs_list_empty(&state->transfers.pendings);
}

void fs_rdma_ask_card(fs_link_t *link)
{
    flush_endpoint(link, state_of(link));
}

void fs_rdma_await_card(fs_link_t *link)
{
    fs_transfers_await(link, &state_of(link)->transfers, FS_REACH_REMOTE);
}

/* A stretch of the stream, whose local side is contiguous. */
typedef struct piece {
    fs_link_t *link;
    fs_rdma_op_t *transfer;
    bool is_put;
    char *local;
    fs_memory_kind_t kind;
    fs_remote_t base;
} piece_t;

static bool move_runs(void *arg, const fs_runs_t *runs)
{
    piece_t *piece = arg;
    for (int64_t i = 0; i < runs->count; i++, piece->local += runs->length) {
        fs_remote_t remote = piece->base;
        remote.address += (uint64_t)(runs->offset + i * runs->stride);
        if (piece->is_put)
            fs_rdma_op_put(piece->transfer, piece->local, piece->kind, (size_t)runs->length,
                           remote);
        else
            fs_rdma_op_get(piece->transfer, piece->local, piece->kind, (size_t)runs->length,
                           remote);
    }
    state_of(piece->link)->transfers.in_flight += (size_t)runs->count;
    return true;
}

/* A card must be able to reach device memory, and what it writes must be visible without ado. */
static bool needs_bounce(const fs_link_t *link, const fs_buffer_t *local, bool is_put)
{
    if (local->view.type || !local->device)
        return local->view.type != NULL;
    return !link->peer->hardware ||
           (!is_put && fs_device_visibility(local->device) != FS_VISIBILITY_ORDERED) ||
           !fs_gpudirect_of(link->win->context, local->device);
}

static farside_status_t on_rank(const fs_link_t *link, farside_status_t status)
{
    return status == FARSIDE_OK
               ? status
               : FS_FAIL(status, "on rank %d: %s", link->rank, farside_last_error());
}

static farside_status_t await_bounce(fs_link_t *link)
{
    fs_wait_t wait = fs_wait_on(link, "a bounce buffer", &link->win->stats.rdma.wait_ns);
    while (!fs_bounce_available(link->peer->net) && !link->broken.status)
        fs_wait_step(&wait);
    return fs_link_health(link);
}

static farside_status_t issue_piece(piece_t piece, fs_operation_t *operation, bool bounced,
                                    int64_t position, int64_t bytes)
{
    fs_link_t *link = piece.link;
    state_t *state = state_of(link);
    const fs_buffer_t *local = piece.is_put ? &operation->action.origin : &operation->action.result;
    /* A packed put has let go of the caller's buffer at once. */
    bool holds_buffer = !(bounced && piece.is_put);
    farside_status_t status = bounced ? await_bounce(link) : FARSIDE_OK;
    if (status == FARSIDE_OK && holds_buffer)
        status = fs_operation_track(link, operation);
    if (status == FARSIDE_OK)
        status = fs_transfer_begin(link, &state->transfers, operation->request, bounced,
                                   &piece.transfer);
    if (status != FARSIDE_OK)
        return status;
    piece.local = bounced ? piece.transfer->bounce : local->view.base + position;
    piece.kind = local->device && !bounced ? fs_device_kind(local->device) : FS_MEMORY_HOST;
    if (holds_buffer)
        state->transfers.borrowing = state->transfers.begun;
    else
        status = fs_copy(fs_host_bytes(piece.local), 0, *local, position, bytes);
    if (status == FARSIDE_OK) {
        fs_type_walk(operation->type, position, bytes, move_runs, &piece);
        status = on_rank(link, fs_rdma_op_take_refusal(piece.transfer));
    }
    if (status == FARSIDE_OK && bounced && holds_buffer)
        fs_pending_expect(piece.transfer->arg, local, position, bytes);
    state->unflushed |= piece.is_put;
    fs_rdma_op_commit(piece.transfer);
    return status;
}

static int64_t piece_bytes(const fs_link_t *link, const fs_operation_t *operation, bool bounced)
{
    const farside_type_t *type = operation->type;
    if (bounced)
        return (int64_t)link->peer->net->bounce_bytes;
    int64_t run = type ? type->size / fs_max(1, type->runs) : INT64_MAX;
    return run < operation->span.bytes / FS_RUNS_PER_TRANSFER
               ? fs_max(1, run) * FS_RUNS_PER_TRANSFER
               : operation->span.bytes;
}

FS_INLINE void limit_in_flight(fs_link_t *link)
{
    if (FS_UNLIKELY(state_of(link)->transfers.in_flight >= FS_MOST_RDMA_IN_FLIGHT))
        flush(link, FS_REACH_REMOTE, true);
}

static FS_NOINLINE farside_status_t issue_pieces(piece_t piece, fs_operation_t *operation,
                                                 const fs_buffer_t *local)
{
    fs_link_t *link = piece.link;
    bool bounced = needs_bounce(link, local, piece.is_put);
    int64_t total = operation->span.bytes;
    int64_t step = piece_bytes(link, operation, bounced);
    farside_status_t status = FARSIDE_OK;
    for (int64_t position = 0; position < total && status == FARSIDE_OK; position += step) {
        limit_in_flight(link);
        step = fs_min(step, total - position);
        status = issue_piece(piece, operation, bounced, position, step);
    }
    return status;
}

/* Contiguous host memory, which needs no transfer of its own. */
FS_INLINE farside_status_t issue_plain(fs_link_t *link, bool is_put, char *local, size_t bytes,
                                       fs_remote_t remote)
{
    limit_in_flight(link);
    if (FS_UNLIKELY(link->peer->fault.status))
        return fs_link_lost(link);
    bool busy = false;
    farside_status_t status = is_put ? fs_rdma_put(link->peer, local, bytes, remote, &busy)
                                     : fs_rdma_get(link->peer, local, bytes, remote, &busy);
    if (FS_UNLIKELY(status != FARSIDE_OK) || !(busy || is_put))
        return on_rank(link, status);
    state_t *state = state_of(link);
    state->unflushed = true;
    state->borrows |= busy;
    state->transfers.in_flight += busy;
    fs_link_mark_dirty(link);
    return FARSIDE_OK;
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    bool is_put = operation->action.kind == FS_RECORD_PUT;
    const fs_buffer_t *local = is_put ? &operation->action.origin : &operation->action.result;
    fs_remote_t remote = {region->route_data[FS_ROUTE_RDMA],
                          fs_region_address(region, operation->place.offset)};
    size_t bytes = (size_t)operation->span.bytes;
    farside_status_t status =
        operation->type || local->view.type || local->device || operation->wanted
            ? issue_pieces((piece_t){link, .is_put = is_put, .base = remote}, operation, local)
            : issue_plain(link, is_put, local->view.base, bytes, remote);
    if (FS_UNLIKELY(region->description.on_device & FS_DEVICE_ASK_TO_FLUSH) && is_put)
        state_of(link)->unseen = true;
    if (FS_LIKELY(status != FARSIDE_ERR_NETWORK && status != FARSIDE_ERR_NO_MEMORY))
        return status;
    /*
     * UCX could not register a buffer. A put or a get can be done twice, so all of it goes again.
     * UCX logs each refusal, so the window's later operations of this size stay away.
     */
    link->win->refused_bytes = bytes;
    link->win->slow_reasons |= FS_SLOW_UNREGISTERED;
    operation->declined = true;
    return FARSIDE_OK;
}

static bool suits(fs_link_t *link, const fs_region_t *region, const fs_operation_t *operation)
{
    (void)region;
    /* Frames save a round trip: a notification travels with its data, and records keep order. */
    if (operation->span.bytes <= FS_SMALLEST_FRAME &&
        (operation->notifies || fs_link_is_in_frames(link)))
        return false;
    if ((uint64_t)operation->span.bytes > link->win->refused_bytes - 1)
        return false;
    const farside_type_t *type = operation->type;
    return !type || type->size / fs_max(1, type->runs) >= link->win->context->settings.rdma_run;
}

bool fs_rdma_puts_in_place(fs_link_t *link, const fs_region_t *region,
                           const fs_operation_t *operation)
{
    return region->route_data[FS_ROUTE_RDMA] && suits(link, region, operation) &&
           !needs_bounce(link, &operation->action.origin, true);
}

static farside_status_t prepare(fs_link_t *link, fs_region_t *region, unsigned *kinds)
{
    fs_peer_t *peer = link->peer;
    const void *packed = fs_region_packed_key(region);
    bool wanted = (*kinds & FS_TRANSFERS) && packed && fs_link_allows(link, FARSIDE_ROUTE_RDMA) &&
                  !(peer->shm_allowed && fs_link_allows(link, FARSIDE_ROUTE_FRAMES));
    farside_status_t status = wanted ? fs_endpoint_open(peer) : FARSIDE_OK;
    fs_key_t *key = region->route_data[FS_ROUTE_RDMA];
    if (wanted && status == FARSIDE_OK && !key && fs_link_takes_rdma(link) &&
        (peer->hardware || !region->description.on_device))
        status = fs_key_unpack(peer->endpoint, packed, &key);
    region->route_data[FS_ROUTE_RDMA] = key;
    *kinds = key ? FS_TRANSFERS : 0;
    return status;
}

const fs_route_t fs_route_rdma = {FARSIDE_ROUTE_RDMA, .prepare = prepare, .release = fs_release_key,
                                  .suits = suits,     .issue = issue,     .is_idle = is_idle,
                                  .flush = flush};
