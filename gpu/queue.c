#include "gpu/queue.h"

#include "gpu/pipeline.h"

enum { SEGMENTS = 256, ALIGNMENT = 32, TABLE_BYTES = FS_SIDES * SEGMENTS * sizeof(fs_segment_t) };

/* A copy to the host, whose bytes follow it in the slot. */
typedef struct fs_unpacking {
    _Alignas(ALIGNMENT) struct fs_unpacking *next;
    uint64_t number;
    fs_view_t to;
    int64_t position;
    int64_t bytes;
} unpacking_t;

typedef struct call {
    fs_engine_t *engine;
    fs_device_queue_t *queue;
    const fs_device_transfer_t *transfer;
    bool waits;
    bool collected;
} call_t;

static void retire(fs_engine_t *engine, uint64_t number, bool arrived)
{
    fs_resources_t *resources = &engine->resources;
    for (unpacking_t *next; (next = resources->oldest) && next->number <= number;) {
        if (arrived)
            fs_view_copy(next->to, next->position, (fs_view_t){(char *)(next + 1), NULL}, 0,
                         next->bytes);
        if (next->to.type)
            fs_type_release(next->to.type);
        resources->oldest = next->next;
    }
    engine->finished = engine->marked = number;
    if (number == engine->queued)
        resources->queued_bytes = 0;
}

/* Nothing says which copy has failed, so all unfinished ones have. */
static void fail(fs_engine_t *engine, farside_status_t status)
{
    /* The range only grows, since some owner of an earlier copy may not have asked yet. */
    if (!engine->failure.status)
        engine->first_failed = engine->finished + 1;
    engine->last_failed = engine->queued;
    fs_fault_clear(&engine->failure);
    fs_fault_keep(&engine->failure, status);
    engine->backend->stream_wait(engine->driver, engine->resources.stream);
    retire(engine, engine->queued, false);
}

/* Finishes the copies up to `number`, as far as the device has got. */
static void advance(fs_engine_t *engine, uint64_t number, bool waits)
{
    const fs_backend_t *backend = engine->backend;
    void *event = engine->resources.events[FS_SLOTS];
    for (bool passed = true; passed && engine->finished < number;) {
        farside_status_t status = FARSIDE_OK;
        if (engine->marked == engine->finished) {
            status = backend->event_record(engine->driver, event, engine->resources.stream);
            engine->marked = engine->queued;
        }
        if (status == FARSIDE_OK)
            status = waits ? backend->event_wait(engine->driver, event)
                           : backend->event_test(engine->driver, event, &passed);
        if (status != FARSIDE_OK)
            fail(engine, status);
        else if (passed)
            retire(engine, engine->marked, true);
    }
}

static bool has_room(fs_engine_t *engine, size_t bytes)
{
    if (engine->resources.queued_bytes + bytes > sizeof(fs_slot_t))
        advance(engine, engine->queued, false);
    return engine->resources.queued_bytes + bytes <= sizeof(fs_slot_t);
}

static void unpack_later(fs_engine_t *engine, unpacking_t *unpacking,
                         const fs_device_transfer_t *transfer)
{
    fs_resources_t *resources = &engine->resources;
    *unpacking = (unpacking_t){NULL, engine->queued, transfer->buffers[FS_TO]->view,
                               transfer->positions[FS_TO], transfer->bytes};
    if (unpacking->to.type)
        fs_type_retain(unpacking->to.type);
    *(resources->oldest ? &resources->newest->next : &resources->oldest) = unpacking;
    resources->newest = unpacking;
}

static farside_status_t enqueue(void *arg)
{
    const call_t *call = arg;
    const fs_device_transfer_t *transfer = call->transfer;
    fs_engine_t *engine = call->engine;
    bool to_host = !transfer->buffers[FS_TO]->device;
    bool stages =
        (to_host || !transfer->buffers[FS_FROM]->device) && transfer->bytes <= FS_LARGEST_STAGED;
    size_t staged = stages ? sizeof(unpacking_t) + fs_align_up(transfer->bytes, ALIGNMENT) : 0;
    if (!has_room(engine, staged + TABLE_BYTES))
        return FARSIDE_ERR_UNSUPPORTED;
    char *room = (char *)&engine->resources.slots[FS_SLOTS] + engine->resources.queued_bytes;
    fs_segment_t *tables = (fs_segment_t *)(void *)(room + staged);
    fs_space_t space = {
        stages ? room + sizeof(unpacking_t) : NULL, {tables, tables + SEGMENTS}, SEGMENTS};
    fs_space_use_t use;
    farside_status_t status = fs_pipeline_start(engine, transfer, space, &use);
    /* A part may have started even so. */
    engine->resources.queued_bytes += use.tables ? staged + TABLE_BYTES : use.data ? staged : 0;
    engine->queued++;
    if (status != FARSIDE_OK)
        return status;
    if (use.data && to_host)
        unpack_later(engine, (unpacking_t *)(void *)room, transfer);
    if (!call->queue->engine)
        *call->queue = (fs_device_queue_t){engine, .first = engine->queued};
    call->queue->last = engine->queued;
    return FARSIDE_OK;
}

bool fs_device_enqueue(fs_device_queue_t *queue, const fs_buffer_t *to, int64_t to_position,
                       const fs_buffer_t *from, int64_t from_position, int64_t bytes)
{
    fs_device_transfer_t transfer = {
        {to, from}, {to_position, from_position}, bytes, FARSIDE_OP_REPLACE, FARSIDE_ELEMENT_BYTE};
    fs_engine_t *engine = bytes > 0 ? fs_transfer_engine(&transfer) : NULL;
    return engine && (!queue->engine || queue->engine == engine) &&
           fs_engine_try(engine, enqueue, &(call_t){engine, queue, .transfer = &transfer}) ==
               FARSIDE_OK;
}

static farside_status_t collect(void *arg)
{
    call_t *call = arg;
    fs_engine_t *engine = call->engine;
    fs_device_queue_t *queue = call->queue;
    call->collected = true;
    advance(engine, queue->last, call->waits);
    bool failed = engine->failure.status && queue->first <= engine->last_failed &&
                  engine->first_failed <= queue->last;
    if (engine->finished >= queue->last)
        *queue = (fs_device_queue_t){0};
    else if (engine->finished >= queue->first)
        queue->first = engine->finished + 1;
    return failed ? fs_fault_raise(&engine->failure) : FARSIDE_OK;
}

/* If the context cannot even be entered, the copies are given up, and so none is unpacked later. */
static farside_status_t take_finished(fs_device_queue_t *queue, bool waits)
{
    fs_engine_t *engine = queue->engine;
    call_t call = {engine, queue, .waits = waits};
    farside_status_t status = (waits ? fs_engine_use : fs_engine_try)(engine, collect, &call);
    if (call.collected || status == FARSIDE_ERR_UNSUPPORTED)
        return call.collected ? status : FARSIDE_OK;
    pthread_mutex_lock(&engine->lock);
    fail(engine, status);
    pthread_mutex_unlock(&engine->lock);
    *queue = (fs_device_queue_t){0};
    return status;
}

farside_status_t fs_device_queue_test(fs_device_queue_t *queue)
{
    return take_finished(queue, false);
}

farside_status_t fs_device_queue_finish(fs_device_queue_t *queue)
{
    return take_finished(queue, true);
}
