/* What the ranks of a window have told each other. */
#ifndef FS_RMA_CORE_MEMBER_H
#define FS_RMA_CORE_MEMBER_H

#include "rma/core/protocol.h"
#include "rma/core/window.h"

enum fs_rank_info_flags {
    FS_RANK_DESCRIBED = 1 << 0, /* its description follows */
    FS_RANK_REGISTERS = 1 << 1, /* if the window needs that */
    FS_RANK_HAS_REGISTERED = 1 << 2,
    FS_RANK_NONCONTIG = 1 << 3,
    FS_RANK_SEVERAL_CARDS = 1 << 4,
    FS_RANK_TAKES_DC = 1 << 5
};

/* What is kept of every rank, even in the largest group. */
typedef struct fs_rank_info {
    uint8_t protocol; /* stays first in every version */
    uint8_t status;
    uint8_t flavor;
    uint8_t flags;
    uint32_t host; /* ranks with the same, unless it is zero, need no RDMA between them */
    uint64_t context;
    uint64_t window : 48;
    uint64_t card : 16;        /* a hash of the name of its first; zero for none */
    uint64_t known_group : 48; /* the instance of its latest directory of this shape */
    uint64_t address_bytes : 16;
} fs_rank_info_t;

/* In a small group, each rank's description travels with its info. */
typedef struct fs_member {
    fs_rank_info_t info;
    fs_description_t description;
    char credentials[sizeof(fs_ipc_handle_t)];
} fs_member_t;

enum { FS_INLINE_DESCRIPTION = sizeof(fs_member_t) - sizeof(fs_rank_info_t) };

static inline fs_member_t *fs_member_of(const farside_win_t *win, int rank)
{
    return (fs_member_t *)(void *)(win->members + (size_t)rank * win->member_bytes);
}

/* Null unless all of the address that the rank has announced is known. */
static inline fs_peer_t *fs_member_peer(const farside_win_t *win, int rank)
{
    const fs_rank_info_t *info = &fs_member_of(win, rank)->info;
    fs_peer_t *peer = fs_peer_find(&win->context->net, info->context);
    return peer && (peer->worker_address || info->address_bytes <= sizeof(fs_address_t)) ? peer
                                                                                         : NULL;
}

/* Whether that context may be `rank`. A peer can finish the bootstrap, and send, before we do. */
static inline bool fs_window_admits(const farside_win_t *win, int rank, uint64_t context)
{
    return !win->bootstrapped || fs_member_of(win, rank)->info.context == context;
}

#endif
