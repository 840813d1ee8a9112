/* A transfer on one engine, in pieces, so that the CPU's share overlaps the device's. */
#ifndef FS_GPU_PIPELINE_H
#define FS_GPU_PIPELINE_H

#include "gpu/engine.h"

/* to = to op from. A copy is FARSIDE_OP_REPLACE on bytes. */
typedef struct fs_device_transfer {
    const fs_buffer_t *buffers[FS_SIDES];
    int64_t positions[FS_SIDES];
    int64_t bytes;
    farside_op_t op;
    farside_element_t element;
} fs_device_transfer_t;

/*
 * Each side is host memory or the engine's, or the transfer is a contiguous copy between devices of
 * its driver. FARSIDE_ERR_UNSUPPORTED, with nothing changed, if it needs a kernel that is missing;
 * a copy to or from the host never does. Nothing is in flight on return, even after an error.
 */
farside_status_t fs_pipeline_run(fs_engine_t *engine, const fs_device_transfer_t *transfer);

/* Pinned memory for one piece. */
typedef struct fs_space {
    char *data; /* for the bytes of a side that is on the host */
    fs_segment_t *tables[FS_SIDES];
    int capacity; /* of each table */
} fs_space_t;

/* Which parts of its space a transfer needs until the stream has passed it. */
typedef struct fs_space_use {
    bool data; /* a host target must then be filled from there */
    bool tables;
} fs_space_use_t;

/*
 * For work of fs_engine_use: starts a copy and does not wait. FARSIDE_ERR_UNSUPPORTED unless that
 * takes one piece. Without `data`, a host side has to be pinned.
 */
farside_status_t fs_pipeline_start(fs_engine_t *engine, const fs_device_transfer_t *transfer,
                                   fs_space_t space, fs_space_use_t *use);

/* transfer.c: the engine that can do it alone, and in place; null if there is none. */
fs_engine_t *fs_transfer_engine(const fs_device_transfer_t *transfer);

#endif
