/* Hardware that the process uses, and that the host may serve better than farside can. */
#ifndef FS_MPI_HARDWARE_H
#define FS_MPI_HARDWARE_H

#include <farside/context.h>

/* These leave what they found in fs_mpi_error_text(). */

/* Whether the program uses GPUs that this build has no back end for. */
bool fs_has_foreign_gpu(void);

/* Whether the host has opened a fast network, while UCX has only TCP. It may start UCX. */
bool fs_has_foreign_fabric(farside_context_t *context);

#endif
