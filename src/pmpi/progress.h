/* Each side keeps the other moving: farside's waits poll the host, and the host's poll farside. */
#ifndef FS_PMPI_PROGRESS_H
#define FS_PMPI_PROGRESS_H

/* Hooks farside into the host's progress loop. Without a hook, the helper thread serves windows. */
void fs_progress_start(void);
void fs_progress_stop(void);

/* Polls the host once. The argument is ignored. */
void fs_progress_host(void *unused);

#endif
