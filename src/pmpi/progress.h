/* Each side keeps the other moving: farside's waits poll the host, and the host's poll farside. */
#ifndef FS_PMPI_PROGRESS_H
#define FS_PMPI_PROGRESS_H

#include "mpi/context.h"

void fs_progress_start(void);
void fs_progress_stop(void);

/* Polls farside once, and says whether there was work. A failure is left to the call it hits. */
bool fs_progress_windows(void);

/* Getting called from the host's loop. Without such a hook, the helper serves windows. */
void fs_hook_add(void);
void fs_hook_remove(void);

/* The host is about to finalise, or to end a session. */
void fs_hook_before_finalize(void);

/* While it is set, this thread's waits give the host no turn. */
void fs_progress_spare_host(bool spare);

#endif
