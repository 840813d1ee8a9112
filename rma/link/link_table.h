/* A window's links, which are made on first use. */
#ifndef FS_RMA_LINK_LINK_TABLE_H
#define FS_RMA_LINK_LINK_TABLE_H

#include "rma/link/link.h"

farside_status_t fs_link_create(farside_win_t *win, int rank, fs_peer_t *peer,
                                uint64_t remote_window, fs_link_t **created);

farside_status_t fs_link_find_slowly(farside_win_t *win, int rank, fs_link_t **link);

/* Checks the rank and makes the link. It may release the mutex to ask the host for an address. */
static inline farside_status_t fs_link_find(farside_win_t *win, int rank, fs_link_t **link)
{
    *link = (unsigned)rank < (unsigned)win->size ? fs_link_at(win, rank) : NULL;
    return FS_LIKELY(*link) ? FARSIDE_OK : fs_link_find_slowly(win, rank, link);
}

#endif
