/*
 * FARSIDE_REPORT: one summary over all ranks, at MPI_Finalize or MPI_Abort.
 *
 * A thread on each rank samples the meter, and keeps the rank's summary in a window of its own,
 * from which a rank that aborts can read it whatever the others are doing.
 */
#ifndef FS_MPI_REPORT_GATHER_H
#define FS_MPI_REPORT_GATHER_H

#include "mpi/report/figures.h"

/* Collective over MPI_COMM_WORLD. `has_libraries` is whether UCX and hwloc may be called. */
void fs_report_start(bool has_libraries, bool disabled, void (*read_figures)(fs_summary_t *));

/* These do nothing unless a report has been started. The first is collective, like the start. */
void fs_report_finish(void);
void fs_report_abort(void);

#endif
