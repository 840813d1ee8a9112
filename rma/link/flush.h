/* Completing operations. */
#ifndef FS_RMA_LINK_FLUSH_H
#define FS_RMA_LINK_FLUSH_H

#include "rma/link/link.h"

/* Flushes those of `routes` that the link has taken. Errors stay for the next flush of the link. */
void fs_link_flush_routes(fs_link_t *link, unsigned routes, fs_reach_t reach, bool waits);

/* Waits for the operations that took other routes than these, and forgets those routes. */
farside_status_t fs_link_leave_routes(fs_link_t *link, unsigned kept);

/* Before a record that must follow all operations, such as an unlock. */
static inline void fs_link_flush_past_frames(fs_link_t *link, bool waits)
{
    const unsigned others = FS_VIA_ANY & ~(FS_VIA_FRAMES | FS_VIA_DIRECT);
    if (link->origin.routes & others)
        fs_link_flush_routes(link, others, FS_REACH_REMOTE, waits);
}

/* Sets going what completion needs, so that several links can complete at once. Never waits. */
void fs_link_start_flush(fs_link_t *link, fs_reach_t reach);

/* Waits, and returns the link's first error. A link with anything unfinished stays dirty. */
farside_status_t fs_link_finish_flush(fs_link_t *link, fs_reach_t reach);

static inline farside_status_t fs_link_flush(fs_link_t *link, fs_reach_t reach)
{
    if (!fs_list_linked(&link->origin.dirty_node) && !link->broken.status &&
        !link->origin.fault.status)
        return FARSIDE_OK;
    fs_link_start_flush(link, reach);
    return fs_link_finish_flush(link, reach);
}

/*
 * For the end of an epoch whose target waits for our signal, which follows the records. We need not
 * wait for them too, unless a load could pass them, or the target may refuse their addresses.
 */
static inline fs_reach_t fs_reach_before_signal(const fs_link_t *link)
{
    const farside_win_t *win = link->win;
    bool waits = win->flavor == FARSIDE_FLAVOR_SHARED || link->rank == win->rank ||
                 win->flavor == FARSIDE_FLAVOR_DYNAMIC;
    return waits ? FS_REACH_REMOTE : FS_REACH_SIGNAL;
}

/* Visits the dirty links alone. */
farside_status_t fs_window_flush(farside_win_t *win, fs_reach_t reach);

#endif
