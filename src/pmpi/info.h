/* Between an MPI_Info and a window's hints. */
#ifndef FS_PMPI_INFO_H
#define FS_PMPI_INFO_H

#include "mpi/hints.h"

int fs_info_read(MPI_Info info, bool creating, fs_mpi_hints_t *hints);

#endif
