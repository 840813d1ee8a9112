/* MPI's assertions, lock types and window flavours, and farside's. */
#ifndef FS_MPI_MODES_H
#define FS_MPI_MODES_H

#include <farside/sync.h>

#include "mpi/error.h"

/* The assertions that each call takes. */
enum {
    FS_MPI_ACCESS_MODES = MPI_MODE_NOCHECK, /* lock, lock_all and start */
    FS_MPI_POST_MODES = MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT,
    FS_MPI_FENCE_MODES = MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED
};

static inline unsigned fs_mpi_assertions(int modes)
{
    if (FS_LIKELY(modes == 0))
        return 0;
    return (modes & MPI_MODE_NOCHECK ? FARSIDE_MODE_NOCHECK : 0U) |
           (modes & MPI_MODE_NOSTORE ? FARSIDE_MODE_NOSTORE : 0U) |
           (modes & MPI_MODE_NOPUT ? FARSIDE_MODE_NOPUT : 0U) |
           (modes & MPI_MODE_NOPRECEDE ? FARSIDE_MODE_NOPRECEDE : 0U) |
           (modes & MPI_MODE_NOSUCCEED ? FARSIDE_MODE_NOSUCCEED : 0U);
}

static inline bool fs_mpi_is_lock_type(int lock_type)
{
    return lock_type == MPI_LOCK_EXCLUSIVE || lock_type == MPI_LOCK_SHARED;
}

static inline farside_lock_kind_t fs_mpi_lock_kind(int lock_type)
{
    return lock_type == MPI_LOCK_EXCLUSIVE ? FARSIDE_LOCK_EXCLUSIVE : FARSIDE_LOCK_SHARED;
}

static inline int fs_mpi_flavor(farside_flavor_t flavor)
{
    switch (flavor) {
    case FARSIDE_FLAVOR_ALLOCATE:
        return MPI_WIN_FLAVOR_ALLOCATE;
    case FARSIDE_FLAVOR_SHARED:
        return MPI_WIN_FLAVOR_SHARED;
    case FARSIDE_FLAVOR_DYNAMIC:
        return MPI_WIN_FLAVOR_DYNAMIC;
    default:
        return MPI_WIN_FLAVOR_CREATE;
    }
}

#endif
