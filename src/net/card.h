/* A context's address: all that another context needs in order to reach it. */
#ifndef FS_NET_CARD_H
#define FS_NET_CARD_H

#include "base/compiler.h"

/* Raise it with any change to cards, rings, messages, records, briefs or control blocks. */
enum { FS_PROTOCOL = 1 };

enum fs_card_flags {
    FS_CARD_SHORTCUTS = 1 << 0, /* UCX_TLS allows shared memory */
    FS_CARD_HELPER = 1 << 1     /* a thread answers probes, whatever the application does */
};

/* A descriptor of the card's process. The inode tells it from a later use of the number. */
typedef struct fs_card_file {
    int64_t fd;
    uint64_t inode;
} fs_card_file_t;

/* The UCX worker's address follows it. */
typedef struct fs_card {
    uint32_t protocol; /* stays first in every version */
    uint32_t bytes;    /* with the worker's address */
    uint64_t id;
    uint64_t machine;
    uint64_t host;
    int32_t pid;
    uint32_t flags;
    fs_card_file_t heap;
    fs_card_file_t bell;
    uint64_t mailbox_offset;
    uint32_t ring_bytes;
    uint32_t ring_slots; /* zero without a mailbox */
} fs_card_t;

#endif
