/*
 * A communicator of NCCL or RCCL, whichever goes with a device. Calls are safe from any thread.
 * After any error the communicator is aborted, and every later call returns that error.
 */
#ifndef FS_GPU_COLLECTIVE_H
#define FS_GPU_COLLECTIVE_H

#include "gpu/collective_library.h"
#include "gpu/device.h"

typedef struct fs_collective fs_collective_t;

/* "NCCL" or "RCCL". */
const char *fs_collective_name(fs_memory_kind_t kind);

/* Loads the library, locally. */
farside_status_t fs_collective_open(fs_device_t *device, fs_collective_t **opened);

/* The communicator is idle, or aborted. Null is ignored. */
void fs_collective_close(fs_collective_t *collective);

farside_status_t fs_collective_make_id(fs_collective_t *collective, fs_collective_id_t *id);

/*
 * Begins to join the other ranks; fs_collective_joined says when that is over. Libraries older than
 * NCCL 2.14 cannot do it in the background, and wait here.
 */
farside_status_t fs_collective_join(fs_collective_t *collective, const fs_collective_id_t *id,
                                    int rank, int size);
farside_status_t fs_collective_joined(fs_collective_t *collective, bool *joined);

/*
 * Gives the library a round, which must last until it is done. If its peers are connected,
 * launching takes no help from them, and `until_launched` fixes its place among the device's
 * rounds.
 */
farside_status_t fs_collective_post(fs_collective_t *collective, fs_round_t *round,
                                    bool until_launched);
farside_status_t fs_collective_advance(fs_collective_t *collective, fs_round_t *round, bool *done);

/* Stops what some rank will never take part in. It replaces the last error. */
void fs_collective_abort(fs_collective_t *collective);
bool fs_collective_usable(fs_collective_t *collective);

#endif
