/*
 * Memory of every kind behind one interface. Calls are safe from any thread, and have finished
 * their work when they return. Host memory stays on inline paths that never reach a driver.
 */
#ifndef FS_GPU_MEMORY_H
#define FS_GPU_MEMORY_H

#include "base/settings.h"
#include "base/status.h"
#include "layout/reduce.h"

/* The back ends of one context. */
typedef struct fs_gpu fs_gpu_t;

/* One device of one back end. It lives as long as its fs_gpu_t. */
typedef struct fs_device fs_device_t;

typedef enum fs_memory_kind { FS_MEMORY_HOST, FS_MEMORY_CUDA, FS_MEMORY_HIP } fs_memory_kind_t;

/* A stream of bytes in some memory. */
typedef struct fs_buffer {
    fs_view_t view;
    fs_device_t *device; /* null for memory that the CPU may touch */
} fs_buffer_t;

/* The same bytes in every process of a host for one physical device, whatever its ordinal there. */
typedef struct fs_identity {
    char bytes[16];
} fs_identity_t;

typedef farside_status_t (*fs_work_t)(void *arg);

/*
 * Does `work` with the device's context current, and returns its status. It may be done on another
 * thread while this one waits. Work may make any call of this layer.
 */
farside_status_t fs_device_run(fs_device_t *device, fs_work_t work, void *arg);

/* Loads no driver yet. */
farside_status_t fs_gpu_create(const fs_settings_t *settings, fs_gpu_t **gpu);
void fs_gpu_destroy(fs_gpu_t *gpu);

/* Looks for drivers, once. False means that every pointer is, and will be, host memory. */
bool fs_gpu_possible(fs_gpu_t *gpu);

/* Whether no driver has been started so far, so that every pointer is host memory. */
bool fs_gpu_is_dormant(fs_gpu_t *gpu);

/* Which device holds the byte at `address`; null for host memory, pinned or not. */
farside_status_t fs_gpu_locate(fs_gpu_t *gpu, const void *address, fs_device_t **device);

fs_memory_kind_t fs_device_kind(const fs_device_t *device);

/*
 * Allocates and loads all that transfers need. That may wait for every kernel on the device, one
 * that waits for a peer included, so it must not be left to the serving of that peer's frames.
 * After a failure, the next transfer tries again and reports it.
 */
void fs_device_prepare(fs_device_t *device);
bool fs_device_is_prepared(const fs_device_t *device);

/* As fs_view_copy and fs_view_reduce, when at least one side is on a device. */
farside_status_t fs_device_copy(const fs_buffer_t *to, int64_t to_position, const fs_buffer_t *from,
                                int64_t from_position, int64_t bytes);
farside_status_t fs_device_reduce(const fs_buffer_t *target, int64_t target_position,
                                  const fs_buffer_t *origin, int64_t origin_position, int64_t bytes,
                                  farside_op_t op, farside_element_t element);

static inline fs_buffer_t fs_host_bytes(const void *bytes)
{
    return (fs_buffer_t){{(char *)bytes, NULL}, NULL};
}

static inline farside_status_t fs_buffer_copy(const fs_buffer_t *to, int64_t to_position,
                                              const fs_buffer_t *from, int64_t from_position,
                                              int64_t bytes)
{
    if (FS_UNLIKELY(to->device || from->device))
        return fs_device_copy(to, to_position, from, from_position, bytes);
    fs_view_copy(to->view, to_position, from->view, from_position, bytes);
    return FARSIDE_OK;
}

static inline farside_status_t fs_buffer_reduce(const fs_buffer_t *target, int64_t target_position,
                                                const fs_buffer_t *origin, int64_t origin_position,
                                                int64_t bytes, farside_op_t op,
                                                farside_element_t element)
{
    if (FS_UNLIKELY(target->device || origin->device))
        return fs_device_reduce(target, target_position, origin, origin_position, bytes, op,
                                element);
    fs_view_reduce(target->view, target_position, origin->view, origin_position, bytes, op,
                   element);
    return FARSIDE_OK;
}

/* Device memory as another process on the host can open it. Plain bytes, sent as they are. */
typedef struct fs_ipc_handle {
    uint64_t opaque[16];
} fs_ipc_handle_t;

/* An open handle. */
typedef struct fs_ipc_mapping fs_ipc_mapping_t;

/* FARSIDE_ERR_UNSUPPORTED for memory that cannot be exported. */
farside_status_t fs_device_export(fs_device_t *device, const void *address, int64_t bytes,
                                  fs_ipc_handle_t *handle);

/* Whether an importer's release waits for all the work on its device. */
bool fs_device_release_waits(const fs_device_t *device);

/* Maps what the context `owner` exported. After a failure the caller takes another route. */
farside_status_t fs_gpu_import(fs_gpu_t *gpu, uint64_t owner, const fs_ipc_handle_t *handle,
                               fs_ipc_mapping_t **mapping, fs_buffer_t *memory);

/* The last release closes the handle, because its owner is then free to free the memory. */
void fs_gpu_release(fs_gpu_t *gpu, fs_ipc_mapping_t *mapping);

/* For a network card. Managed pages migrate, and foreign ones are only copied. */
bool fs_device_can_be_pinned(const fs_device_t *device);

/* What becomes of a network card's writes once they have reached a device. */
typedef struct fs_visibility {
    bool is_possible; /* otherwise such memory must be staged */
    bool is_ordered;  /* the device's own later work sees them */
    bool needs_flush; /* other devices' work may not, and the driver has a call for that */
} fs_visibility_t;

fs_visibility_t fs_device_visibility(fs_device_t *device);

/* Makes that call, where it is needed. It does nothing for writes that are still in a card. */
farside_status_t fs_device_flush_writes(fs_device_t *device);

/* For each back end: whether it was built and found, or why not; and its devices. */
void fs_gpu_describe(fs_gpu_t *gpu,
                     void (*visit)(void *arg, const char *section, const char *key,
                                   const char *value),
                     void *arg);

#endif
