#include "rma/window/vote.h"

#include <string.h>

#include "base/sized.h"
#include "net/frame.h"

enum { CAUSE_BYTES = 256 };

typedef struct ballot {
    uint8_t protocol;
    uint8_t status;
    uint8_t unused[6];
    char choice[FS_VOTE_BYTES];
} ballot_t;

farside_status_t fs_group_read(farside_group_t *group, const farside_group_t *given)
{
    if (!given)
        return FS_NULL_ARGUMENT("group");
    farside_status_t status = fs_sized_read(group, sizeof *group, given, "group");
    if (status != FARSIDE_OK)
        return status;
    if (group->rank < 0 || group->rank >= group->size)
        return FS_FAIL(FARSIDE_ERR_ARG, "there is no rank %d in a group of %d", group->rank,
                       group->size);
    return group->allgather ? FARSIDE_OK : FS_NULL_ARGUMENT("group's allgather");
}

/*
 * A rank that could not gather would leave the others waiting. So one without memory borrows this,
 * which has room for 131,072 ranks and no pages until then.
 */
static _Alignas(8) char spare[4 << 20];
static atomic_flag spare_taken = ATOMIC_FLAG_INIT;

farside_status_t fs_vote_open(fs_vote_t *vote, const farside_group_t *group, size_t most_bytes,
                              farside_context_t *locked)
{
    vote->locked = locked;
    vote->group = group;
    size_t bytes = (size_t)group->size * most_bytes;
    vote->all = bytes <= sizeof vote->room ? vote->room : malloc(bytes);
    if (!vote->all && bytes <= sizeof spare && !atomic_flag_test_and_set(&spare_taken))
        vote->all = spare;
    if (!vote->all)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to hear from %d ranks", group->size);
    return FARSIDE_OK;
}

void fs_vote_close(fs_vote_t *vote)
{
    if (vote->all == spare)
        atomic_flag_clear(&spare_taken);
    else if (vote->all != vote->room)
        free(vote->all);
}

static void watch(farside_context_t *context, const farside_group_t *group)
{
    context->gathering.since = group ? fs_now() : 0;
    context->gathering.rank = group ? group->rank : 0;
    context->gathering.size = group ? group->size : 0;
}

void farside_context_watch_creation(farside_context_t *context, const farside_group_t *group)
{
    if (!context)
        return;
    fs_context_lock(context);
    watch(context, group);
    fs_context_unlock(context);
}

farside_status_t fs_vote_gather(fs_vote_t *vote, const void *mine, void *all, size_t bytes)
{
    const farside_group_t *group = vote->group;
    if (vote->locked) {
        fs_frames_send_all(&vote->locked->net);
        watch(vote->locked, group);
        fs_context_unlock(vote->locked);
    }
    int error = group->allgather(group->arg, mine, all, bytes);
    if (vote->locked) {
        fs_context_lock(vote->locked);
        watch(vote->locked, NULL);
    }
    if (error)
        return FS_FAIL(FARSIDE_ERR_HOST, "the host's allgather failed on rank %d (%d)", group->rank,
                       error);
    return FARSIDE_OK;
}

/* In pieces, so that it needs no memory beyond what is there. */
static FS_COLD farside_status_t share_cause(fs_vote_t *vote, int rank, farside_status_t status,
                                            const char *own_cause)
{
    char cause[CAUSE_BYTES + 1] = "";
    for (size_t at = 0; at < CAUSE_BYTES && strlen(cause) == at; at += sizeof(ballot_t)) {
        if (fs_vote_gather(vote, own_cause + at, vote->all, sizeof(ballot_t)) != FARSIDE_OK)
            return FARSIDE_ERR_HOST;
        memcpy(cause + at, vote->all + (size_t)rank * sizeof(ballot_t), sizeof(ballot_t));
    }
    return FS_FAIL(status, "on rank %d: %s", rank, cause);
}

farside_status_t fs_vote_gather_outcomes(fs_vote_t *vote, farside_status_t status, void *mine,
                                         size_t bytes)
{
    char own_cause[CAUSE_BYTES] = "";
    if (status != FARSIDE_OK)
        memcpy(own_cause, farside_last_error(), strnlen(farside_last_error(), CAUSE_BYTES));
    memcpy(mine, (uint8_t[]){FS_PROTOCOL, (uint8_t)status}, 2);
    farside_status_t gathered = fs_vote_gather(vote, mine, vote->all, bytes);
    if (gathered != FARSIDE_OK)
        return gathered;
    int failed = -1;
    for (int rank = vote->group->size - 1; rank >= 0; rank--) {
        const uint8_t *entry = (uint8_t *)vote->all + (size_t)rank * bytes;
        if (entry[offsetof(ballot_t, protocol)] != FS_PROTOCOL)
            return FS_FAIL(FARSIDE_ERR_PROTOCOL,
                           "rank %d speaks protocol version %d, and this library version %d", rank,
                           entry[offsetof(ballot_t, protocol)], FS_PROTOCOL);
        if (entry[offsetof(ballot_t, status)] != FARSIDE_OK) {
            failed = rank;
            status = entry[offsetof(ballot_t, status)];
        }
    }
    return failed < 0 ? status : share_cause(vote, failed, status, own_cause);
}

farside_status_t fs_vote_agree(fs_vote_t *vote, farside_status_t status, const void *choice)
{
    ballot_t ballot = {0};
    if (choice)
        memcpy(ballot.choice, choice, sizeof ballot.choice);
    return fs_vote_gather_outcomes(vote, status, &ballot, sizeof ballot);
}

void fs_vote_read(const fs_vote_t *vote, int rank, void *choice)
{
    memcpy(choice, vote->all + (size_t)rank * sizeof(ballot_t) + offsetof(ballot_t, choice),
           FS_VOTE_BYTES);
}
