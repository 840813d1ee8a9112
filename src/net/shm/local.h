/* Peers on this host: getting at their files, and telling whether they are still there. */
#ifndef FS_NET_SHM_LOCAL_H
#define FS_NET_SHM_LOCAL_H

#include "net/peer.h"

/* Makes this context one that peers of this host can attach to, as far as the system allows. */
void fs_local_start(fs_net_t *net, fs_address_t *address);
void fs_local_stop(fs_net_t *net);

/* Whether there ought to be a way between the two. Both work this out alike. */
bool fs_addresses_share_host(const fs_address_t *own, const fs_address_t *other);

/* Tries the way, and marks our presence in the peer's heap. It sets peer->local. */
void fs_local_attach(fs_peer_t *peer);
void fs_local_detach(fs_peer_t *peer);

/* A new descriptor for one of an attached peer's files, or -1. It needs no mutex. */
int fs_local_open(const fs_peer_t *peer, fs_address_file_kind_t kind);

/* Whether the context with that tag is attached to the owner's heap still. It needs no mutex. */
bool fs_local_is_present(const fs_peer_t *owner, uint32_t tag);

#endif
