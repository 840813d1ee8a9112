/* What the context needs of a host that is reached through MPI's public calls. */
#ifndef FS_PMPI_LIFETIME_H
#define FS_PMPI_LIFETIME_H

#include "pmpi/runtime.h"

/* fs_mpi_context_hold() for a window over `comm`, and its release. */
farside_context_t *fs_runtime_add_window(MPI_Comm comm);
void fs_runtime_drop_window(void);

/* False too if farside cannot tell. It starts no thread and no UCX context. */
bool fs_runtime_is_on_device(const void *address);

#endif
