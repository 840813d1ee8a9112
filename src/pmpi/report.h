/* The preload's part in FARSIDE_REPORT. */
#ifndef FS_PMPI_REPORT_H
#define FS_PMPI_REPORT_H

#include "mpi/report/gather.h"
#include "pmpi/runtime.h"

#endif
