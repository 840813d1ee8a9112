/*
 * The route of single copies: the origin reaches the private memory of a neighbour by cross-memory
 * attach. It serves a target that computes, since frames are as fast to one that polls.
 */
#ifndef FS_RMA_ROUTE_CMA_H
#define FS_RMA_ROUTE_CMA_H

#include "rma/link/link.h"

/* For a short operation: a quick look, which rules out most. */
FS_INLINE bool fs_cma_may_suit(const fs_link_t *link)
{
    const fs_peer_t *peer = link->peer;
    return peer->sleeping && peer->cma_until >= 0 && fs_link_is_executed(link) &&
           FS_UNLIKELY(peer->looks_left ||
                       atomic_load_explicit(peer->sleeping, memory_order_relaxed));
}

#endif
