/* UCX's atomics, which serve all accumulates of a window that has promised single words. */
#include <inttypes.h>

#include "rma/link/flush.h"
#include "rma/link/pending.h"
#include "rma/link/wait.h"
#include "rma/route/rdma.h"

enum { MOST_UNORDERED = 1024 };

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
    fs_rdma_op_t *transfer;
    farside_status_t status = fs_link_begin_transfer(link, request, false, &transfer);
    if (status != FARSIDE_OK)
        return status;
    if (result) {
        fs_pending_expect(transfer->arg, result, 0, bytes);
        link->local_ticket = link->transfers_begun;
    }
    transfer->operand = word.operand;
    transfer->fetched = word.replacement;
    link->rdma_in_flight++;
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

/* UCX orders nothing, so each waits for the one before. Fetching tells when that has happened. */
static void await_turn(fs_link_t *link)
{
    if (link->rdma_in_flight >= MOST_UNORDERED)
        fs_link_flush_rdma(link);
    if (link->win->hints & FARSIDE_HINT_UNORDERED_ACCUMULATES)
        return;
    fs_wait_t wait = fs_wait_on(link, "an atomic", &link->win->stats.rdma.wait_ns);
    while (!fs_list_empty(&link->transfers))
        fs_wait_step(&wait);
}

farside_status_t fs_word_atomic_issue(fs_link_t *link, const fs_region_t *region,
                                      fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    int64_t bytes = operation->span.bytes;
    fs_remote_t remote = {region->atomic_key,
                          region->description.address + (uint64_t)operation->place.offset};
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
