/*
 * Order across routes. No path orders anything against another, so an operation first waits for
 * those before it that took a different one. A link that stays on one path never waits.
 */
#ifndef FS_RMA_EPOCH_ORDER_H
#define FS_RMA_EPOCH_ORDER_H

#include "rma/core/link.h"

/* Whether there are records that the target may not have executed yet. */
static inline bool fs_link_frames_unfinished(const fs_link_t *link)
{
    return (link->owed & FS_OWES_FRAMES) || link->answered < link->asked;
}

/* Whether the link is using frames: one more record then keeps the order without a wait. */
static inline bool fs_link_is_in_frames(const fs_link_t *link)
{
    return (link->paths & FS_PATH_FRAMES) && fs_link_frames_unfinished(link);
}

/* Errors of the earlier operations stay for the next flush. */
farside_status_t fs_link_finish_other_paths(fs_link_t *link, fs_path_t path);

/* Before an operation on `path`. It may wait. */
static inline farside_status_t fs_link_take_path(fs_link_t *link, fs_path_t path)
{
    return FS_UNLIKELY(link->paths & ~path) ? fs_link_finish_other_paths(link, path) : FARSIDE_OK;
}

/* After it, and not before: while it waited, another thread may have found the path finished. */
static inline void fs_link_note_path(fs_link_t *link, fs_path_t path)
{
    link->paths |= path;
    bool settled = link->paths == path && link->epoch && link->gate == FS_GATE_NONE;
    link->plain_path = settled ? path : FS_PATH_NONE;
}

#endif
