/* Completing operations. */
#ifndef FS_RMA_LINK_FLUSH_H
#define FS_RMA_LINK_FLUSH_H

#include "rma/link/stream.h"

typedef enum fs_reach { FS_REACH_LOCAL, FS_REACH_REMOTE } fs_reach_t;

/* Sets going what completion needs, so that several links can complete at once. Never waits. */
void fs_link_start_flush(fs_link_t *link, fs_reach_t reach);

/* Waits for what has been set going, and returns the link's first error. */
farside_status_t fs_link_finish_flush(fs_link_t *link, fs_reach_t reach);

static inline farside_status_t fs_link_flush(fs_link_t *link, fs_reach_t reach)
{
    if (!fs_list_linked(&link->dirty_node) && !link->broken.status && !link->fault.status)
        return FARSIDE_OK;
    fs_link_start_flush(link, reach);
    return fs_link_finish_flush(link, reach);
}

/* The first completes the frames alone, and the second all that goes past them. Errors stay for the
 * next flush. */
void fs_link_flush_frames(fs_link_t *link);
void fs_link_flush_rdma(fs_link_t *link);
void fs_link_start_rdma_flush(fs_link_t *link);

/* Visits the dirty links alone. */
farside_status_t fs_window_flush(farside_win_t *win, fs_reach_t reach);

#endif
