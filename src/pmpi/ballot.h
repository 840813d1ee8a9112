/* A vote for which no rank has to wait. */
#ifndef FS_PMPI_BALLOT_H
#define FS_PMPI_BALLOT_H

#include <mpi.h>

#include "base/compiler.h"

typedef struct fs_ballot fs_ballot_t;

/* Collective, but returns at once. Null if that fails; the rank has then set no bit. */
fs_ballot_t *fs_ballot_cast(MPI_Comm comm, unsigned bits);

/* If the vote has ended, frees it and gives the bits that all ranks set; none if the host failed.
 */
bool fs_ballot_test(fs_ballot_t *ballot, unsigned *bits);

/* For a rank that does not want the outcome. */
void fs_ballot_abandon(fs_ballot_t *ballot);

/* Such votes are left running, and each holds on to its communicator. */
extern FS_HIDDEN atomic_int fs_ballots_left;

/* Frees those that have ended, up to the first that has not. */
void fs_ballots_drop_ended(void);

/* Waits for those of `*comm`, or with null for all. */
void fs_ballots_finish(const MPI_Comm *comm);

#endif
