/*
 * XPMEM, a kernel module by which a process maps another's private memory. The kernel keeps such a
 * mapping in step with its owner's, so it can be cached like one of a heap. For that, a process's
 * addresses count as further offsets of its heap's file.
 */
#ifndef FS_NET_SHM_XPMEM_H
#define FS_NET_SHM_XPMEM_H

#include "base/guard.h"
#include "net/peer.h"

#define FS_PRIVATE_OFFSETS (UINT64_C(1) << 63)

static inline bool fs_share_is_private(const fs_share_t *share)
{
    return share->extent_offset >= FS_PRIVATE_OFFSETS;
}

/*
 * Its pages vanish when their owner dies. A thread that touches one then finds zeros, and fails the
 * peer. It must not hold the mutex.
 */
typedef struct fs_xpmem_mapping {
    fs_guard_t guard;
    fs_peer_t *peer;
    bool replaced;
} fs_xpmem_mapping_t;

#define FS_VANISHED_TEXT "its process has ended, or has unmapped a window's memory"

/* `poll` is how a thread makes a failure known at once. */
void fs_xpmem_start(fs_net_t *net, bool (*poll)(fs_net_t *net));
void fs_xpmem_stop(fs_net_t *net);

/* Whether peers can map this process. The first call allows that. */
bool fs_xpmem_open(fs_net_t *net);

/* As fs_heap_share, for memory outside the heap. */
fs_share_t fs_xpmem_share(fs_net_t *net, const void *memory, uint64_t bytes);

farside_status_t fs_xpmem_attach(fs_peer_t *peer, fs_range_t extent, fs_xpmem_mapping_t *mapping,
                                 void **memory);
void fs_xpmem_detach(fs_xpmem_mapping_t *mapping);

/* After the last of the peer's mappings. */
void fs_xpmem_forget(fs_peer_t *peer);

#endif
