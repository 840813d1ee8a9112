/*
 * The back end of a plan that goes through NCCL or RCCL. They move contiguous bytes only, so blocks
 * with gaps are packed and unpacked on the device, around one group of sends and receives.
 */
#include "rma/exchange/plan.h"

#include <stdlib.h>

/* Copies are fastest between addresses that are aligned like the device's own allocations. */
enum { STAGING_ALIGNMENT = 256 };

typedef struct courier {
    fs_communicator_t *communicator;
    void *staging;
    fs_round_t round;
    fs_message_t messages[];
} courier_t;

static fs_buffer_t block_of(const farside_exchange_t *plan, int peer, bool incoming)
{
    fs_view_t view = incoming ? (fs_view_t){plan->receive, plan->peers[peer].receive}
                              : (fs_view_t){(char *)plan->send, plan->peers[peer].send};
    return (fs_buffer_t){view, plan->device};
}

/* Packs the outgoing blocks that have gaps, or unpacks the incoming ones. */
static farside_status_t stage(farside_exchange_t *plan, bool incoming)
{
    const courier_t *courier = plan->state;
    farside_status_t status = FARSIDE_OK;
    for (int i = 0; i < courier->round.count && status == FARSIDE_OK; i++) {
        const fs_message_t *message = &courier->messages[i];
        fs_buffer_t block = block_of(plan, message->peer, message->incoming);
        fs_buffer_t packed = {{message->address, NULL}, plan->device};
        if (message->incoming == incoming && !block.view.type->one_run)
            status = incoming ? fs_device_copy(&block, 0, &packed, 0, message->bytes)
                              : fs_device_copy(&packed, 0, &block, 0, message->bytes);
    }
    return status;
}

static farside_status_t copy_own_block(farside_exchange_t *plan)
{
    fs_buffer_t to = block_of(plan, plan->rank, true), from = block_of(plan, plan->rank, false);
    return to.view.type ? fs_device_copy(&to, 0, &from, 0, to.view.type->size) : FARSIDE_OK;
}

static farside_status_t start(farside_exchange_t *plan)
{
    courier_t *courier = plan->state;
    farside_status_t status = copy_own_block(plan);
    if (status == FARSIDE_OK)
        status = stage(plan, false);
    if (status != FARSIDE_OK)
        return status;
    return fs_collective_post(courier->communicator->collective, &courier->round, true);
}

static farside_status_t advance(farside_exchange_t *plan, bool *done)
{
    courier_t *courier = plan->state;
    farside_status_t status =
        fs_collective_advance(courier->communicator->collective, &courier->round, done);
    return status == FARSIDE_OK && *done ? stage(plan, true) : status;
}

static void cancel(farside_exchange_t *plan)
{
    const courier_t *courier = plan->state;
    fs_collective_abort(courier->communicator->collective);
    fs_marker_drain(plan->device, &courier->round.marker);
}

static void free_courier(farside_exchange_t *plan, courier_t *courier)
{
    /* The orderly end of a communicator waits for the other ranks on the host. */
    if (plan->retired && courier->communicator->users == 1)
        fs_collective_abort(courier->communicator->collective);
    fs_communicator_release(plan->context, courier->communicator);
    fs_marker_close(plan->device, &courier->round.marker);
    fs_device_free(plan->device, courier->staging);
    free(courier);
}

static void destroy(farside_exchange_t *plan)
{
    free_courier(plan, plan->state);
}

/* Lists the messages, with the staging buffer as it is now, and returns how large that must be. */
static size_t list_messages(const farside_exchange_t *plan, courier_t *courier)
{
    size_t staged = 0;
    courier->round.messages = courier->messages;
    courier->round.count = 0;
    for (int peer = 0; peer < plan->size; peer++) {
        for (int incoming = 0; incoming <= 1 && peer != plan->rank; incoming++) {
            fs_view_t block = block_of(plan, peer, incoming).view;
            if (!block.type)
                continue;
            char *address = fs_offset(block.base, block.type->true_lower);
            if (!block.type->one_run) {
                address = fs_offset(courier->staging, (int64_t)staged);
                staged += fs_align_up(block.type->size, STAGING_ALIGNMENT);
            }
            courier->messages[courier->round.count++] =
                (fs_message_t){address, block.type->size, peer, incoming};
        }
    }
    return staged;
}

farside_status_t fs_exchange_use_collective(farside_exchange_t *plan,
                                            fs_communicator_t *communicator)
{
    static const fs_exchange_ops_t ops = {start, advance, NULL, cancel, destroy};
    courier_t *courier = calloc(1, sizeof(*courier) + 2 * sizeof(fs_message_t) * plan->size);
    if (!courier)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a plan of %d ranks", plan->size);
    size_t staged = list_messages(plan, courier);
    farside_status_t status = fs_marker_open(plan->device, &courier->round.marker);
    if (status == FARSIDE_OK && staged > 0)
        status = fs_device_alloc(plan->device, (int64_t)staged, &courier->staging);
    if (status != FARSIDE_OK) {
        free_courier(plan, courier);
        return status;
    }
    list_messages(plan, courier);
    courier->communicator = communicator;
    plan->ops = &ops;
    plan->state = courier;
    return FARSIDE_OK;
}
