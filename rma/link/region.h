/* Asking a target about its memory, and preparing the routes that reach it. */
#ifndef FS_RMA_LINK_REGION_H
#define FS_RMA_LINK_REGION_H

#include "rma/link/region_table.h"

/* Whether the settings let the link take a route. */
static inline bool fs_link_allows(const fs_link_t *link, farside_route_t route)
{
    if (link->peer->only_frames)
        return route == FARSIDE_ROUTE_FRAMES;
    return fs_route_allowed(&link->win->context->settings, route);
}

/* Whether an endpoint is worth opening for puts and gets. */
static inline bool fs_link_may_take_rdma(const fs_link_t *link)
{
    return fs_link_allows(link, FARSIDE_ROUTE_RDMA) &&
           !(link->peer->shm_allowed && fs_link_allows(link, FARSIDE_ROUTE_FRAMES));
}

/*
 * Whether they are to use keys, once the peer is connected. Without hardware UCX would send a
 * message for each, which frames beat. A detach needs some way to tell us, too.
 */
static inline bool fs_link_takes_rdma(const fs_link_t *link)
{
    return fs_link_may_take_rdma(link) && (!link->access.is_dynamic || link->access.detaches) &&
           (link->peer->hardware || !fs_link_allows(link, FARSIDE_ROUTE_FRAMES));
}

farside_status_t fs_link_describe_slowly(fs_link_t *link);

/* Sets link->origin.whole and link->access.control. It may wait for the target. */
static inline farside_status_t fs_link_describe(fs_link_t *link)
{
    return FS_LIKELY(link->origin.described) ? FARSIDE_OK : fs_link_describe_slowly(link);
}

/* Maps it if that can be done, and finds its routes. */
farside_status_t fs_region_prepare(fs_link_t *link, fs_region_t *region);

/* How many the rank has. If that may have changed and cannot be read, it waits for an answer. */
farside_status_t fs_link_count_counters(fs_link_t *link, uint32_t *counters);

#endif
