/*
 * Cross-memory attach: one copy, by the kernel, to or from the private memory of a process on this
 * host. It is used where UCX_TLS allows `cma` and the system's rules for ptrace allow it as they
 * are.
 */
#ifndef FS_NET_SHM_CMA_H
#define FS_NET_SHM_CMA_H

#include "net/peer.h"

/* Whether it may be tried for the next moments. */
bool fs_cma_reaches(fs_peer_t *peer, int64_t now);

typedef struct fs_cma_copy {
    char *local;
    uint64_t remote;
    size_t bytes;
    bool writes;
} fs_cma_copy_t;

/* It needs no mutex. Returns how much it has copied; if that is not all, errno has the reason. */
size_t fs_cma_copy(const fs_peer_t *peer, fs_cma_copy_t copy);

/* After a failure: gives up on the peer's memory, unless `error` blames that one address. */
void fs_cma_note_failure(fs_peer_t *peer, int error);

/*
 * An offer lets the peer do part of a copy. Whoever takes it first does that part. The one who
 * makes it sends the peer its number, and has one open at a time.
 */
typedef enum fs_offer_state {
    FS_OFFER_LEFT, /* to the one who made it */
    FS_OFFER_OPEN,
    FS_OFFER_TAKEN,
    FS_OFFER_DONE
} fs_offer_state_t;

uint64_t fs_offer_make(fs_peer_t *peer);

/* Takes it back if it is still open. Never FS_OFFER_OPEN. */
fs_offer_state_t fs_offer_close(fs_peer_t *peer);

/* The peer's side: does the copy if the offer is still open. */
void fs_offer_accept(fs_peer_t *peer, uint64_t number, fs_cma_copy_t copy);

#endif
