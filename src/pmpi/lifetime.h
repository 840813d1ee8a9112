/* The life of the context. */
#ifndef FS_PMPI_LIFETIME_H
#define FS_PMPI_LIFETIME_H

#include "pmpi/runtime.h"

/* Counts a window that is about to be made over `comm`, and starts all that it needs. */
int fs_runtime_add_window(MPI_Comm comm);
void fs_runtime_drop_window(void);

/* Memory that ranks on this host can map. These say whether it was to be had, and was ours. */
bool fs_runtime_allocate(MPI_Aint size, int64_t alignment, void **memory);
bool fs_runtime_free(void *memory);

/* False too if farside cannot tell. It starts no thread and no UCX context. */
bool fs_runtime_is_on_device(const void *address);

#endif
