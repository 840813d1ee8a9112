/* A context's address: all that another context needs in order to reach it. */
#ifndef FS_NET_ADDRESS_H
#define FS_NET_ADDRESS_H

#include "base/compiler.h"

/* Raise it with any change to addresses, rings, messages, records, rank infos or control blocks. */
enum { FS_PROTOCOL = 5 };

enum fs_address_flags {
    FS_ADDRESS_SHM = 1 << 0,      /* UCX_TLS allows shared memory */
    FS_ADDRESS_HELPER = 1 << 1,   /* a thread answers probes, whatever the application does */
    FS_ADDRESS_MEMCHECK = 1 << 2, /* it runs under Memcheck, which sees no other process's stores */
    FS_ADDRESS_DMA = 1 << 3 /* its cards are known to read memory by DMA, and so words whole */
};

/* A descriptor of the address's process. The inode tells it from a later use of the number. */
typedef struct fs_address_file {
    int64_t fd;
    uint64_t inode;
} fs_address_file_t;

typedef enum fs_address_file_kind {
    FS_FILE_HEAP,
    FS_FILE_WAKEUP,
    FS_ADDRESS_FILES
} fs_address_file_kind_t;

/* Once the context has a UCX worker, that one's address follows it. Nothing else changes. */
typedef struct fs_address {
    uint32_t protocol; /* stays first in every version */
    uint32_t bytes;    /* with the worker's address */
    uint64_t id;
    uint64_t machine;
    uint64_t host;
    uint64_t network; /* zero if it serves no descriptors */
    uint64_t secret[2];
    int32_t thread; /* that outlives the process's first one, for /proc */
    uint32_t flags;
    fs_address_file_t files[FS_ADDRESS_FILES];
    uint64_t mailbox_offset;
    uint32_t ring_bytes; /* of its frames that one reader may hold */
    uint32_t ring_slots; /* zero without a mailbox */
} fs_address_t;

/* What stands for the context in the heaps that it maps. Never zero. */
static inline uint32_t fs_address_tag(const fs_address_t *address)
{
    return (uint32_t)(address->id >> 33) + 1;
}

#endif
