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

#endif
