/*
 * What a collective library's caller needs from a device. Calls are safe from any thread, and
 * leave its current context as they found it.
 */
#ifndef FS_GPU_DEVICE_H
#define FS_GPU_DEVICE_H

#include "gpu/memory.h"

const fs_identity_t *fs_device_identity(const fs_device_t *device);

farside_status_t fs_device_alloc(fs_device_t *device, int64_t bytes, void **memory);
void fs_device_free(fs_device_t *device, void *memory);

/* A CUstream or hipStream_t that does not wait for the default stream. */
farside_status_t fs_device_stream_create(fs_device_t *device, void **stream);
farside_status_t fs_device_stream_wait(fs_device_t *device, void *stream);
farside_status_t fs_device_stream_test(fs_device_t *device, void *stream, bool *idle);
void fs_device_stream_destroy(fs_device_t *device, void *stream);

#endif
