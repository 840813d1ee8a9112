/*
 * FARSIDE_REPORT: one summary over all ranks, at MPI_Finalize or MPI_Abort.
 *
 * A thread on each rank samples whether a one-sided call is under way, and keeps the rank's summary
 * in a window of its own, from which a rank that aborts can read it whatever the others are doing.
 */
#ifndef FS_PMPI_REPORT_H
#define FS_PMPI_REPORT_H

#include "pmpi/runtime.h"

extern FS_HIDDEN atomic_int fs_report_calls;

/* Around a call that counts as one-sided. */
static inline void fs_report_add_calls(int count)
{
    if (fs_runtime.threaded)
        atomic_fetch_add_explicit(&fs_report_calls, count, memory_order_relaxed);
    else
        atomic_store_explicit(&fs_report_calls, count > 0, memory_order_relaxed);
}

void fs_report_count_window(bool served);

/* Collective over MPI_COMM_WORLD. It does nothing unless MPI_Init has started a report. */
void fs_report_finish(void);

#endif
