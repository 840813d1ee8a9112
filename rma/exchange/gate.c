/*
 * Choosing a plan's back end. NCCL and RCCL hang or fail unless each rank has one device to itself,
 * so all ranks judge the same facts and reach the same verdict.
 */
#include "rma/exchange/plan.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* What a rank shows the others. */
typedef struct claim {
    fs_participant_t member;
    fs_memory_kind_t kind;
    int rank;
} claim_t;

static farside_status_t check_locally(const farside_exchange_t *plan, bool wanted)
{
    const char *obstacle = NULL;
    if (!plan->context->settings.collectives)
        obstacle = "FARSIDE_COLLECTIVES is off";
    else if (!wanted)
        obstacle = "the plan has FARSIDE_EXCHANGE_NO_COLLECTIVES";
    else if (plan->on_host)
        obstacle = "its buffers are in host memory";
    else if (!plan->device)
        obstacle = "its buffers are not all on one device";
    return obstacle ? FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "%s", obstacle) : FARSIDE_OK;
}

static int by_member(const void *left, const void *right)
{
    const claim_t *a = left, *b = right;
    int order = memcmp(&a->member, &b->member, sizeof(a->member));
    return order ? order : a->rank - b->rank;
}

/* Leaves the claims in another order. */
static farside_status_t judge(claim_t *claims, int size)
{
    for (int rank = 1; rank < size; rank++)
        if (claims[rank].kind != claims[0].kind)
            return FS_FAIL(FARSIDE_ERR_UNSUPPORTED,
                           "ranks 0 and %d have devices of different vendors", rank);
    qsort(claims, size, sizeof(*claims), by_member);
    for (int i = 1; i < size; i++)
        if (memcmp(&claims[i - 1].member, &claims[i].member, sizeof(fs_participant_t)) == 0)
            return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "ranks %d and %d share a device",
                           claims[i - 1].rank, claims[i].rank);
    return FARSIDE_OK;
}

static farside_status_t gather_members(farside_exchange_t *plan, fs_vote_t *vote,
                                       fs_participant_t *members)
{
    claim_t mine = {{plan->context->net.topology.machine, *fs_device_identity(plan->device)},
                    fs_device_kind(plan->device),
                    plan->rank};
    farside_status_t status = fs_vote_gather(vote, &mine, vote->all, sizeof(mine));
    if (status != FARSIDE_OK)
        return status;
    claim_t *claims = (void *)vote->all;
    for (int rank = 0; rank < plan->size; rank++)
        members[rank] = claims[rank].member;
    return judge(claims, plan->size);
}

static farside_status_t adopt(farside_exchange_t *plan, fs_vote_t *vote,
                              fs_communicator_t *communicator)
{
    farside_status_t status =
        fs_vote_agree(vote, fs_exchange_use_collective(plan, communicator), NULL);
    if (status == FARSIDE_OK)
        return FARSIDE_OK;
    fs_fault_t cause = {0};
    fs_fault_keep(&cause, status);
    if (plan->ops)
        plan->ops->destroy(plan);
    else
        fs_communicator_release(plan->context, communicator);
    plan->ops = NULL;
    return fs_fault_take(&cause);
}

static farside_status_t pass_gate(farside_exchange_t *plan, fs_vote_t *vote, bool wanted)
{
    fs_participant_t *members = calloc(plan->size, sizeof(*members));
    if (!members)
        return fs_vote_agree(
            vote, FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to compare %d devices", plan->size),
            NULL);
    fs_communicator_t *communicator = NULL;
    farside_status_t status = fs_vote_agree(vote, check_locally(plan, wanted), NULL);
    if (status == FARSIDE_OK)
        status = gather_members(plan, vote, members);
    if (status == FARSIDE_OK) {
        fs_device_prepare(plan->device);
        status = fs_communicator_get(plan, vote, members, &communicator);
    }
    if (status == FARSIDE_OK)
        status = adopt(plan, vote, communicator);
    free(members);
    return status;
}

farside_status_t fs_exchange_try_collective(farside_exchange_t *plan, fs_vote_t *vote, bool wanted)
{
    farside_status_t status = pass_gate(plan, vote, wanted);
    if (status == FARSIDE_ERR_HOST)
        return status;
    if (status != FARSIDE_OK) {
        snprintf(plan->reason, sizeof(plan->reason), "%s", farside_last_error());
        return FARSIDE_OK;
    }
    fs_memory_kind_t kind = fs_device_kind(plan->device);
    plan->backend = kind == FS_MEMORY_CUDA ? FARSIDE_EXCHANGE_NCCL : FARSIDE_EXCHANGE_RCCL;
    snprintf(plan->reason, sizeof(plan->reason), "every rank has %s and a device to itself",
             fs_collective_name(kind));
    return FARSIDE_OK;
}
