/* The preload's part in FARSIDE_REPORT. */
#ifndef FS_PMPI_REPORT_H
#define FS_PMPI_REPORT_H

#include "mpi/report/gather.h"
#include "pmpi/runtime.h"

/* Whether the job has asked for farside's component and a report. We then only measure. */
bool fs_report_is_on_component(void);

/* Whether the window is farside's, here or in that component. */
bool fs_report_is_served(MPI_Win win);

#endif
