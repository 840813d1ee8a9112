/* Starting a context, which its first window does. */
#ifndef FS_RMA_WINDOW_CONTEXT_H
#define FS_RMA_WINDOW_CONTEXT_H

#include "rma/core/context.h"

/* With the mutex held. */
farside_status_t fs_context_start(farside_context_t *context);

farside_status_t fs_check_allocation(int64_t bytes, int64_t alignment);

#endif
