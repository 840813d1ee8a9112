/* UCX's put, get and flush, and the bounce buffers. The peer's endpoint is open. */
#ifndef FS_NET_UCX_RDMA_H
#define FS_NET_UCX_RDMA_H

#include "net/ucx/registration.h"

/* Where an operation goes. */
typedef struct fs_remote {
    fs_key_t *key;
    uint64_t address;
} fs_remote_t;

typedef struct fs_rdma_op fs_rdma_op_t;

/* Comes once, with the last error set after a failure. The transfer is gone afterwards. */
typedef void (*fs_rdma_op_done_t)(fs_rdma_op_t *transfer, farside_status_t status);

/* Some operations whose end is reported together. */
struct fs_rdma_op {
    fs_rdma_op_done_t done; /* null once it has been called */
    void *arg;
    char *bounce; /* null, or net->bounce_bytes of registered memory */

    /* Of fs_rdma_op_publish. */
    fs_remote_t word;
    uint64_t written;
    uint64_t read_back;
    fs_rdma_op_t *successor;

    fs_peer_t *peer;
    fs_list_t node;
    struct fs_bounce *buffer;
    size_t pending;
    int error;
    const char *call;
};

void fs_rdma_start(fs_net_t *net);
void fs_rdma_stop(fs_net_t *net);

/* Host memory, with no transfer. If `busy` is set, the buffer is in use until a flush. */
farside_status_t fs_rdma_put(fs_peer_t *peer, const void *from, size_t bytes, fs_remote_t to,
                             bool *busy);
farside_status_t fs_rdma_get(fs_peer_t *peer, void *to, size_t bytes, fs_remote_t from, bool *busy);

/*
 * Keeps the next put from passing earlier ones in the target's card. Returns whether the next put
 * or get will follow all earlier ones; if not, the caller has to wait for those.
 */
bool fs_rdma_fence(fs_peer_t *peer);

/* Whether a transfer could have a bounce buffer now. */
bool fs_bounce_available(const fs_net_t *net);

/* The caller sets `done` and commits it, or frees it while it is empty, before the next poll. */
farside_status_t fs_rdma_op_begin(fs_peer_t *peer, bool with_bounce, fs_rdma_op_t **begun);
void fs_rdma_op_free(fs_rdma_op_t *transfer);

/* These add to a transfer, and leave errors to its `done`. */
void fs_rdma_op_put(fs_rdma_op_t *transfer, const void *from, fs_memory_kind_t kind, size_t bytes,
                    fs_remote_t to);
void fs_rdma_op_get(fs_rdma_op_t *transfer, void *to, fs_memory_kind_t kind, size_t bytes,
                    fs_remote_t from);
void fs_rdma_op_flush(fs_rdma_op_t *transfer);

/*
 * A flush that also writes `value` to a word which only grows, and ends once that has been read
 * back. A card acknowledges a put before processors can see it, but lets no read pass it. The word
 * takes the lane of short puts and the read that of all others, so all have then been seen.
 */
void fs_rdma_op_publish(fs_rdma_op_t *transfer, uint64_t value, fs_remote_t word);

/* The error of what UCX has refused to start. The transfer forgets it. */
farside_status_t fs_rdma_op_take_refusal(fs_rdma_op_t *transfer);

/* Nothing more is added. `done` may come inside this call. */
void fs_rdma_op_commit(fs_rdma_op_t *transfer);

/* Ends the transfers to a failed peer. Their memory stays until UCX lets go of it. */
void fs_rdma_ops_abandon(fs_peer_t *peer);

/* After the worker is gone. */
void fs_rdma_ops_free(fs_peer_t *peer);

#endif
