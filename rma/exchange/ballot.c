/* Deciding together while a plan is made, so that every rank takes the same next step. */
#include "rma/exchange/plan.h"

#include <stdio.h>

typedef struct vote {
    farside_status_t status;
    int done;
} vote_t;

farside_status_t fs_ballot_gather(fs_ballot_t *ballot, const void *mine, size_t bytes)
{
    const farside_group_t *group = ballot->group;
    int result = group->allgather(group->arg, mine, ballot->all, bytes);
    if (result != 0)
        return FS_FAIL(FARSIDE_ERR_HOST, "the group's allgather returned %d on rank %d", result,
                       group->rank);
    return FARSIDE_OK;
}

static farside_status_t raise_error_of(fs_ballot_t *ballot, int rank, farside_status_t error,
                                       const char *my_message)
{
    farside_status_t status = fs_ballot_gather(ballot, my_message, FS_MESSAGE_BYTES);
    if (status != FARSIDE_OK)
        return status;
    const char *message = (char *)ballot->all + (size_t)rank * FS_MESSAGE_BYTES;
    return FS_FAIL(error, "rank %d: %.*s", rank, FS_MESSAGE_BYTES, message);
}

farside_status_t fs_ballot_agree_done(fs_ballot_t *ballot, farside_status_t status, bool *done)
{
    /* The allgather may call farside, and so replace the last error. */
    char message[FS_MESSAGE_BYTES] = "";
    if (status != FARSIDE_OK)
        snprintf(message, sizeof(message), "%s", farside_last_error());

    vote_t mine = {status, *done};
    farside_status_t gathered = fs_ballot_gather(ballot, &mine, sizeof(mine));
    if (gathered != FARSIDE_OK)
        return gathered;
    const vote_t *votes = ballot->all;
    for (int rank = 0; rank < ballot->group->size; rank++) {
        if (votes[rank].status != FARSIDE_OK)
            return raise_error_of(ballot, rank, votes[rank].status, message);
        *done &= votes[rank].done != 0;
    }
    return status;
}

farside_status_t fs_ballot_agree(fs_ballot_t *ballot, farside_status_t status)
{
    bool done = true;
    return fs_ballot_agree_done(ballot, status, &done);
}
