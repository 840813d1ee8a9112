/* Making, describing and freeing exchange plans. */
#include "rma/exchange/plan.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/sized.h"

void fs_exchange_destroy(farside_exchange_t *plan)
{
    if (plan->ops)
        plan->ops->destroy(plan);
    for (int rank = 0; rank < plan->size; rank++) {
        farside_type_free(plan->peers[rank].send);
        farside_type_free(plan->peers[rank].receive);
        farside_type_free(plan->peers[rank].target);
    }
    fs_fault_clear(&plan->fault);
    free(plan);
}

/* The window stays in one epoch for as long as the plan lives. */
static farside_status_t open_window(farside_exchange_t *plan, fs_vote_t *vote)
{
    const farside_group_t *group = vote->group;
    farside_win_options_t options = {.struct_size = sizeof(options),
                                     .hints = plan->on_host ? FARSIDE_HINT_HOST_ORIGINS : 0,
                                     .counters = FS_EXCHANGE_OWN_COUNTERS};
    int64_t bytes = 0;
    if (plan->backend == FARSIDE_EXCHANGE_RMA) {
        options.counters += fs_exchange_put_counters(plan->size);
        bytes = plan->receive_upper - plan->receive_lower;
    }
    void *base = bytes ? fs_offset(plan->receive, plan->receive_lower) : NULL;
    farside_status_t status =
        plan->attaches
            ? farside_win_create_dynamic(plan->context, group, &options, &plan->win)
            : farside_win_create(plan->context, group, base, bytes, 1, &options, &plan->win);
    if (status == FARSIDE_OK && plan->attaches)
        status = fs_vote_agree(vote, farside_win_attach(plan->win, base, bytes), NULL);
    /* Without a check there is no message, so this cannot fail on some ranks only. */
    return status == FARSIDE_OK ? farside_win_lock_all(plan->win, FARSIDE_MODE_NOCHECK) : status;
}

/* Gives back `status`, or else the first error on the way. */
static farside_status_t dismantle(farside_exchange_t *plan, farside_status_t status)
{
    fs_fault_t fault = {0};
    fs_fault_keep(&fault, status);
    if (plan->win) {
        if (plan->win->locked_all)
            fs_fault_keep(&fault, farside_win_unlock_all(plan->win));
        fs_fault_keep(&fault, farside_win_free(plan->win));
    }
    fs_exchange_destroy(plan);
    return fs_fault_take(&fault);
}

static farside_status_t read_options(const farside_exchange_options_t *given,
                                     farside_exchange_options_t *options)
{
    farside_status_t status = fs_sized_read(options, sizeof(*options), given, "options");
    if (status == FARSIDE_OK &&
        (options->flags & ~(uint64_t)(FARSIDE_EXCHANGE_NO_COLLECTIVES | FARSIDE_EXCHANGE_RETIRES)))
        return FS_FAIL(FARSIDE_ERR_ARG, "the options have unknown flags: %#" PRIx64,
                       options->flags);
    return status;
}

static farside_status_t agree_on_puts(farside_exchange_t *plan, fs_vote_t *vote)
{
    char choice[FS_VOTE_BYTES] = {(char)(plan->may_retire && !plan->on_host)};
    farside_status_t status = fs_vote_agree(vote, fs_exchange_use_puts(plan), choice);
    for (int rank = 0; rank < plan->size && status == FARSIDE_OK; rank++) {
        fs_vote_read(vote, rank, choice);
        plan->attaches |= choice[0] != 0;
    }
    return status;
}

static farside_status_t assemble(farside_exchange_t *plan, fs_vote_t *vote, uint64_t flags)
{
    farside_status_t status = fs_exchange_match(plan, vote);
    if (status == FARSIDE_OK)
        status = fs_exchange_try_collective(plan, vote, !(flags & FARSIDE_EXCHANGE_NO_COLLECTIVES));
    plan->may_retire = flags & FARSIDE_EXCHANGE_RETIRES;
    if (status == FARSIDE_OK && !plan->ops)
        status = agree_on_puts(plan, vote);
    return status == FARSIDE_OK ? open_window(plan, vote) : status;
}

farside_status_t farside_exchange_create(farside_context_t *context, const farside_group_t *group,
                                         const void *send,
                                         const farside_exchange_block_t *send_blocks, void *receive,
                                         const farside_exchange_block_t *receive_blocks,
                                         const farside_exchange_options_t *options,
                                         farside_exchange_t **plan)
{
    farside_group_t ranks;
    farside_status_t status = fs_group_read(&ranks, group);
    if (status != FARSIDE_OK)
        return fs_return(__func__, status);
    fs_vote_t vote;
    status = fs_vote_open(&vote, &ranks, sizeof(fs_collective_id_t), NULL);
    if (status != FARSIDE_OK)
        return fs_return(__func__, status);
    farside_exchange_t *made = calloc(1, sizeof(*made) + ranks.size * sizeof(*made->peers));
    if (!made) {
        status = fs_vote_agree(
            &vote, FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a plan of %d ranks", ranks.size),
            NULL);
        fs_vote_close(&vote);
        return fs_return(__func__, status);
    }
    *made = (farside_exchange_t){.context = context,
                                 .rank = ranks.rank,
                                 .size = ranks.size,
                                 .send = send,
                                 .receive = receive};

    farside_exchange_options_t wishes = {0};
    status = read_options(options, &wishes);
    if (status == FARSIDE_OK && (!context || !plan))
        status = FS_FAIL(FARSIDE_ERR_ARG, "%s is null", context ? "plan" : "context");
    if (status == FARSIDE_OK) {
        fs_exchange_reap(context);
        status = fs_exchange_take_blocks(made, send_blocks, receive_blocks);
    }
    status = fs_vote_agree(&vote, status, NULL);
    if (status == FARSIDE_OK)
        status = assemble(made, &vote, wishes.flags);
    fs_vote_close(&vote);
    if (status != FARSIDE_OK || !plan)
        return fs_return(__func__, dismantle(made, status));
    *plan = made;
    return FARSIDE_OK;
}

farside_status_t farside_exchange_free(farside_exchange_t *plan)
{
    if (!plan)
        return FARSIDE_OK;
    if (plan->running)
        return fs_return(
            __func__, FS_FAIL(FARSIDE_ERR_SYNC, "rank %d has not waited for its run", plan->rank));
    return fs_return(__func__, dismantle(plan, FARSIDE_OK));
}

farside_status_t farside_exchange_query(const farside_exchange_t *plan,
                                        farside_exchange_info_t *info)
{
    static const char *const names[] = {[FARSIDE_EXCHANGE_RMA] = "rma",
                                        [FARSIDE_EXCHANGE_NCCL] = "nccl",
                                        [FARSIDE_EXCHANGE_RCCL] = "rccl"};
    if (!plan)
        return fs_return(__func__, FS_FAIL(FARSIDE_ERR_ARG, "plan is null"));
    farside_exchange_info_t ours = {.struct_size = sizeof(ours),
                                    .backend_name = names[plan->backend],
                                    .reason = plan->reason,
                                    .backend = plan->backend};
    for (int rank = 0; rank < plan->size; rank++) {
        ours.send_bytes += fs_block_bytes(plan->peers[rank].send);
        ours.receive_bytes += fs_block_bytes(plan->peers[rank].receive);
    }
    return fs_return(__func__, fs_sized_write(info, &ours, sizeof(ours), "info"));
}
