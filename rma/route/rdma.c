/* Straight from the caller's buffer, or through bounce buffers. */
#include "rma/route/rdma.h"
#include "rma/core/gpudirect.h"
#include "rma/link/flush.h"
#include "rma/link/pending.h"
#include "rma/link/wait.h"

enum {
    RUNS_IN_PIECE = 256,
    MOST_IN_FLIGHT = 4096 /* UCX queues without limit, so we wait for it */
};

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
    piece->link->rdma_in_flight += (size_t)runs->count;
    return true;
}

/* A card must be able to reach device memory, and what it writes must be visible without ado. */
bool fs_rdma_needs_bounce(const fs_link_t *link, const fs_buffer_t *local, bool is_put)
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
    const fs_buffer_t *local = piece.is_put ? &operation->action.origin : &operation->action.result;
    /* A packed put has let go of the caller's buffer at once. */
    bool holds_buffer = !(bounced && piece.is_put);
    farside_status_t status = bounced ? await_bounce(link) : FARSIDE_OK;
    if (status == FARSIDE_OK && holds_buffer)
        status = fs_operation_track(link, operation);
    if (status == FARSIDE_OK)
        status = fs_link_begin_transfer(link, operation->request, bounced, &piece.transfer);
    if (status != FARSIDE_OK)
        return status;
    piece.local = bounced ? piece.transfer->bounce : local->view.base + position;
    piece.kind = local->device && !bounced ? fs_device_kind(local->device) : FS_MEMORY_HOST;
    if (holds_buffer)
        link->local_ticket = link->transfers_begun;
    else
        status = fs_copy(fs_host_bytes(piece.local), 0, *local, position, bytes);
    if (status == FARSIDE_OK) {
        fs_type_walk(operation->type, position, bytes, move_runs, &piece);
        status = on_rank(link, fs_rdma_op_take_refusal(piece.transfer));
    }
    if (status == FARSIDE_OK && bounced && holds_buffer)
        fs_pending_expect(piece.transfer->arg, local, position, bytes);
    if (piece.is_put)
        fs_link_owe(link, FS_OWES_RDMA);
    fs_rdma_op_commit(piece.transfer);
    return status;
}

static int64_t piece_bytes(const fs_link_t *link, const fs_operation_t *operation, bool bounced)
{
    const farside_type_t *type = operation->type;
    if (bounced)
        return (int64_t)link->peer->net->bounce_bytes;
    int64_t run = type ? type->size / fs_max(1, type->runs) : INT64_MAX;
    return run < operation->span.bytes / RUNS_IN_PIECE ? fs_max(1, run) * RUNS_IN_PIECE
                                                       : operation->span.bytes;
}

static FS_NOINLINE farside_status_t issue_pieces(piece_t piece, fs_operation_t *operation,
                                                 const fs_buffer_t *local)
{
    fs_link_t *link = piece.link;
    bool bounced = fs_rdma_needs_bounce(link, local, piece.is_put);
    int64_t total = operation->span.bytes;
    int64_t step = piece_bytes(link, operation, bounced);
    farside_status_t status = FARSIDE_OK;
    for (int64_t position = 0; position < total && status == FARSIDE_OK; position += step) {
        if (link->rdma_in_flight >= MOST_IN_FLIGHT)
            fs_link_flush_rdma(link);
        step = fs_min(step, total - position);
        status = issue_piece(piece, operation, bounced, position, step);
    }
    return status;
}

FS_INLINE farside_status_t issue(fs_link_t *link, const fs_region_t *region,
                                 fs_operation_t *operation)
{
    bool is_put = operation->action.kind == FS_RECORD_PUT;
    const fs_buffer_t *local = is_put ? &operation->action.origin : &operation->action.result;
    fs_remote_t remote = fs_region_remote(region, operation->place.offset);
    if (operation->type || local->view.type || local->device || operation->wanted)
        return issue_pieces((piece_t){link, .is_put = is_put, .base = remote}, operation, local);
    if (FS_UNLIKELY(link->rdma_in_flight >= MOST_IN_FLIGHT))
        fs_link_flush_rdma(link);
    if (FS_UNLIKELY(link->peer->fault.status))
        return fs_link_lost(link);
    bool busy = false;
    size_t bytes = (size_t)operation->span.bytes;
    farside_status_t status = is_put
                                  ? fs_rdma_put(link->peer, local->view.base, bytes, remote, &busy)
                                  : fs_rdma_get(link->peer, local->view.base, bytes, remote, &busy);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return on_rank(link, status);
    if (busy || is_put)
        fs_link_owe(link, busy ? FS_OWES_RDMA | FS_OWES_BUFFERS : FS_OWES_RDMA);
    link->rdma_in_flight += busy;
    return FARSIDE_OK;
}

farside_status_t fs_rdma_issue(fs_link_t *link, const fs_region_t *region,
                               fs_operation_t *operation)
{
    farside_status_t status = issue(link, region, operation);
    if (FS_UNLIKELY(region->description.on_device & FS_DEVICE_ASK_TO_FLUSH) &&
        operation->action.kind == FS_RECORD_PUT)
        fs_link_owe(link, FS_OWES_DEVICE_FLUSH);
    return status;
}
