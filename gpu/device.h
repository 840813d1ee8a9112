/*
 * What a collective library's caller needs from a device. Calls are safe from any thread, and
 * leave its current context as they found it.
 */
#ifndef FS_GPU_DEVICE_H
#define FS_GPU_DEVICE_H

#include "gpu/memory.h"

/* The same bytes in every process of a host for one physical device, whatever its ordinal there. */
typedef struct fs_identity {
    char bytes[16];
} fs_identity_t;

/* The device with this ordinal. Unlike fs_gpu_locate, it loads and initialises the driver. */
farside_status_t fs_gpu_device(fs_gpu_t *gpu, fs_memory_kind_t kind, int ordinal,
                               fs_device_t **device);

const fs_identity_t *fs_device_identity(const fs_device_t *device);

typedef farside_status_t (*fs_work_t)(void *arg);

/*
 * Does `work` with the device's context current, and returns its status. It may be done on another
 * thread while this one waits. Work may make any call of this layer.
 */
farside_status_t fs_device_run(fs_device_t *device, fs_work_t work, void *arg);

farside_status_t fs_device_alloc(fs_device_t *device, int64_t bytes, void **memory);
void fs_device_free(fs_device_t *device, void *memory);

/* A CUstream or hipStream_t that does not wait for the default stream. */
farside_status_t fs_device_stream_create(fs_device_t *device, void **stream);
farside_status_t fs_device_stream_wait(fs_device_t *device, void *stream);
farside_status_t fs_device_stream_test(fs_device_t *device, void *stream, bool *idle);
void fs_device_stream_destroy(fs_device_t *device, void *stream);

#endif
