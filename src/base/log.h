/* Messages for the user, on standard error. Errors are returned, not logged. */
#ifndef FS_BASE_LOG_H
#define FS_BASE_LOG_H

#include "base/compiler.h"

/* Writes one line, in one piece, marked with the host and the process. */
FS_COLD void fs_log(const char *format, ...) FS_PRINTF(1, 2);

/* Before the job is ended: waits a moment for the launcher to pick up what was logged. */
FS_COLD void fs_log_drain(void);

#endif
