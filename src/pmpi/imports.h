/*
 * What a preload library uses of MPI. It links none, so that a process loads its own or nothing.
 * The symbols have stand-ins, like those of UCX and hwloc.
 */
#ifndef FS_PMPI_IMPORTS_H
#define FS_PMPI_IMPORTS_H

#include "mpi/portable/libraries.h"

/* Each list ends with a null name. The handles are Open MPI's predefined ones. */
extern const fs_import_t fs_mpi_imports[], fs_handle_imports[];

/* Binds the host's calls and handles. Returns the name of a call that it lacks, or null. */
const char *fs_import_mpi(void);

/* Binds UCX and hwloc: the process's own, or else the installed ones. Returns an error class. */
int fs_import_libraries(void);

#endif
