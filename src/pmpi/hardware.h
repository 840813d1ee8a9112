/* Hardware that the process uses, and that the host may serve better than farside can. */
#ifndef FS_PMPI_HARDWARE_H
#define FS_PMPI_HARDWARE_H

#include <stdbool.h>

/* These leave what they found in fs_mpi_error_text(). */

/* Whether a GPU vendor's library is loaded that this build has no back end for. It is cheap. */
bool fs_has_foreign_gpu(void);

/* Whether the host has opened a fast network, while UCX has only TCP. It may start UCX. */
bool fs_has_foreign_fabric(void);

#endif
