/*
 * Order across routes. No path orders anything against another, so an operation first waits for
 * those before it that took a different one. A link that stays on one path never waits.
 */
#ifndef FS_RMA_LINK_ORDER_H
#define FS_RMA_LINK_ORDER_H

#include "rma/link/region_table.h"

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

/* The path that puts and gets, or atomics, take to a region unless their shape rules it out. */
static inline fs_path_t fs_region_path(const fs_link_t *link, const fs_region_t *region,
                                       bool atomic)
{
    if (FS_UNLIKELY(atomic && link->win->word_atomics))
        return FS_PATH_WORD;
    if (region->direct)
        return FS_PATH_DIRECT;
    return region->key && !atomic ? FS_PATH_RDMA : FS_PATH_FRAMES;
}

/* Before an operation on `path`: waits for the other paths, and passes or asks the gate. */
farside_status_t fs_link_open_path(fs_link_t *link, fs_path_t path);

/* Also after an operation: while that waited, another thread may have found the path finished. */
static inline void fs_link_note_path(fs_link_t *link, fs_path_t path)
{
    link->paths |= path;
    if (FS_UNLIKELY(link->paths != path))
        fs_access_withdraw(&link->access);
}

void fs_link_set_region(fs_link_t *link, fs_region_t *region);

/* Once the path is open: publishes the access descriptor, unless the link is on another too. */
FS_INLINE void fs_link_publish(fs_link_t *link, fs_region_t *region, fs_path_t path)
{
    fs_link_note_path(link, path);
    if (!region || link->paths != path || !link->epoch || link->broken.status ||
        region->memory.device || fs_list_linked(&region->retired_node))
        return;
    if (FS_UNLIKELY(link->win->flavor == FARSIDE_FLAVOR_DYNAMIC)) {
        /* Without a count to look at, each use of a key has to poll for news of a detach. */
        if (path == FS_PATH_RDMA && !link->access.detaches)
            return;
        fs_access_withdraw(&link->access);
        link->access.detaches_known = fs_stream_of(link->peer)->revokes_taken;
    }
    if (region != link->access.region)
        fs_link_set_region(link, region);
    fs_access_set_paths(&link->access, fs_region_path(link, region, false) & path,
                        fs_region_path(link, region, true) & path);
}

#endif
