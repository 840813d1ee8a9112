/*
 * UCX and hwloc are not linked but loaded for the first window, so that a program without one gets
 * neither, and so that loading them leaves the process as it was. Imports.cmake writes a hidden
 * stand-in for each of their symbols that the objects use, and these are bound at run time.
 */
#ifndef FS_MPI_PORTABLE_LIBRARIES_H
#define FS_MPI_PORTABLE_LIBRARIES_H

#include "base/compiler.h"
#include "mpi/portable/forward.h"

#define FS_UCX_SONAME "libucp.so.0"

typedef struct fs_import {
    const char *name;
    void **address;
} fs_import_t;

/* Each list ends with a null name. */
extern const fs_import_t fs_ucx_imports[], fs_hwloc_imports[];

/* No imported function has more than nine parameters, and it ignores those that it lacks. */
#define FS_IMPORT_FUNCTION(name) \
    static void *address_of_##name; \
    FS_FORWARD(name, 9, address_of_##name)

/* Binds both: the process's own, or else the installed ones. Returns an error class. */
int fs_libraries_load(const char *ucx_file);

/* A host of MPI 3, such as Cray MPICH 8, has no _c calls, whatever header we were built with. */
extern FS_HIDDEN bool fs_host_lacks_large_counts;

#endif
