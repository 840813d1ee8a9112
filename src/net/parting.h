/*
 * Giving back the endpoint to a peer that no window has used for a while.
 *
 * UCX pairs the two sides' endpoints, and takes the end of one for a failure. So one side proposes,
 * and sends nothing until it has heard from the other. That one agrees if it has no use for the
 * endpoint either, and no numbered message is on its way. Both then start from the beginning.
 */
#ifndef FS_NET_PARTING_H
#define FS_NET_PARTING_H

#include "net/ucx/message.h"

/* Each link is one user. */
static inline void fs_peer_retain(fs_peer_t *peer)
{
    peer->users++;
}

static inline void fs_peer_release(fs_peer_t *peer)
{
    peer->users--;
    peer->used_at = peer->net->now;
}

/* Whether a new user has to wait before it sends anything. */
static inline bool fs_peer_is_parting(const fs_peer_t *peer)
{
    return (peer->proposed || peer->closing) && !peer->fault.status;
}

/* For a peer without users, now and then. Returns whether it has parted, and holds nothing. */
bool fs_parting_advance(fs_peer_t *peer);

/* Takes a message of the three kinds. It may run in UCX's callback. */
farside_status_t fs_parting_hear(fs_peer_t *peer, fs_message_kind_t kind, const void *body,
                                 size_t bytes);

#endif
