/*
 * Polling farside from the host's progress loop. While no one-sided traffic comes, only some turns
 * of the loop poll; thresholds.h has the rule. Threads may race on the counters, which only shifts
 * a poll.
 */
#ifndef FS_MPI_POLLING_H
#define FS_MPI_POLLING_H

#include "base/compiler.h"

extern FS_HIDDEN atomic_int fs_mpi_turns_to_skip;

bool fs_mpi_poll_now(void);

/* Returns whether there was work. A failure is left to the call that it hits. */
static inline bool fs_mpi_poll(void)
{
    int turns = atomic_load_explicit(&fs_mpi_turns_to_skip, memory_order_relaxed);
    if (turns == 0)
        return fs_mpi_poll_now();
    atomic_store_explicit(&fs_mpi_turns_to_skip, turns - 1, memory_order_relaxed);
    return false;
}

/* Goes back to polling in every turn, for a request that the host's loop is to complete. */
void fs_mpi_expect_traffic(void);

#endif
