/* Shared windows. */
#ifndef FS_RMA_WINDOW_SHARED_H
#define FS_RMA_WINDOW_SHARED_H

#include "rma/window/bootstrap.h"

/*
 * Collective, after the introduction: maps every rank's part, side by side unless all said that
 * they need not be. A rank that did not say so has exposed no memory yet, only its size.
 */
farside_status_t fs_shared_assemble(fs_vote_t *vote, farside_win_t *win, int64_t alignment);

#endif
