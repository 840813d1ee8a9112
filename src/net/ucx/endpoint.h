/* UCX endpoints, made on first use. Not to be made or closed inside a UCX callback. */
#ifndef FS_NET_UCX_ENDPOINT_H
#define FS_NET_UCX_ENDPOINT_H

#include "net/peer.h"

/* Sets peer->endpoint, and what the peer says of it, unless that is done. */
farside_status_t fs_endpoint_open(fs_peer_t *peer);

/* Cancels what is in flight to a failed peer, where UCX can. */
void fs_endpoint_abort(fs_peer_t *peer);

/* Whether a failed peer has an endpoint, a new one if need be, on which to tell it so. */
bool fs_endpoint_reopen(fs_peer_t *peer);

/* Closes all endpoints in good order, as far as the peers let that happen by `deadline`. */
void fs_endpoints_close(fs_net_t *net, int64_t deadline);

#endif
