/* The carrier that reaches any peer: UCX's active messages. This is their sending side. */
#ifndef FS_NET_UCX_MESSAGE_H
#define FS_NET_UCX_MESSAGE_H

#include "net/peer.h"
#include "net/ucx/envelope.h"

/* Sends one that is not numbered, with a small body. False if it could not even be started. */
bool fs_message_signal(fs_peer_t *peer, fs_message_kind_t kind, const void *body, size_t bytes);

void fs_messages_start(fs_net_t *net);

/* Makes messages the peer's carrier. */
farside_status_t fs_message_connect(fs_peer_t *peer);

/*
 * A long payload can be sent from where it lies, which saves a copy. That memory is on loan until
 * peer->loans_returned has reached what peer->loans then was, or the peer has failed.
 */
static inline bool fs_message_may_borrow(const fs_peer_t *peer, int64_t bytes)
{
    return peer->loan_bytes && bytes >= (int64_t)peer->loan_bytes / 2 && peer->sending_count == 0;
}

/* Sends the open frame with the payload as its end. */
void fs_message_send_borrowed(fs_peer_t *peer, const void *payload, size_t bytes);

void fs_message_probe(fs_peer_t *peer);
void fs_message_disconnect(fs_peer_t *peer);

/* After the worker is gone. */
void fs_messages_free(fs_peer_t *peer);

#endif
