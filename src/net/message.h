/* The carrier that reaches any peer: UCX's active messages. This is their sending side. */
#ifndef FS_NET_MESSAGE_H
#define FS_NET_MESSAGE_H

#include "net/peer.h"
#include "net/ucx.h"

enum { FS_MESSAGE_ID = 1 };

typedef enum fs_message_kind {
    /* Numbered, and delivered in order: */
    FS_MESSAGE_HELLO, /* the first, with the sender's address */
    FS_MESSAGE_FRAME,
    /* Not numbered: */
    FS_MESSAGE_PROBE,
    FS_MESSAGE_ECHO,
    FS_MESSAGE_DISCONNECTED, /* the sender has given up on us */
    /* Nor these, of parting.h, with the two counts of numbered ones: */
    FS_MESSAGE_PART,
    FS_MESSAGE_AGREE,
    FS_MESSAGE_STAY
} fs_message_kind_t;

/* Starts the payload. UCX's own header is not used, since some transports keep it tiny. */
typedef struct fs_envelope {
    uint32_t protocol;
    uint32_t kind;
    uint64_t sender;
    uint64_t number;
} fs_envelope_t;

typedef struct fs_message {
    fs_list_t node; /* among the peer's sending or held ones */
    fs_peer_t *peer;
    fs_pool_t *pool;       /* null if it came from malloc */
    size_t bytes;          /* of the body */
    ucp_dt_iov_t parts[2]; /* the second is borrowed, or empty */
    fs_envelope_t envelope;
    char body[];
} fs_message_t;

/* Of a body of `bytes`; null if there is no memory. */
fs_message_t *fs_message_make(fs_peer_t *peer, fs_pool_t *pool, size_t bytes);
void fs_message_free(fs_message_t *message);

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
