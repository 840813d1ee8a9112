/* Memory that UCX may read and write for peers, and their keys to it. */
#ifndef FS_NET_UCX_REGISTRATION_H
#define FS_NET_UCX_REGISTRATION_H

#include "gpu/memory.h"
#include "net/peer.h"

enum { FS_LARGEST_KEY = 2048 };

/* Zero is none. */
typedef struct fs_registration {
    struct ucp_mem *handle;
    void *key; /* packed, for peers */
    size_t key_bytes;
} fs_registration_t;

/* FARSIDE_OK if UCX can be given that kind of device memory. A card may still not reach it. */
farside_status_t fs_net_check_kind(const fs_net_t *net, fs_memory_kind_t kind);

farside_status_t fs_register(fs_net_t *net, void *memory, size_t bytes, fs_memory_kind_t kind,
                             fs_registration_t *registration);

void fs_deregister(fs_net_t *net, fs_registration_t *registration);

/* A peer's registration, as one of its endpoints knows it. */
typedef struct ucp_rkey fs_key_t;

farside_status_t fs_key_unpack(struct ucp_ep *endpoint, const void *packed, fs_key_t **key);

/* Null is ignored. */
void fs_key_destroy(fs_key_t *key);

#endif
