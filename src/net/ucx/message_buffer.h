/* A message in memory: one that is being sent, or one that is held until its turn. */
#ifndef FS_NET_UCX_MESSAGE_BUFFER_H
#define FS_NET_UCX_MESSAGE_BUFFER_H

#include "net/peer.h"
#include "net/ucx/envelope.h"
#include "net/ucx/ucx.h"

typedef struct fs_message {
    fs_list_t node; /* among the peer's sending or held ones */
    fs_peer_t *peer;
    fs_pool_t *pool;       /* null if it came from malloc */
    size_t bytes;          /* of the body */
    ucp_dt_iov_t parts[2]; /* the second is sent from where it lies, or is empty */
    fs_envelope_t envelope;
    char body[];
} fs_message_t;

/* With a body of `bytes`; null if there is no memory. */
static inline fs_message_t *fs_message_make(fs_peer_t *peer, fs_pool_t *pool, size_t bytes)
{
    fs_message_t *message = pool ? fs_pool_get(pool) : malloc(sizeof *message + bytes);
    if (message) {
        message->peer = peer;
        message->pool = pool;
        message->bytes = bytes;
        message->parts[1].length = 0;
    }
    return message;
}

static inline void fs_message_free(fs_message_t *message)
{
    if (message->pool)
        fs_pool_put(message->pool, message);
    else
        free(message);
}

#endif
