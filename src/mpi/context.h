/*
 * The process's one context. It is made for the first window or block of MPI_Alloc_mem, and ends
 * when MPI has ended and nothing uses it, or else with the process.
 */
#ifndef FS_MPI_CONTEXT_H
#define FS_MPI_CONTEXT_H

#include <farside/context.h>

#include "mpi/error.h"

/* Null while there is none. Whoever holds it, by fs_mpi_context_hold(), may use it. */
extern FS_HIDDEN farside_context_t *_Atomic fs_mpi_context;

/* Makes it if there is none. If this returns null, fs_mpi_error_text() says why. */
farside_context_t *fs_mpi_context_start(void);

/*
 * The same for a window that is about to be made over `comm`, an integration's own communicator.
 * The host polls farside until the last such hold is released.
 */
farside_context_t *fs_mpi_context_hold(void *comm);
void fs_mpi_context_release(void);

/* MPI is finalising. */
void fs_mpi_context_end(void);

/* Memory that ranks on this host can map; null if there is none to be had. */
void *fs_mpi_allocate(int64_t bytes, int64_t alignment);

/* False if the memory is not from fs_mpi_allocate(). */
bool fs_mpi_free(void *memory);

/* An integration supplies the rest. */

typedef struct fs_mpi_host_traits {
    bool threaded;      /* several threads may be in MPI at once */
    int world_size;     /* zero if there is none */
    bool announces_end; /* fs_mpi_context_end() is still to be called */
} fs_mpi_host_traits_t;

/* These three run one at a time. The first comes before the context is made. */
int fs_mpi_host_prepare(fs_mpi_host_traits_t *traits);
int fs_mpi_host_start_polling(void *comm);
void fs_mpi_host_stop_polling(void);

/* Polls the host once. It is the context's idle callback. */
void fs_mpi_host_progress(void *unused);

#endif
