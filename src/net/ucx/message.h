/* The carrier that reaches any peer: UCX's active messages. This is their sending side. */
#ifndef FS_NET_UCX_MESSAGE_H
#define FS_NET_UCX_MESSAGE_H

#include "net/peer.h"
#include "net/ucx/envelope.h"

/* Sends one that is not numbered, if that can be done now. */
void fs_message_signal(fs_peer_t *peer, fs_message_kind_t kind);

void fs_messages_start(fs_net_t *net);

/* Makes messages the peer's carrier. */
farside_status_t fs_message_connect(fs_peer_t *peer);

/* Whether a payload is best sent from where it lies, which saves a copy. */
static inline bool fs_message_suits_zero_copy(const fs_peer_t *peer, int64_t bytes)
{
    int64_t most = (int64_t)peer->zero_copy.most_bytes;
    return most && bytes >= most / 2 && peer->sending_count == 0;
}

/*
 * Sends the open frame with the payload as its end. That memory is in use until zero_copy.ended has
 * reached what zero_copy.begun then is, or the peer has failed.
 */
void fs_message_send_zero_copy(fs_peer_t *peer, const void *payload, size_t bytes);

void fs_message_probe(fs_peer_t *peer);
void fs_message_disconnect(fs_peer_t *peer);

/* After the worker is gone. */
void fs_messages_free(fs_peer_t *peer);

#endif
