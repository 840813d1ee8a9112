/* Single driver calls, each in its device's context. */
#include "gpu/device.h"

#include "gpu/engine.h"

typedef struct call {
    const fs_engine_t *engine;
    void *object;
    int64_t bytes;
    bool idle;
} call_t;

fs_memory_kind_t fs_device_kind(const fs_device_t *device)
{
    return device ? device->engine->backend->kind : FS_MEMORY_HOST;
}

const fs_identity_t *fs_device_identity(const fs_device_t *device)
{
    return &device->engine->identity;
}

/* Managed pages migrate, so a network card cannot register them. */
fs_visibility_t fs_device_visibility(fs_device_t *device)
{
    return device->managed ? FS_VISIBILITY_NONE : device->engine->visibility;
}

farside_status_t fs_device_run(fs_device_t *device, fs_work_t work, void *arg)
{
    const fs_engine_t *engine = device->engine;
    return engine->backend->run(engine->driver, engine->context, work, arg);
}

static farside_status_t flush_writes(void *arg)
{
    const fs_engine_t *engine = arg;
    return engine->backend->flush_writes(engine->driver);
}

farside_status_t fs_device_flush_writes(fs_device_t *device)
{
    fs_visibility_t visibility = fs_device_visibility(device);
    if (visibility == FS_VISIBILITY_ORDERED)
        return FARSIDE_OK;
    if (visibility != FS_VISIBILITY_FLUSH)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "%s cannot flush remote writes to this memory",
                       device->engine->backend->name);
    return fs_device_run(device, flush_writes, device->engine);
}

static farside_status_t allocate(void *arg)
{
    call_t *call = arg;
    return call->engine->backend->alloc(call->engine->driver, FS_ON_DEVICE, call->bytes,
                                        &call->object);
}

farside_status_t fs_device_alloc(fs_device_t *device, int64_t bytes, void **memory)
{
    call_t call = {.engine = device->engine, .bytes = fs_max(bytes, 1)};
    farside_status_t status = fs_device_run(device, allocate, &call);
    *memory = call.object;
    return status;
}

static farside_status_t free_memory(void *arg)
{
    const call_t *call = arg;
    call->engine->backend->free(call->engine->driver, FS_ON_DEVICE, call->object);
    return FARSIDE_OK;
}

void fs_device_free(fs_device_t *device, void *memory)
{
    if (memory)
        fs_device_run(device, free_memory, &(call_t){.engine = device->engine, .object = memory});
}

static farside_status_t create_stream(void *arg)
{
    call_t *call = arg;
    return call->engine->backend->stream_create(call->engine->driver, &call->object);
}

farside_status_t fs_device_stream_create(fs_device_t *device, void **stream)
{
    call_t call = {.engine = device->engine};
    farside_status_t status = fs_device_run(device, create_stream, &call);
    *stream = call.object;
    return status;
}

static farside_status_t wait_for_stream(void *arg)
{
    const call_t *call = arg;
    return call->engine->backend->stream_wait(call->engine->driver, call->object);
}

farside_status_t fs_device_stream_wait(fs_device_t *device, void *stream)
{
    return fs_device_run(device, wait_for_stream,
                         &(call_t){.engine = device->engine, .object = stream});
}

static farside_status_t test_stream(void *arg)
{
    call_t *call = arg;
    return call->engine->backend->stream_test(call->engine->driver, call->object, &call->idle);
}

farside_status_t fs_device_stream_test(fs_device_t *device, void *stream, bool *idle)
{
    call_t call = {.engine = device->engine, .object = stream};
    farside_status_t status = fs_device_run(device, test_stream, &call);
    *idle = call.idle;
    return status;
}

static farside_status_t destroy_stream(void *arg)
{
    const call_t *call = arg;
    call->engine->backend->stream_destroy(call->engine->driver, call->object);
    return FARSIDE_OK;
}

void fs_device_stream_destroy(fs_device_t *device, void *stream)
{
    if (stream)
        fs_device_run(device, destroy_stream,
                      &(call_t){.engine = device->engine, .object = stream});
}
