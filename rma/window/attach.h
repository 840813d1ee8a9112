/* Attaching memory to a dynamic window, and detaching it. */
#ifndef FS_RMA_WINDOW_ATTACH_H
#define FS_RMA_WINDOW_ATTACH_H

#include "rma/core/window.h"

void fs_attachments_free(farside_win_t *win);

#endif
