/* Each side keeps the other moving: farside's waits poll the host, and the host's poll farside. */
#ifndef FS_PMPI_PROGRESS_H
#define FS_PMPI_PROGRESS_H

#include <stdbool.h>

void fs_progress_start(void);
void fs_progress_stop(void);

/* Polls the host once. The argument is ignored. */
void fs_progress_host(void *unused);

/* Polls farside once, and says whether there was work. A failure is left to the call it hits. */
bool fs_progress_windows(void);

#endif
