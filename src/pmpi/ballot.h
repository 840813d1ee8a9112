/* A vote that costs a rank no wait unless it wants the outcome. */
#ifndef FS_PMPI_BALLOT_H
#define FS_PMPI_BALLOT_H

#include <mpi.h>

#include "base/compiler.h"

/* Collective: returns the bits that all ranks have set; none if the host fails. */
unsigned fs_ballot_count(MPI_Comm comm, unsigned bits);

/* Takes part in the same vote with no bit set, and returns at once. */
void fs_ballot_cast_blank(MPI_Comm comm);

/* Such votes are left running, and each holds on to its communicator. */
extern FS_HIDDEN atomic_int fs_ballots_left;

/* Frees those that have ended, up to the first that has not. */
void fs_ballots_drop_ended(void);

/* Waits for them all, before the host ends. */
void fs_ballots_finish(void);

#endif
