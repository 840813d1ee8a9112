/* The preload libraries: which MPI each is for, and where it lies. */
#ifndef FS_TOOLS_PRELOADS_H
#define FS_TOOLS_PRELOADS_H

#include <limits.h>
#include <stdbool.h>

typedef struct preload {
    const char *name; /* as --mpi takes it */
    const char *file;
    const char *const *sonames;    /* of the MPI's library; up to a null */
    const char *launcher_variable; /* which its mpiexec sets; may be null */
} preload_t;

/* Up to a null name. */
extern const preload_t preloads[];

/* Looks beside this program, as in a build tree, and then in its installation's library folder. */
bool preload_find(const preload_t *preload, char path[PATH_MAX]);

#endif
