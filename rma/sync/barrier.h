/* A window's own barrier, which serves while it waits and does not hang on a dead rank. */
#ifndef FS_RMA_SYNC_BARRIER_H
#define FS_RMA_SYNC_BARRIER_H

#include "rma/core/window.h"

/* By dissemination. Once it has missed a rank it fails for good, and synchronises nothing. */
farside_status_t fs_barrier(farside_win_t *win, const char *what);

/* After that, for free: waits until each living rank has begun to free the window. */
void fs_barrier_among_survivors(farside_win_t *win);

#endif
