/*
 * Device memory shared between the processes of a host. Windows in one allocation share one open
 * handle. Nothing stays open unused: its owner may free the memory once the last window is gone.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/registry.h"

/* What an fs_ipc_handle_t holds. */
typedef struct exported {
    fs_vendor_handle_t allocation;
    fs_identity_t device;
    uint64_t buffer_id; /* addresses are reused; ids are not */
    int64_t offset;
    uint64_t kind;
} exported_t;

_Static_assert(sizeof(exported_t) <= sizeof(fs_ipc_handle_t), "a handle holds an export");

struct fs_ipc_mapping {
    fs_list_t link;
    uint64_t owner;
    exported_t exported;
    fs_engine_t *engine;
    uint64_t tables_id;
    void *base;
    int64_t users;
};

typedef struct export_call {
    const fs_engine_t *engine;
    const char *address;
    int64_t bytes;
    exported_t exported;
} export_call_t;

static farside_status_t export_allocation(void *arg)
{
    export_call_t *call = arg;
    const fs_backend_t *backend = call->engine->backend;
    const fs_driver_t *driver = call->engine->driver;
    char *base;
    size_t bytes;
    farside_status_t status = backend->range(driver, call->address, &base, &bytes);
    if (status != FARSIDE_OK)
        return status;
    call->exported.offset = call->address - base;
    if (call->bytes > (int64_t)bytes - call->exported.offset)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "%" PRId64 " bytes at %p are not one allocation",
                       call->bytes, (const void *)call->address);
    call->exported.buffer_id = backend->buffer_id(driver, base);
    if (!call->exported.buffer_id)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "the allocation at %p has no id", (void *)base);
    return backend->ipc_export(driver, base, &call->exported.allocation);
}

farside_status_t fs_device_export(fs_device_t *device, const void *address, int64_t bytes,
                                  fs_ipc_handle_t *handle)
{
    const fs_engine_t *engine = device->engine;
    if (device->residence != FS_ON_DEVICE)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "managed or foreign memory cannot be exported");
    export_call_t call = {
        engine, address, bytes, {.device = engine->identity, .kind = engine->backend->kind}};
    /* Drivers have no one result for memory from a pool or a reservation. */
    if (fs_device_run(device, export_allocation, &call) != FARSIDE_OK)
        return FARSIDE_ERR_UNSUPPORTED;
    *handle = (fs_ipc_handle_t){{0}};
    memcpy(handle, &call.exported, sizeof call.exported);
    return FARSIDE_OK;
}

static farside_status_t open_handle(void *arg)
{
    fs_ipc_mapping_t *mapping = arg;
    const fs_engine_t *engine = mapping->engine;
    mapping->tables_id = engine->resources.tables_id;
    return engine->backend->ipc_open(engine->driver, &mapping->exported.allocation, &mapping->base);
}

static farside_status_t close_handle(void *arg)
{
    const fs_ipc_mapping_t *mapping = arg;
    mapping->engine->backend->ipc_close(mapping->engine->driver, mapping->base);
    return FARSIDE_OK;
}

static fs_ipc_mapping_t *find_mapping(fs_gpu_t *gpu, uint64_t owner, const exported_t *exported)
{
    FS_LIST_EACH (node, &gpu->mappings) {
        fs_ipc_mapping_t *mapping = FS_CONTAINER_OF(node, fs_ipc_mapping_t, link);
        if (mapping->owner == owner && mapping->exported.kind == exported->kind &&
            mapping->exported.buffer_id == exported->buffer_id)
            return mapping;
    }
    return NULL;
}

static farside_status_t add_mapping(fs_gpu_t *gpu, uint64_t owner, const exported_t *exported,
                                    fs_ipc_mapping_t **mapping)
{
    if (gpu->mapping_count == FS_MAX_MAPPINGS)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "%d device allocations are mapped already",
                       FS_MAX_MAPPINGS);
    fs_ipc_mapping_t *made = malloc(sizeof *made);
    if (!made)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a device mapping");
    *made = (fs_ipc_mapping_t){.owner = owner, .exported = *exported};
    farside_status_t status =
        fs_gpu_importer(gpu, (fs_memory_kind_t)exported->kind, &exported->device, &made->engine);
    if (status == FARSIDE_OK)
        status = fs_engine_use(made->engine, open_handle, made);
    if (status != FARSIDE_OK) {
        free(made);
        return status;
    }
    fs_list_append(&gpu->mappings, &made->link);
    gpu->mapping_count++;
    *mapping = made;
    return FARSIDE_OK;
}

static void remove_mapping(fs_gpu_t *gpu, fs_ipc_mapping_t *mapping)
{
    if (fs_engine_unchanged(mapping->engine, mapping->tables_id))
        fs_device_run(&mapping->engine->plain, close_handle, mapping);
    fs_list_remove(&mapping->link);
    gpu->mapping_count--;
    free(mapping);
}

farside_status_t fs_gpu_import(fs_gpu_t *gpu, uint64_t owner, const fs_ipc_handle_t *handle,
                               fs_ipc_mapping_t **mapping, fs_buffer_t *memory)
{
    exported_t exported;
    memcpy(&exported, handle, sizeof exported);
    pthread_mutex_lock(&gpu->mapping_lock);
    fs_ipc_mapping_t *found = find_mapping(gpu, owner, &exported);
    farside_status_t status = found ? FARSIDE_OK : add_mapping(gpu, owner, &exported, &found);
    if (status == FARSIDE_OK) {
        found->users++;
        *mapping = found;
        *memory =
            (fs_buffer_t){{fs_offset(found->base, exported.offset), NULL}, &found->engine->plain};
    }
    pthread_mutex_unlock(&gpu->mapping_lock);
    return status;
}

void fs_gpu_release(fs_gpu_t *gpu, fs_ipc_mapping_t *mapping)
{
    if (!mapping)
        return;
    pthread_mutex_lock(&gpu->mapping_lock);
    if (--mapping->users == 0)
        remove_mapping(gpu, mapping);
    pthread_mutex_unlock(&gpu->mapping_lock);
}

void fs_gpu_close_mappings(fs_gpu_t *gpu)
{
    FS_LIST_EACH (node, &gpu->mappings)
        remove_mapping(gpu, FS_CONTAINER_OF(node, fs_ipc_mapping_t, link));
}
