/* Single driver calls, each in its device's context. */
#include "gpu/device.h"

#include "gpu/engine.h"

typedef struct call {
    fs_engine_t *engine;
    void *object;
    int64_t bytes;
    bool passed;
} call_t;

fs_memory_kind_t fs_device_kind(const fs_device_t *device)
{
    return device ? device->engine->backend->kind : FS_MEMORY_HOST;
}

const fs_identity_t *fs_device_identity(const fs_device_t *device)
{
    return &device->engine->identity;
}

bool fs_device_can_be_pinned(const fs_device_t *device)
{
    return device->residence == FS_ON_DEVICE;
}

fs_visibility_t fs_device_visibility(fs_device_t *device)
{
    return fs_device_can_be_pinned(device) ? device->engine->visibility : (fs_visibility_t){0};
}

bool fs_device_release_waits(const fs_device_t *device)
{
    return device->engine->backend->closing_waits;
}

uint64_t fs_device_buffer_id(const fs_device_t *device, const void *address)
{
    return device->engine->backend->buffer_id(device->engine->driver, address);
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
    return fs_device_visibility(device).needs_flush
               ? fs_device_run(device, flush_writes, device->engine)
               : FARSIDE_OK;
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

static farside_status_t open_marker(void *arg)
{
    const call_t *call = arg;
    fs_engine_t *engine = call->engine;
    fs_marker_t *marker = call->object;
    void *event = NULL;
    farside_status_t status = engine->backend->event_create(engine->driver, &event);
    if (status == FARSIDE_OK && engine->stream_users == 0)
        status = engine->backend->stream_create(engine->driver, false, &engine->shared_stream);
    if (status == FARSIDE_OK) {
        engine->stream_users++;
        *marker = (fs_marker_t){engine->shared_stream, event};
    } else if (event) {
        engine->backend->event_destroy(engine->driver, event);
    }
    return status;
}

farside_status_t fs_marker_open(fs_device_t *device, fs_marker_t *marker)
{
    return fs_engine_use(device->engine, open_marker, &(call_t){device->engine, .object = marker});
}

static farside_status_t close_marker(void *arg)
{
    const call_t *call = arg;
    fs_engine_t *engine = call->engine;
    engine->backend->event_destroy(engine->driver, call->object);
    if (--engine->stream_users == 0)
        engine->backend->stream_destroy(engine->driver, engine->shared_stream);
    return FARSIDE_OK;
}

void fs_marker_close(fs_device_t *device, const fs_marker_t *marker)
{
    if (marker->event)
        fs_engine_use(device->engine, close_marker,
                      &(call_t){device->engine, .object = marker->event});
}

static farside_status_t place_marker(void *arg)
{
    const call_t *call = arg;
    const fs_marker_t *marker = call->object;
    return call->engine->backend->event_record(call->engine->driver, marker->event, marker->stream);
}

farside_status_t fs_marker_place(fs_device_t *device, fs_marker_t *marker)
{
    return fs_device_run(device, place_marker, &(call_t){device->engine, .object = marker});
}

static farside_status_t test_marker(void *arg)
{
    call_t *call = arg;
    return call->engine->backend->event_test(call->engine->driver, call->object, &call->passed);
}

farside_status_t fs_marker_test(fs_device_t *device, const fs_marker_t *marker, bool *passed)
{
    call_t call = {device->engine, .object = marker->event};
    farside_status_t status = fs_device_run(device, test_marker, &call);
    *passed = call.passed;
    return status;
}

static farside_status_t wait_for_stream(void *arg)
{
    const call_t *call = arg;
    return call->engine->backend->stream_wait(call->engine->driver, call->object);
}

void fs_marker_drain(fs_device_t *device, const fs_marker_t *marker)
{
    if (marker->event)
        fs_device_run(device, wait_for_stream, &(call_t){device->engine, .object = marker->stream});
}
