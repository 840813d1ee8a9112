/* Peers coming and going: learning their addresses, and noticing when they fail. */
#ifndef FS_NET_PROGRESS_MEMBERSHIP_H
#define FS_NET_PROGRESS_MEMBERSHIP_H

#include "net/peer.h"

/* Finds or adds a peer, unconnected, from an untrusted address of at `most` so many bytes. */
farside_status_t fs_peer_learn(fs_net_t *net, const void *bytes, size_t most, fs_peer_t **known);

/* Whether reaching it takes UCX, and a worker or its address is missing on either side. */
bool fs_peer_lacks_worker(const fs_peer_t *peer);

/* Whoever depends on a peer calls this now and then, so that its death is noticed. */
void fs_peer_watch(fs_peer_t *peer);

/* Tells the client of the failing peers. */
void fs_peers_reap(fs_net_t *net);

/* Frees a peer without users, once its context has ended and all that it sent has been taken in. */
void fs_peer_tidy(fs_peer_t *peer);

void fs_peer_destroy(fs_peer_t *peer);

#endif
