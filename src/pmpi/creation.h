/* Making a window, or leaving that to the host. */
#ifndef FS_PMPI_CREATION_H
#define FS_PMPI_CREATION_H

#include <mpi.h>
#include <stdbool.h>

/* Collective: whether farside would serve a window here. If so, the runtime counts one more. */
bool fs_admit_without_window(MPI_Comm comm);

#endif
