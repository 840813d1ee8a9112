/*
 * Memory on a device, and a stream for collective libraries. Calls are safe from any thread, and
 * leave its current context as they found it.
 */
#ifndef FS_GPU_DEVICE_H
#define FS_GPU_DEVICE_H

#include "gpu/memory.h"

const fs_identity_t *fs_device_identity(const fs_device_t *device);

farside_status_t fs_device_alloc(fs_device_t *device, int64_t bytes, void **memory);
void fs_device_free(fs_device_t *device, void *memory);

/* Zero if the memory is gone, and another number if its address has been reused. */
uint64_t fs_device_buffer_id(const fs_device_t *device, const void *address);

/*
 * A place on the device's stream for collective libraries. Their kernels wait for each other across
 * ranks, and may deadlock unless they run in one order, so all communicators share that stream.
 */
typedef struct fs_marker {
    void *stream; /* a CUstream or hipStream_t */
    void *event;  /* null unless it is open */
} fs_marker_t;

farside_status_t fs_marker_open(fs_device_t *device, fs_marker_t *marker);
void fs_marker_close(fs_device_t *device, const fs_marker_t *marker);

/* Puts it behind all that is on the stream. */
farside_status_t fs_marker_place(fs_device_t *device, fs_marker_t *marker);
farside_status_t fs_marker_test(fs_device_t *device, const fs_marker_t *marker, bool *passed);

/* Waits for the whole stream. */
void fs_marker_drain(fs_device_t *device, const fs_marker_t *marker);

#endif
