/* Messages for the user, on standard error. Errors are returned, not logged. */
#ifndef FS_BASE_LOG_H
#define FS_BASE_LOG_H

#include <farside/inspect.h>

#include "base/compiler.h"

/* Before the job is ended: waits a moment for the launcher to pick up what was logged. */
FS_COLD void fs_log_drain(void);

#endif
