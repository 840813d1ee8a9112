/* The table that each collective library fills. No vendor type or result passes through it. */
#ifndef FS_GPU_COLLECTIVE_LIBRARY_H
#define FS_GPU_COLLECTIVE_LIBRARY_H

#include "gpu/device.h"

/* What the ranks of a communicator find each other by. Plain bytes, sent as they are. */
typedef struct fs_collective_id {
    char bytes[128];
} fs_collective_id_t;

/* Contiguous device memory, to or from one rank. */
typedef struct fs_message {
    void *address;
    int64_t bytes;
    int peer;
    bool incoming;
} fs_message_t;

/* Messages that are sent and received as one group. */
typedef struct fs_round {
    fs_message_t *messages;
    int count;
    fs_marker_t marker;
} fs_round_t;

/* The library's entry points and its communicator, in one block from malloc. */
typedef struct fs_collective_handle fs_collective_handle_t;

/* All but `bind` need the device's context to be current. */
typedef struct fs_collective_library {
    const char *file;
    farside_status_t (*bind)(void *library, fs_collective_handle_t **handle);
    farside_status_t (*make_id)(fs_collective_handle_t *handle, fs_collective_id_t *id);
    farside_status_t (*join)(fs_collective_handle_t *handle, const fs_collective_id_t *id, int rank,
                             int size);
    /* Whether the latest `join` or `post` has taken effect. Nothing else may be posted before. */
    farside_status_t (*settled)(fs_collective_handle_t *handle, bool *settled);
    farside_status_t (*post)(fs_collective_handle_t *handle, const fs_round_t *round);
    /* Harmless without a communicator. */
    void (*leave)(fs_collective_handle_t *handle, bool abort);
} fs_collective_library_t;

extern const fs_collective_library_t fs_nccl_library;
extern const fs_collective_library_t fs_rccl_library;

#endif
