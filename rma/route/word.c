/* UCX's atomics, which serve all accumulates of a window that has promised single words. */
#include <inttypes.h>

#include "net/ucx/endpoint.h"
#include "rma/route/operation.h"
#include "rma/route/transfers.h"

/* A 4-byte word lies in the first half of each. */
typedef struct word {
    fs_word_op_t op;
    uint64_t operand;
    uint64_t replacement;
} word_t;

static farside_status_t check(const fs_link_t *link, const fs_operation_t *operation,
                              uint64_t address)
{
    farside_element_t element = operation->action.element;
    int64_t bytes = operation->span.bytes;
    bool integer = element == FARSIDE_ELEMENT_INT32 || element == FARSIDE_ELEMENT_UINT32 ||
                   element == FARSIDE_ELEMENT_INT64 || element == FARSIDE_ELEMENT_UINT64;
    if (integer && bytes == fs_element_bytes[element] && address % (uint64_t)bytes == 0)
        return FARSIDE_OK;
    return FS_FAIL(FARSIDE_ERR_UNSUPPORTED,
                   "the window promised single aligned 4- or 8-byte integers, but this is %" PRId64
                   " bytes of %s at offset %" PRId64 " on rank %d",
                   bytes, fs_element_name(element), operation->place.offset, link->rank);
}

static farside_status_t start(fs_link_t *link, word_t word, fs_remote_t remote, int64_t bytes,
                              const fs_buffer_t *result, farside_request_t *request)
{
    fs_transfers_t *transfers = fs_transfers_of(link, FS_ROUTE_WORD);
    fs_rdma_op_t *transfer;
    farside_status_t status = fs_transfer_begin(link, transfers, request, false, &transfer);
    if (status != FARSIDE_OK)
        return status;
    if (result) {
        fs_pending_expect(transfer->arg, result, 0, bytes);
        transfers->borrowing = transfers->begun;
    }
    transfer->operand = word.operand;
    transfer->fetched = word.replacement;
    transfers->in_flight++;
    fs_rdma_op_atomic(transfer, word.op, (size_t)bytes, remote);
    fs_rdma_op_commit(transfer);
    return FARSIDE_OK;
}

static farside_status_t run(fs_link_t *link, word_t word, fs_remote_t remote, int64_t bytes,
                            uint64_t *found)
{
    farside_request_t *request;
    farside_status_t status = fs_request_create(link, &request);
    if (status != FARSIDE_OK)
        return status;
    fs_buffer_t result = fs_host_bytes(found);
    fs_request_end_part(request, start(link, word, remote, bytes, &result, request));
    return fs_request_await(request, "an atomic");
}

/* For the operations that no card has. */
static farside_status_t run_by_swapping(fs_link_t *link, const fs_action_t *action,
                                        uint64_t operand, fs_remote_t remote, int64_t bytes)
{
    word_t word = {.op = FS_WORD_COMPARE_AND_SWAP};
    uint64_t found = 0;
    do {
        word.operand = word.replacement = found;
        fs_reduce_one[action->element][action->op](&word.replacement, &operand);
        farside_status_t status = run(link, word, remote, bytes, &found);
        if (status != FARSIDE_OK)
            return status;
    } while (found != word.operand);
    return action->kind == FS_RECORD_FETCH
               ? fs_copy(action->result, 0, fs_host_bytes(&found), 0, bytes)
               : FARSIDE_OK;
}

static bool translate(const fs_action_t *action, int64_t bytes, word_t *word)
{
    if (action->kind == FS_RECORD_COMPARE_AND_SWAP) {
        *word = (word_t){FS_WORD_COMPARE_AND_SWAP, .replacement = word->operand};
        memcpy(&word->operand, action->origin.view.base + bytes, (size_t)bytes);
        return true;
    }
    static const struct {
        farside_op_t op;
        fs_word_op_t native;
    } natives[] = {{FARSIDE_OP_SUM, FS_WORD_ADD},  {FARSIDE_OP_NO_OP, FS_WORD_ADD},
                   {FARSIDE_OP_BAND, FS_WORD_AND}, {FARSIDE_OP_BOR, FS_WORD_OR},
                   {FARSIDE_OP_BXOR, FS_WORD_XOR}, {FARSIDE_OP_REPLACE, FS_WORD_SWAP}};
    for (size_t i = 0; i < FS_COUNT_OF(natives); i++) {
        word->op = natives[i].native;
        if (natives[i].op == action->op)
            return true;
    }
    return false;
}

/* The fetching and, or and xor of UCX 1.13's shared-memory transports ignore their operand. */
static bool is_trusted(const fs_peer_t *peer, fs_word_op_t op)
{
    bool bitwise = op == FS_WORD_AND || op == FS_WORD_OR || op == FS_WORD_XOR;
    return !bitwise || peer->address->machine != peer->net->address->machine;
}

static bool is_idle(fs_link_t *link)
{
    return fs_list_empty(&fs_transfers_of(link, FS_ROUTE_WORD)->pendings);
}

/* Each one fetches, so its end says that the target has done it. */
static void flush(fs_link_t *link, fs_reach_t reach, bool waits)
{
    if (waits)
        fs_transfers_await(link, fs_transfers_of(link, FS_ROUTE_WORD), reach);
}

/* UCX orders nothing, so each waits for the one before. */
static void await_turn(fs_link_t *link)
{
    if (!(link->win->hints & FARSIDE_HINT_UNORDERED_ACCUMULATES) ||
        fs_transfers_of(link, FS_ROUTE_WORD)->in_flight >= FS_MOST_ATOMICS_IN_FLIGHT)
        flush(link, FS_REACH_REMOTE, true);
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    int64_t bytes = operation->span.bytes;
    fs_remote_t remote = {region->route_data[FS_ROUTE_WORD],
                          fs_region_address(region, operation->place.offset)};
    word_t word = {0};
    farside_status_t status = check(link, operation, remote.address);
    if (status == FARSIDE_OK && action->kind != FS_RECORD_ATOMIC_GET)
        status = fs_copy(fs_host_bytes(&word.operand), 0, action->origin, 0, bytes);
    bool fetches = fs_record_is_answered(action->kind);
    if (status == FARSIDE_OK && fetches)
        status = fs_operation_track(link, operation);
    if (status != FARSIDE_OK)
        return status;
    await_turn(link);
    link->win->stats.ucx_atomics++;
    if (!translate(action, bytes, &word) || !is_trusted(link->peer, word.op))
        return run_by_swapping(link, action, word.operand, remote, bytes);
    return start(link, word, remote, bytes, fetches ? &action->result : NULL, operation->request);
}

static farside_status_t prepare(fs_link_t *link, fs_region_t *region, unsigned *kinds)
{
    const void *packed = fs_region_packed_key(region);
    *kinds &= link->win->word_atomics ? FS_ATOMICS : 0;
    if (!*kinds || !packed || region->route_data[FS_ROUTE_WORD])
        return FARSIDE_OK;
    fs_key_t *key = NULL;
    farside_status_t status = fs_endpoint_open_atomic(link->peer);
    if (status == FARSIDE_OK)
        status = fs_key_unpack(link->peer->atomic_endpoint, packed, &key);
    region->route_data[FS_ROUTE_WORD] = key;
    return status;
}

const fs_route_t fs_route_word = {FARSIDE_ROUTE_RDMA, .prepare = prepare, .release = fs_release_key,
                                  .issue = issue,     .is_idle = is_idle, .flush = flush};
