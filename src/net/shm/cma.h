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

#endif
