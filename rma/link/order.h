/*
 * Order across routes. No route orders anything against another, so an operation first waits for
 * those before it that took a different one. A link that stays on one route never waits.
 */
#ifndef FS_RMA_LINK_ORDER_H
#define FS_RMA_LINK_ORDER_H

#include "rma/link/region_table.h"

/* Whether the link is using frames: one more record then keeps the order without a wait. */
static inline bool fs_link_is_in_frames(const fs_link_t *link)
{
    return (link->origin.routes & FS_VIA_FRAMES) && !fs_link_is_executed(link);
}

/* Those of the link's routes that are not idle. */
static inline unsigned fs_link_busy_routes(fs_link_t *link)
{
    unsigned busy = 0;
    for (unsigned left = link->origin.routes; left; left &= left - 1) {
        const fs_route_t *route = fs_routes[fs_first_route(left)];
        busy |= route->is_idle && !route->is_idle(link) ? left & -left : 0;
    }
    return busy;
}

/* Before an operation takes a route, and again after: another thread may have found it idle since.
 */
static inline void fs_link_note_route(fs_link_t *link, fs_route_id_t route)
{
    link->origin.routes |= 1U << route;
    if (FS_UNLIKELY(link->origin.routes != 1U << route))
        fs_access_withdraw(&link->access);
}

void fs_link_set_region(fs_link_t *link, fs_region_t *region);

/* Once a route is open: publishes the access descriptor, unless the link is on another too. */
FS_INLINE void fs_link_publish(fs_link_t *link, fs_region_t *region, fs_route_id_t route)
{
    unsigned only = 1U << route;
    fs_link_note_route(link, route);
    if (!(only & (FS_VIA_DIRECT | FS_VIA_FRAMES)) || !region || link->origin.routes != only ||
        !link->origin.epoch || link->broken.status || region->memory.device ||
        fs_list_linked(&region->retired_node))
        return;
    if (region != link->access.region || link->access.detaches_known != fs_link_revokes_taken(link))
        fs_link_set_region(link, region);
    fs_access_open(&link->access, 1U << region->usual[0] & only, 1U << region->usual[1] & only);
}

#endif
