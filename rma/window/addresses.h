/* Filling in a window's directory, together. */
#ifndef FS_RMA_WINDOW_ADDRESSES_H
#define FS_RMA_WINDOW_ADDRESSES_H

#include "rma/core/window.h"
#include "rma/window/vote.h"

/* Collective. The directory is empty, or null if there was no memory for it. */
farside_status_t fs_addresses_exchange(fs_vote_t *vote, farside_win_t *win);

#endif
