/* What this library keeps for the whole process. None of it exists until it is first needed. */
#ifndef FS_PMPI_RUNTIME_H
#define FS_PMPI_RUNTIME_H

#include "base/mutex.h"
#include "base/settings.h"
#include "mpi/context.h"

typedef struct fs_runtime {
    MPI_Comm self;            /* a private communicator of this process, while windows are served */
    MPI_Status empty_status;  /* the host's */
    bool threaded;            /* whether several threads may be in MPI at once */
    bool has_served;          /* whether a window was ever asked for */
    atomic_int running_plans; /* all-to-alls that have been started and not yet finished */
} fs_runtime_t;

extern FS_HIDDEN fs_runtime_t fs_runtime;

/* After a bad value, which keeps the context from starting, the later ones are zero. */
const fs_settings_t *fs_runtime_settings(void);

/* For locks that only matter under MPI_THREAD_MULTIPLE. */
static inline void fs_runtime_lock(fs_mutex_t *mutex)
{
    if (fs_runtime.threaded)
        fs_mutex_lock(mutex);
}

static inline void fs_runtime_unlock(fs_mutex_t *mutex)
{
    fs_mutex_unlock(mutex);
}

#endif
