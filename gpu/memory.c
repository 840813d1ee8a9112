/* The host kind alone. */
#include "gpu/memory.h"

#include <stdlib.h>

struct fs_gpu {
    bool enabled;
};

static farside_status_t no_backend(void)
{
    return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "this build has no GPU back end");
}

farside_status_t fs_gpu_create(const fs_settings_t *settings, fs_gpu_t **gpu)
{
    *gpu = calloc(1, sizeof(**gpu));
    if (!*gpu)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for the GPU back ends");
    (*gpu)->enabled = settings->gpu;
    return FARSIDE_OK;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
void fs_gpu_destroy(fs_gpu_t *gpu)
{
    free(gpu);
}
bool fs_gpu_possible(fs_gpu_t *gpu)
{
    return false;
}
farside_status_t fs_gpu_locate(fs_gpu_t *gpu, const void *address, fs_device_t **device)
{
    *device = NULL;
    return FARSIDE_OK;
}
fs_memory_kind_t fs_device_kind(const fs_device_t *device)
{
    return FS_MEMORY_HOST;
}
farside_status_t fs_device_copy(const fs_buffer_t *to, int64_t to_position, const fs_buffer_t *from,
                                int64_t from_position, int64_t bytes)
{
    return no_backend();
}
farside_status_t fs_device_reduce(const fs_buffer_t *target, int64_t target_position,
                                  const fs_buffer_t *origin, int64_t origin_position, int64_t bytes,
                                  farside_op_t op, farside_element_t element)
{
    return no_backend();
}
farside_status_t fs_device_export(fs_device_t *device, const void *address, int64_t bytes,
                                  fs_ipc_handle_t *handle)
{
    return no_backend();
}
farside_status_t fs_gpu_import(fs_gpu_t *gpu, uint64_t owner, const fs_ipc_handle_t *handle,
                               fs_ipc_mapping_t **mapping, fs_buffer_t *memory)
{
    return no_backend();
}
void fs_gpu_release(fs_gpu_t *gpu, fs_ipc_mapping_t *mapping)
{
}
fs_visibility_t fs_device_visibility(fs_device_t *device)
{
    return FS_VISIBILITY_NONE;
}
farside_status_t fs_device_flush_writes(fs_device_t *device)
{
    return no_backend();
}
void fs_gpu_describe(fs_gpu_t *gpu,
                     void (*visit)(void *arg, const char *section, const char *key,
                                   const char *value),
                     void *arg)
{
    visit(arg, "gpu", "back ends", "none built");
}
