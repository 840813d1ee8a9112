/*
 * Making and sharing communicators. One takes long to make and much device memory, so the plans
 * whose ranks have the same devices, in the same order, use the same one.
 *
 * The ranks vote after every step of the set-up, and while they wait for one, so that a rank that
 * fails leaves nobody waiting for it inside the library.
 */
#include "rma/exchange/plan.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"

static const struct timespec vote_interval = {.tv_nsec = FS_MILLISECOND};

void fs_communicator_release(farside_context_t *context, fs_communicator_t *communicator)
{
    if (!communicator)
        return;
    fs_exchanges_t *shared = &context->exchanges;
    fs_mutex_lock(&shared->lock);
    bool last = --communicator->users == 0;
    for (fs_communicator_t **link = &shared->communicators; last && *link; link = &(*link)->next) {
        if (*link == communicator) {
            *link = communicator->next;
            break;
        }
    }
    fs_mutex_unlock(&shared->lock);
    if (last) {
        fs_collective_close(communicator->collective);
        free(communicator);
    }
}

static fs_communicator_t *hold_newest(farside_exchange_t *plan, const fs_participant_t *members)
{
    fs_exchanges_t *shared = &plan->context->exchanges;
    fs_mutex_lock(&shared->lock);
    fs_communicator_t *found = shared->communicators;
    while (found && (found->size != plan->size ||
                     memcmp(found->members, members, plan->size * sizeof(*members)) != 0))
        found = found->next;
    if (found)
        found->users++;
    fs_mutex_unlock(&shared->lock);
    return found;
}

/* Gives null unless all ranks hold the same one, in working order. */
static farside_status_t find(farside_exchange_t *plan, fs_vote_t *vote,
                             const fs_participant_t *members, fs_communicator_t **communicator)
{
    fs_communicator_t *found = hold_newest(plan, members);
    bool common = found && fs_collective_usable(found->collective);
    fs_collective_id_t id = common ? found->id : (fs_collective_id_t){0};
    farside_status_t status = fs_vote_gather(vote, &id, vote->all, sizeof(id));
    const fs_collective_id_t *ids = (void *)vote->all;
    for (int rank = 0; rank < plan->size && common; rank++)
        common = status == FARSIDE_OK && memcmp(&ids[rank], &id, sizeof(id)) == 0;
    if (!common)
        fs_communicator_release(plan->context, found);
    *communicator = common ? found : NULL;
    return status;
}

static farside_status_t share_id(farside_exchange_t *plan, fs_vote_t *vote,
                                 fs_communicator_t *communicator)
{
    farside_status_t status = FARSIDE_OK;
    if (plan->rank == 0)
        status = fs_collective_make_id(communicator->collective, &communicator->id);
    status = fs_vote_agree(vote, status, NULL);
    if (status == FARSIDE_OK)
        status = fs_vote_gather(vote, &communicator->id, vote->all, sizeof(communicator->id));
    if (status == FARSIDE_OK)
        memcpy(&communicator->id, vote->all, sizeof(communicator->id));
    return status;
}

/* Waits for `round`, or without one for the join. `status` is that of beginning it. */
static farside_status_t wait_together(fs_vote_t *vote, fs_collective_t *collective,
                                      fs_round_t *round, farside_status_t status)
{
    for (;;) {
        bool done = false;
        if (status == FARSIDE_OK)
            status = round ? fs_collective_advance(collective, round, &done)
                           : fs_collective_joined(collective, &done);
        char choice[FS_VOTE_BYTES] = {(char)done};
        status = fs_vote_agree(vote, status, choice);
        for (int rank = 0; rank < vote->group->size && status == FARSIDE_OK; rank++) {
            fs_vote_read(vote, rank, choice);
            done &= choice[0] != 0;
        }
        if (status != FARSIDE_OK || done)
            return status;
        nanosleep(&vote_interval, NULL);
    }
}

static farside_status_t prepare_probe(farside_exchange_t *plan, fs_round_t *probe, void **scratch)
{
    probe->messages = calloc(plan->size, 2 * sizeof(*probe->messages));
    if (!probe->messages)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to probe %d ranks", plan->size);
    farside_status_t status = fs_device_alloc(plan->device, 2 * (int64_t)plan->size, scratch);
    if (status != FARSIDE_OK)
        return status;
    for (int peer = 0; peer < plan->size; peer++) {
        char *bytes = fs_offset(*scratch, 2 * (int64_t)peer);
        if (peer != plan->rank && plan->peers[peer].send)
            probe->messages[probe->count++] = (fs_message_t){bytes, 1, peer, false};
        if (peer != plan->rank && plan->peers[peer].receive)
            probe->messages[probe->count++] = (fs_message_t){bytes + 1, 1, peer, true};
    }
    return fs_marker_open(plan->device, &probe->marker);
}

/*
 * The libraries connect two ranks at their first message. A byte to each of the plan's peers makes
 * that happen, or fail, while there is still a choice; and no start then waits for a peer.
 */
static farside_status_t connect_ranks(farside_exchange_t *plan, fs_vote_t *vote,
                                      fs_communicator_t *communicator, bool is_new)
{
    fs_collective_t *collective = communicator->collective;
    fs_round_t probe = {0};
    void *scratch = NULL;
    farside_status_t status = fs_vote_agree(vote, prepare_probe(plan, &probe, &scratch), NULL);
    if (status == FARSIDE_OK && is_new)
        status = wait_together(
            vote, collective, NULL,
            fs_collective_join(collective, &communicator->id, plan->rank, plan->size));
    if (status == FARSIDE_OK)
        status =
            wait_together(vote, collective, &probe, fs_collective_post(collective, &probe, false));

    fs_fault_t cause = {0};
    fs_fault_keep(&cause, status);
    if (status != FARSIDE_OK) {
        fs_collective_abort(collective);
        fs_marker_drain(plan->device, &probe.marker);
    }
    fs_marker_close(plan->device, &probe.marker);
    fs_device_free(plan->device, scratch);
    free(probe.messages);
    return fs_fault_take(&cause);
}

static farside_status_t make(farside_exchange_t *plan, fs_vote_t *vote,
                             const fs_participant_t *members, fs_communicator_t **result)
{
    size_t member_bytes = plan->size * sizeof(*members);
    fs_communicator_t *communicator = calloc(1, sizeof(*communicator) + member_bytes);
    if (!communicator)
        return fs_vote_agree(vote, FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a communicator"),
                             NULL);
    communicator->users = 1;
    communicator->size = plan->size;
    memcpy(communicator->members, members, member_bytes);

    farside_status_t status =
        fs_vote_agree(vote, fs_collective_open(plan->device, &communicator->collective), NULL);
    if (status == FARSIDE_OK)
        status = share_id(plan, vote, communicator);
    if (status == FARSIDE_OK)
        status = connect_ranks(plan, vote, communicator, true);
    if (status != FARSIDE_OK) {
        fs_communicator_release(plan->context, communicator);
        return status;
    }

    fs_exchanges_t *shared = &plan->context->exchanges;
    fs_mutex_lock(&shared->lock);
    communicator->next = shared->communicators;
    shared->communicators = communicator;
    fs_mutex_unlock(&shared->lock);
    *result = communicator;
    return FARSIDE_OK;
}

farside_status_t fs_communicator_get(farside_exchange_t *plan, fs_vote_t *vote,
                                     const fs_participant_t *members,
                                     fs_communicator_t **communicator)
{
    farside_status_t status = find(plan, vote, members, communicator);
    if (status != FARSIDE_OK)
        return status;
    if (!*communicator)
        return make(plan, vote, members, communicator);
    status = connect_ranks(plan, vote, *communicator, false);
    if (status != FARSIDE_OK)
        fs_communicator_release(plan->context, *communicator);
    return status;
}
