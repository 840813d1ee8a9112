/* The host MPI: whether this library fits it, and its versions of the calls that we replace. */
#ifndef FS_PMPI_HOST_H
#define FS_PMPI_HOST_H

#include "base/compiler.h"
#include "pmpi/calls.h"

typedef enum fs_host_state {
    FS_HOST_ABSENT, /* the process has loaded no MPI so far */
    FS_HOST_UNFIT,  /* nothing of it may be used, not even a constant */
    FS_HOST_FITS
} fs_host_state_t;

/* Looks for the host until there is one. If it fits, fs_host and the imports are then bound. */
fs_host_state_t fs_host_find(void);

typedef struct fs_host {
/* NOLINTNEXTLINE(bugprone-macro-parentheses): the second is a declarator. */
#define FS_HOST_FIELD(name, count) __typeof__(PMPI_##name) *name;
    FS_HOST_CALLS(FS_HOST_FIELD)
#undef FS_HOST_FIELD
    /* A fault: it pairs persistent collectives in the order of their starts, not of their inits. */
    bool matches_by_start;
} fs_host_t;

extern FS_HIDDEN fs_host_t fs_host;

/* Our version of MPI_X is fs_MPI_X. Calls reach it through entry.c. */
#define FS_DECLARE_OURS(name, count) FS_HIDDEN __typeof__(PMPI_##name) fs_MPI_##name;
FS_HOST_CALLS(FS_DECLARE_OURS)
#undef FS_DECLARE_OURS

/*
 * Our windows and requests have handles that no host object can have: MPICH reads them as invalid,
 * and as pointers they lie in the kernel. So the host cannot serve one by mistake. Each
 * is a first value plus an index, and is its own Fortran handle.
 */
#if defined(OPEN_MPI) || defined(FS_STANDARD_ABI)
enum { FS_FIRST_WINDOW = -0x21000000, FS_FIRST_REQUEST = -0x2d000000 };
#define FS_HANDLE_INDEX(handle, first) ((uintptr_t)((intptr_t)(handle) - (first)))
#else
enum { FS_FIRST_WINDOW = 0x21000000, FS_FIRST_REQUEST = 0x2d000000 };
#define FS_HANDLE_INDEX(handle, first) ((unsigned)(handle) - (unsigned)(first))
#endif
#define FS_HANDLE(type, first, index) ((type)(intptr_t)((first) + (int)(index)))

#endif
