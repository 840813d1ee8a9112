/* Ranks deciding together through the host's allgather, so that all take the same next step. */
#ifndef FS_RMA_WINDOW_VOTE_H
#define FS_RMA_WINDOW_VOTE_H

#include "rma/core/context.h"

typedef struct fs_vote {
    farside_context_t *locked; /* whose mutex the caller holds, and a gather releases; or null */
    const farside_group_t *group;
    char *all; /* room for every rank's entry, so that no vote can fail for want of memory */
    _Alignas(8) char room[16 << 10]; /* enough for a small group */
} fs_vote_t;

enum { FS_VOTE_BYTES = 24 };

/* Checks the caller's group. A rank with a bad one cannot even tell the others. */
farside_status_t fs_group_read(farside_group_t *group, const farside_group_t *given);

/* For entries of up to `most_bytes`, which is 32 at least. */
farside_status_t fs_vote_open(fs_vote_t *vote, const farside_group_t *group, size_t most_bytes,
                              farside_context_t *locked);
void fs_vote_close(fs_vote_t *vote);

/* The rest are collective, and give all ranks one status unless the allgather itself fails. */
farside_status_t fs_vote_gather(fs_vote_t *vote, const void *mine, void *all, size_t bytes);

/* Gathers entries whose first two bytes it fills in, and gives the lowest failed rank's error. */
farside_status_t fs_vote_gather_outcomes(fs_vote_t *vote, farside_status_t status, void *mine,
                                         size_t bytes);

/* The same with FS_VOTE_BYTES of `choice`, which fs_vote_read then gives; null sends zeros. */
farside_status_t fs_vote_agree(fs_vote_t *vote, farside_status_t status, const void *choice);
void fs_vote_read(const fs_vote_t *vote, int rank, void *choice);

#endif
