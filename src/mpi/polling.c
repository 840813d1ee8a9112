#include "mpi/polling.h"

#include "mpi/context.h"
#include "mpi/thresholds.h"

atomic_int fs_mpi_turns_to_skip;

static atomic_int empty_polls; /* in a row */

void fs_mpi_expect_traffic(void)
{
    atomic_store_explicit(&empty_polls, 0, memory_order_relaxed);
    atomic_store_explicit(&fs_mpi_turns_to_skip, 0, memory_order_relaxed);
}

bool fs_mpi_poll_now(void)
{
    bool busy = false;
    (void)farside_progress(fs_mpi_context, &busy);
    int empty = atomic_load_explicit(&empty_polls, memory_order_relaxed);
    if (busy)
        fs_mpi_expect_traffic();
    else if (empty < FS_MPI_POLLS_UNTIL_QUIET)
        atomic_store_explicit(&empty_polls, empty + 1, memory_order_relaxed);
    else
        atomic_store_explicit(&fs_mpi_turns_to_skip, FS_MPI_TURNS_PER_QUIET_POLL - 1,
                              memory_order_relaxed);
    return busy;
}
