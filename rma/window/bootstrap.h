/* The collective part of making a window: what the ranks tell each other, and agreeing. */
#ifndef FS_RMA_WINDOW_BOOTSTRAP_H
#define FS_RMA_WINDOW_BOOTSTRAP_H

#include "rma/core/window.h"

enum fs_rank_info_flags {
    FS_RANK_DESCRIBED = 1 << 0, /* its description follows */
    FS_RANK_REGISTERS = 1 << 1,
    FS_RANK_WORD_ATOMICS = 1 << 2,
    FS_RANK_NONCONTIG = 1 << 3
};

/* What is kept of every rank, even in the largest group. */
typedef struct fs_rank_info {
    uint8_t protocol; /* stays first in every version */
    uint8_t status;
    uint8_t flavor;
    uint8_t flags;
    uint32_t address_bytes;
    uint64_t context;
    uint64_t window;
    uint64_t known_group; /* of this size, in which it has all addresses */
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
fs_peer_t *fs_member_peer(const farside_win_t *win, int rank);

/* Whether that context may be `rank`. A peer can finish the bootstrap, and send, before we do. */
static inline bool fs_window_admits(const farside_win_t *win, int rank, uint64_t context)
{
    return !win->bootstrapped || fs_member_of(win, rank)->info.context == context;
}

typedef struct fs_bootstrap {
    farside_context_t *context;
    const farside_group_t *group;
    size_t member_bytes;
    char *gathered; /* member_bytes for each rank */
    /* So that a rank with no memory can still tell a small group so. */
    _Alignas(8) char room[16 << 10];
} fs_bootstrap_t;

/* Checks the caller's group. A rank with a bad one cannot even tell the others. */
farside_status_t fs_group_read(farside_group_t *group, const farside_group_t *given);

farside_status_t fs_bootstrap_open(fs_bootstrap_t *bootstrap, farside_context_t *context,
                                   const farside_group_t *group, farside_flavor_t flavor);
void fs_bootstrap_close(fs_bootstrap_t *bootstrap);

/*
 * All below are collective, and release the mutex. They take this rank's outcome so far, and
 * return the same status on all ranks, unless the host's allgather itself fails.
 */

/* Fills in the window's members and learns their addresses. After a failure `win` may be null. */
farside_status_t fs_bootstrap_exchange(fs_bootstrap_t *bootstrap, farside_win_t *win,
                                       farside_status_t status);

enum { FS_VOTE_BYTES = 24 };

/* Gathers FS_VOTE_BYTES from each rank; null sends zeros. */
farside_status_t fs_bootstrap_agree(fs_bootstrap_t *bootstrap, farside_status_t status,
                                    const void *vote);
void fs_bootstrap_read_vote(const fs_bootstrap_t *bootstrap, int rank, void *vote);

#endif
