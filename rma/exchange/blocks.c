/* Checking the blocks that the caller describes, and finding out what memory they are in. */
#include "rma/exchange/plan.h"

#include <inttypes.h>
#include <stdlib.h>

/* The memories that a set of addresses lies in. */
typedef struct placement {
    bool seen;
    bool mixed;
    fs_device_t *device;
} placement_t;

/* The addresses of a contiguous block. */
typedef struct stretch {
    uintptr_t begin;
    uintptr_t end;
    int peer;
    bool written;
} stretch_t;

static const char *side_name(bool written)
{
    return written ? "receive" : "send";
}

static farside_status_t make_block(const farside_exchange_block_t *given, farside_type_t **block)
{
    if (given->count < 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "its count is %" PRId64, given->count);
    if (given->count > 0 && !given->type)
        return FS_FAIL(FARSIDE_ERR_ARG, "it has a count of %" PRId64 " and no type", given->count);
    if (given->count == 0 || given->type->size == 0)
        return FARSIDE_OK;
    return farside_type_indexed_block(1, given->count, &given->offset_bytes, given->type, block);
}

static farside_status_t take_block(const void *buffer, const farside_exchange_block_t *given,
                                   bool written, int peer, farside_type_t **block)
{
    farside_status_t status = make_block(given, block);
    /* A null buffer goes with absolute addresses, and none of those is in the first page. */
    if (status == FARSIDE_OK && *block && !buffer && (*block)->true_lower < 4096)
        status = FS_FAIL(FARSIDE_ERR_ARG, "the buffer is null");
    if (status != FARSIDE_OK)
        fs_set_error("the %s block for rank %d: %s", side_name(written), peer,
                     farside_last_error());
    return status;
}

static farside_status_t measure_receives(farside_exchange_t *plan)
{
    int64_t lower = INT64_MAX, upper = INT64_MIN, bytes;
    for (int peer = 0; peer < plan->size; peer++) {
        const farside_type_t *block = plan->peers[peer].receive;
        if (block) {
            lower = fs_min(lower, block->true_lower);
            upper = fs_max(upper, block->true_upper);
        }
    }
    if (lower > upper)
        return FARSIDE_OK;
    if (lower == INT64_MIN || __builtin_sub_overflow(upper, lower, &bytes))
        return FS_FAIL(FARSIDE_ERR_OVERFLOW,
                       "the receive blocks reach from offset %" PRId64 " to %" PRId64, lower,
                       upper);
    plan->receive_lower = lower;
    plan->receive_upper = upper;
    return FARSIDE_OK;
}

static int by_address(const void *left, const void *right)
{
    const stretch_t *a = left, *b = right;
    return (a->begin > b->begin) - (a->begin < b->begin);
}

static stretch_t *add_stretch(stretch_t *next, const void *buffer, const farside_type_t *block,
                              int peer, bool written)
{
    if (!block)
        return next;
    /* Of a block with gaps, only the lowest byte is known without walking it. */
    uintptr_t begin = (uintptr_t)fs_offset(buffer, block->true_lower);
    *next = (stretch_t){begin, begin + (block->one_run ? block->size : 1), peer, written};
    return next + 1;
}

static farside_status_t find_overlap(const stretch_t *sorted, const stretch_t *end)
{
    const stretch_t *furthest = NULL, *furthest_written = NULL;
    for (const stretch_t *next = sorted; next < end; next++) {
        const stretch_t *rival = next->written ? furthest : furthest_written;
        if (rival && rival->end > next->begin)
            return FS_FAIL(
                FARSIDE_ERR_ARG, "the %s block for rank %d overlaps the %s block for rank %d",
                side_name(next->written), next->peer, side_name(rival->written), rival->peer);
        if (!furthest || next->end > furthest->end)
            furthest = next;
        if (next->written)
            furthest_written = next;
    }
    return FARSIDE_OK;
}

/* Catches the usual mistakes: a forgotten offset, and one buffer given as both. */
static farside_status_t check_overlaps(const farside_exchange_t *plan)
{
    stretch_t *stretches = calloc((unsigned)plan->size, 2 * sizeof(*stretches)), *end = stretches;
    if (!stretches)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to check %d blocks", plan->size);
    for (int peer = 0; peer < plan->size; peer++) {
        end = add_stretch(end, plan->send, plan->peers[peer].send, peer, false);
        end = add_stretch(end, plan->receive, plan->peers[peer].receive, peer, true);
    }
    qsort(stretches, end - stretches, sizeof(*stretches), by_address);
    farside_status_t status = find_overlap(stretches, end);
    free(stretches);
    return status;
}

static farside_status_t place(fs_gpu_t *gpu, const void *address, placement_t *placement)
{
    fs_device_t *device;
    farside_status_t status = fs_gpu_locate(gpu, address, &device);
    if (status != FARSIDE_OK)
        return status;
    placement->mixed |= placement->seen && placement->device != device;
    placement->seen = true;
    placement->device = device;
    return FARSIDE_OK;
}

static farside_status_t locate_blocks(farside_exchange_t *plan)
{
    fs_gpu_t *gpu = plan->context->gpu;
    placement_t placement = {0};
    farside_status_t status = FARSIDE_OK;
    for (int peer = 0; peer < plan->size && status == FARSIDE_OK; peer++)
        if (plan->peers[peer].receive)
            status = place(gpu, fs_offset(plan->receive, plan->peers[peer].receive->true_lower),
                           &placement);
    if (placement.mixed)
        return FS_FAIL(FARSIDE_ERR_ARG, "the receive blocks are not all in the same memory");
    for (int peer = 0; peer < plan->size && status == FARSIDE_OK; peer++)
        if (plan->peers[peer].send)
            status =
                place(gpu, fs_offset(plan->send, plan->peers[peer].send->true_lower), &placement);

    /* A rank with nothing to exchange can still show its device, by either buffer. */
    const void *buffer = plan->receive ? plan->receive : plan->send;
    if (status == FARSIDE_OK && !placement.seen && buffer)
        status = place(gpu, buffer, &placement);
    plan->device = placement.mixed ? NULL : placement.device;
    plan->on_host = !placement.mixed && !placement.device;
    return status;
}

farside_status_t fs_exchange_take_blocks(farside_exchange_t *plan,
                                         const farside_exchange_block_t *send_blocks,
                                         const farside_exchange_block_t *receive_blocks)
{
    if (!send_blocks || !receive_blocks)
        return FS_FAIL(FARSIDE_ERR_ARG, "%s_blocks is null", side_name(send_blocks != NULL));
    farside_status_t status = FARSIDE_OK;
    for (int rank = 0; rank < plan->size && status == FARSIDE_OK; rank++) {
        fs_exchange_peer_t *peer = &plan->peers[rank];
        status = take_block(plan->send, &send_blocks[rank], false, rank, &peer->send);
        if (status == FARSIDE_OK)
            status = take_block(plan->receive, &receive_blocks[rank], true, rank, &peer->receive);
    }
    if (status == FARSIDE_OK)
        status = measure_receives(plan);
    if (status == FARSIDE_OK)
        status = check_overlaps(plan);
    return status == FARSIDE_OK ? locate_blocks(plan) : status;
}

farside_status_t farside_is_on_device(farside_context_t *context, const void *address,
                                      bool *on_device)
{
    if (!context || !on_device)
        return fs_return(__func__, FS_NULL_ARGUMENT(context ? "pointer to the result" : "context"));
    fs_device_t *device;
    farside_status_t status = fs_gpu_locate(context->gpu, address, &device);
    *on_device = device != NULL;
    return fs_return(__func__, status);
}

static farside_status_t copy(fs_gpu_t *gpu, void *to, const void *from, const farside_type_t *block)
{
    fs_buffer_t target = {.view = {to, block}}, source = {.view = {(char *)from, block}};
    farside_status_t status = fs_gpu_locate(gpu, fs_offset(to, block->true_lower), &target.device);
    if (status == FARSIDE_OK)
        status = fs_gpu_locate(gpu, fs_offset(from, block->true_lower), &source.device);
    return status == FARSIDE_OK ? fs_buffer_copy(&target, 0, &source, 0, block->size) : status;
}

farside_status_t farside_exchange_copy_block(farside_context_t *context, void *to, const void *from,
                                             const farside_exchange_block_t *block)
{
    if (!context || !block)
        return fs_return(__func__, FS_NULL_ARGUMENT(context ? "block" : "context"));
    farside_type_t *placed = NULL;
    farside_status_t status = make_block(block, &placed);
    if (status == FARSIDE_OK && placed)
        status = copy(context->gpu, to, from, placed);
    farside_type_free(placed);
    return fs_return(__func__, status);
}
