#include "rma/route/pieces.h"

#include "rma/core/gpudirect.h"
#include "rma/link/order.h"
#include "rma/link/wait.h"

/* A stretch of the stream, whose local side is contiguous. */
typedef struct piece {
    fs_link_t *link;
    fs_route_id_t route;
    fs_remote_t base;
    bool is_put;
    bool bounced;
    bool with_gaps; /* it is read as one run, from `lower` to `upper`, and picked from afterwards */
    int64_t lower;
    int64_t upper;
    fs_rdma_op_t *transfer;
    char *local;
    fs_memory_kind_t kind;
} piece_t;

static bool has_long_runs(const fs_link_t *link, const farside_type_t *type)
{
    return !type || type->size / fs_max(1, type->runs) >= link->win->context->settings.rdma_run;
}

static bool has_few_gaps(const fs_operation_t *operation)
{
    uint64_t span = fs_operation_range(operation).bytes, data = (uint64_t)operation->span.bytes;
    return span <= data + FS_NEGLIGIBLE_GAPS || span / FS_MOST_SPAN_PER_BYTE <= data;
}

bool fs_pieces_suit(fs_link_t *link, const fs_operation_t *operation)
{
    /* Frames save a round trip: a notification travels with its data, and records keep order. */
    if (operation->span.bytes <= FS_SMALLEST_FRAME &&
        (operation->notifies || fs_link_is_in_frames(link)))
        return false;
    if ((uint64_t)operation->span.bytes > link->win->refused_bytes - 1)
        return false;
    /* A put must never write its gaps. */
    return has_long_runs(link, operation->type) ||
           (operation->action.kind != FS_RECORD_PUT && link->peer->hardware &&
            has_few_gaps(operation));
}

/*
 * A card must be able to reach device memory, and what it writes must be visible without ado. For
 * such memory UCX may take another card than the one that the flush of host memory reads through.
 */
bool fs_needs_bounce(const fs_link_t *link, const fs_region_t *region, const fs_buffer_t *local,
                     bool is_put)
{
    if (local->view.type || !local->device)
        return local->view.type != NULL;
    bool is_seen = is_put ? region->description.on_device || !link->win->several_cards
                          : fs_device_visibility(local->device).is_ordered;
    return !link->peer->hardware || !is_seen || !fs_gpudirect_of(link->win->context, local->device);
}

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
    fs_rdma_state(piece->link, piece->route)->transfers.in_flight += (size_t)runs->count;
    return true;
}

static bool widen(void *arg, const fs_runs_t *runs)
{
    piece_t *piece = arg;
    int64_t last = runs->offset + (runs->count - 1) * runs->stride;
    piece->lower = fs_min(piece->lower, fs_min(runs->offset, last));
    piece->upper = fs_max(piece->upper, fs_max(runs->offset, last) + runs->length);
    return piece->upper - piece->lower <= (int64_t)piece->link->peer->net->bounce_bytes;
}

/* Sets its bounds. False if it does not fit a bounce buffer, as the type goes back and forth. */
static bool find_bounds(piece_t *piece, const fs_operation_t *operation, int64_t bytes)
{
    bool is_all = bytes == operation->span.bytes;
    piece->lower = is_all ? operation->span.lower : INT64_MAX;
    piece->upper = is_all ? operation->span.upper : INT64_MIN;
    if (is_all)
        return fs_operation_range(operation).bytes <= piece->link->peer->net->bounce_bytes;
    return fs_type_walk(operation->type, operation->done, bytes, widen, piece);
}

static void move(piece_t *piece, const fs_operation_t *operation, int64_t bytes)
{
    fs_pending_t *pending = piece->transfer->arg;
    pending->span = fs_operation_range(operation);
    if (!piece->with_gaps) {
        fs_type_walk(operation->type, operation->done, bytes, move_runs, piece);
        return;
    }
    pending->landing = (fs_view_t){fs_offset(piece->local, -piece->lower), operation->type};
    fs_type_retain(operation->type);
    move_runs(piece, &(fs_runs_t){piece->lower, piece->upper - piece->lower, 1, 0});
}

static farside_status_t await_bounce(fs_link_t *link)
{
    fs_wait_t wait = fs_wait_on(link, "a bounce buffer", &link->win->stats.rdma.wait_ns);
    while (!fs_bounce_available(link->peer->net) && !link->broken.status)
        fs_wait_step(&wait);
    return fs_link_health(link);
}

static farside_status_t issue_piece(piece_t piece, fs_operation_t *operation, int64_t bytes)
{
    fs_link_t *link = piece.link;
    fs_rdma_state_t *state = fs_rdma_state(link, piece.route);
    const fs_buffer_t *local = piece.is_put ? &operation->action.origin : &operation->action.result;
    /* A packed put has let go of the caller's buffer at once. */
    bool holds_buffer = !(piece.bounced && piece.is_put);
    farside_status_t status = piece.bounced ? await_bounce(link) : FARSIDE_OK;
    if (status == FARSIDE_OK && holds_buffer)
        status = fs_operation_track(link, operation);
    if (status == FARSIDE_OK)
        status = fs_transfer_begin(link, &state->transfers, operation->request, piece.bounced,
                                   &piece.transfer);
    if (status != FARSIDE_OK)
        return status;
    piece.local = piece.bounced ? piece.transfer->bounce : local->view.base + operation->done;
    piece.kind = local->device && !piece.bounced ? fs_device_kind(local->device) : FS_MEMORY_HOST;
    if (holds_buffer)
        state->transfers.borrowing = state->transfers.begun;
    else
        status = fs_copy(fs_host_bytes(piece.local), 0, *local, operation->done, bytes);
    if (status == FARSIDE_OK) {
        move(&piece, operation, bytes);
        status = fs_transfer_error(link, fs_rdma_op_take_refusal(piece.transfer));
    }
    if (status == FARSIDE_OK && piece.bounced && holds_buffer)
        fs_pending_expect(piece.transfer->arg, local, operation->done, bytes);
    state->unflushed |= piece.is_put;
    state->wrote |= piece.is_put;
    fs_rdma_op_commit(piece.transfer);
    return status;
}

/* Whole cache lines, so that no element of an atomic read is split. */
static int64_t piece_bytes(const piece_t *piece, const fs_operation_t *operation)
{
    const farside_type_t *type = operation->type;
    size_t bounce = piece->link->peer->net->bounce_bytes;
    if (piece->with_gaps)
        return fs_operation_range(operation).bytes <= bounce
                   ? operation->span.bytes
                   : (int64_t)bounce / FS_MOST_SPAN_PER_BYTE / 2;
    if (piece->bounced)
        return (int64_t)bounce;
    int64_t run = type ? type->size / fs_max(1, type->runs) : INT64_MAX;
    return run < operation->span.bytes / FS_RUNS_PER_TRANSFER
               ? fs_max(1, run) * FS_RUNS_PER_TRANSFER
               : operation->span.bytes;
}

farside_status_t fs_pieces_issue(fs_link_t *link, fs_route_id_t route, const fs_region_t *region,
                                 fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    piece_t piece = {
        link,
        route,
        {region->route_data[FS_ROUTE_RDMA], fs_region_address(region, operation->place.offset)},
        .is_put = action->kind == FS_RECORD_PUT,
        .with_gaps = !has_long_runs(link, operation->type)};
    piece.bounced = piece.with_gaps ||
                    fs_needs_bounce(link, region, piece.is_put ? &action->origin : &action->result,
                                    piece.is_put);
    int64_t step = piece_bytes(&piece, operation);
    farside_status_t status = FARSIDE_OK;
    for (; operation->done < operation->span.bytes && status == FARSIDE_OK;
         operation->done += step) {
        fs_rdma_limit_in_flight(link, route);
        step = fs_min(step, operation->span.bytes - operation->done);
        operation->declined = piece.with_gaps && !find_bounds(&piece, operation, step);
        if (operation->declined)
            break;
        status = issue_piece(piece, operation, step);
    }
    return fs_decline_if_refused(link, operation, status);
}

/*
 * A put or a get can be done twice, so all of it goes again. UCX logs each refusal, so the window's
 * later operations of this size stay away.
 */
farside_status_t fs_decline_if_refused(fs_link_t *link, fs_operation_t *operation,
                                       farside_status_t status)
{
    if (FS_LIKELY(status != FARSIDE_ERR_NETWORK && status != FARSIDE_ERR_NO_MEMORY))
        return status;
    link->win->refused_bytes = (uint64_t)operation->span.bytes;
    link->win->slow_reasons |= FS_SLOW_UNREGISTERED;
    operation->declined = true;
    operation->done = 0;
    return FARSIDE_OK;
}
