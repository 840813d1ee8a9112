/*
 * Polling farside from the host's progress loop. While no one-sided traffic comes, a tight loop
 * polls only in some of its turns, so that the host's own messages are as fast as without a window.
 */
#ifndef FS_MPI_POLLING_H
#define FS_MPI_POLLING_H

#include <farside/context.h>

#include "base/compiler.h"

/* Threads may race on it, which only shifts a poll. */
extern FS_HIDDEN atomic_int fs_mpi_turns_to_skip;

farside_status_t fs_mpi_poll_now(farside_context_t *context, bool *busy);

/* For a request that the host's loop is to complete. */
static inline void fs_mpi_poll_next_turn(void)
{
    atomic_store_explicit(&fs_mpi_turns_to_skip, 0, memory_order_relaxed);
}

static inline farside_status_t fs_mpi_poll(farside_context_t *context, bool *busy)
{
    int turns = atomic_load_explicit(&fs_mpi_turns_to_skip, memory_order_relaxed);
    if (turns == 0)
        return fs_mpi_poll_now(context, busy);
    atomic_store_explicit(&fs_mpi_turns_to_skip, turns - 1, memory_order_relaxed);
    *busy = false;
    return FARSIDE_OK;
}

#endif
