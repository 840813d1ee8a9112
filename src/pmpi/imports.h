/*
 * What a preload library uses of MPI, UCX and hwloc. It links none of them, so that a process loads
 * its own or nothing. Instead Imports.cmake writes a hidden stand-in for each symbol that the
 * objects leave undefined, and these are bound at run time.
 */
#ifndef FS_PMPI_IMPORTS_H
#define FS_PMPI_IMPORTS_H

#include "pmpi/forward.h"

typedef struct fs_import {
    const char *name;
    void **address;
} fs_import_t;

/* Each list ends with a null name. The handles are Open MPI's predefined ones. */
extern const fs_import_t fs_mpi_imports[], fs_handle_imports[], fs_ucx_imports[],
    fs_hwloc_imports[];

/* No imported function has more than nine parameters, and it ignores those that it lacks. */
#define FS_IMPORT_FUNCTION(name) \
    static void *address_of_##name; \
    FS_FORWARD(name, 9, address_of_##name)

/* Binds the host's calls and handles. Returns the name of a call that it lacks, or null. */
const char *fs_import_mpi(void);

/* Binds UCX and hwloc: the process's own, or else the installed ones. Returns an error class. */
int fs_import_libraries(void);

#endif
