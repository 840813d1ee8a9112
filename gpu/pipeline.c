#include "gpu/pipeline.h"

#include "gpu/issue.h"

enum {
    LARGEST_PIECE = 1 << 30, /* HIP counts a launch's threads in 32 bits */
    WORTH_A_QUERY = 16 << 10 /* smaller host buffers are staged, pinned or not */
};

/* The stream's bytes that a slot holds. */
typedef struct piece {
    int64_t done_before;
    int64_t bytes; /* zero if the slot is free */
} piece_t;

typedef struct pipeline {
    fs_engine_t *engine;
    const fs_device_transfer_t *transfer;
    int host_side;          /* FS_SIDES if there is none */
    farside_op_t device_op; /* a host target is reduced by the CPU, so the device only copies */
    bool with_kernel;
    int64_t done;
    int64_t most; /* for the next piece */
    piece_t pieces[FS_SLOTS];
} pipeline_t;

static void describe(const pipeline_t *pipeline, fs_pattern_t *sides, int side, int64_t bytes,
                     bool may_repeat)
{
    const fs_device_transfer_t *transfer = pipeline->transfer;
    fs_pattern_describe(&sides[side], transfer->buffers[side]->view,
                        transfer->positions[side] + pipeline->done, bytes, may_repeat);
}

/* Drivers refuse a copy that spans two pinned regions, and stage one that is partly pageable. */
static bool is_one_pinned_region(const fs_engine_t *engine, const char *first, int64_t bytes)
{
    const fs_backend_t *backend = engine->backend;
    fs_pointer_t pointer;
    if (bytes < WORTH_A_QUERY || backend->query(engine->driver, first, &pointer) != FARSIDE_OK ||
        pointer.residence != FS_PINNED)
        return false;
    uint64_t id = backend->buffer_id(engine->driver, first);
    return id && id == backend->buffer_id(engine->driver, first + bytes - 1);
}

static bool host_side_is_reachable(const pipeline_t *pipeline)
{
    const fs_device_transfer_t *transfer = pipeline->transfer;
    int side = pipeline->host_side;
    char *first;
    return side == FS_SIDES ||
           (transfer->op == FARSIDE_OP_REPLACE &&
            fs_view_is_run(transfer->buffers[side]->view, transfer->positions[side],
                           transfer->bytes, &first) &&
            is_one_pinned_region(pipeline->engine, first, transfer->bytes));
}

/* Whether copies suit the whole transfer, if any host side is a run. */
static bool describe_whole(const pipeline_t *pipeline, fs_pattern_t *sides)
{
    int64_t bytes = pipeline->transfer->bytes;
    if (pipeline->device_op != FARSIDE_OP_REPLACE)
        return false;
    for (int side = 0; side < FS_SIDES; side++) {
        if (side == pipeline->host_side)
            fs_pattern_describe(&sides[side], (fs_view_t){NULL, NULL}, 0, bytes, false);
        else
            describe(pipeline, sides, side, bytes, false);
        if (sides[side].bytes < bytes)
            return false;
    }
    return fs_copies_suit(sides);
}

/* Hands a finished piece to a host target, and frees its slot. */
static void retire(pipeline_t *pipeline, int slot)
{
    const fs_device_transfer_t *transfer = pipeline->transfer;
    piece_t piece = pipeline->pieces[slot];
    pipeline->pieces[slot].bytes = 0;
    if (pipeline->host_side != FS_TO || piece.bytes == 0)
        return;
    fs_view_t target = transfer->buffers[FS_TO]->view;
    fs_view_t staged = {pipeline->engine->resources.slots[slot].data, NULL};
    int64_t position = transfer->positions[FS_TO] + piece.done_before;
    if (transfer->op == FARSIDE_OP_REPLACE)
        fs_view_copy(target, position, staged, 0, piece.bytes);
    else
        fs_view_reduce(target, position, staged, 0, piece.bytes, transfer->op, transfer->element);
}

/* Fills the space for the next piece, which is as long as both its tables and its data allow. */
static int64_t prepare_piece(const pipeline_t *pipeline, fs_space_t space, fs_pattern_t *sides)
{
    const fs_device_transfer_t *transfer = pipeline->transfer;
    int64_t unit = fs_element_bytes[transfer->element];
    int64_t bytes = fs_min(transfer->bytes - pipeline->done, pipeline->most / unit * unit);
    for (int side = 0; side < FS_SIDES; side++) {
        sides[side] = (fs_pattern_t){.segments = space.tables[side], .capacity = space.capacity};
        if (side == pipeline->host_side)
            continue;
        describe(pipeline, sides, side, bytes, pipeline->with_kernel);
        bytes = sides[side].bytes;
    }
    fs_view_t staged = {space.data, NULL};
    if (pipeline->host_side != FS_SIDES)
        fs_pattern_describe(&sides[pipeline->host_side], staged, 0, bytes, false);
    bytes -= bytes % unit;
    if (pipeline->host_side == FS_FROM)
        fs_view_copy(staged, 0, transfer->buffers[FS_FROM]->view,
                     transfer->positions[FS_FROM] + pipeline->done, bytes);
    return bytes;
}

static farside_status_t issue_piece(const pipeline_t *pipeline, const fs_pattern_t *sides,
                                    int64_t bytes)
{
    fs_engine_t *engine = pipeline->engine;
    if (!pipeline->with_kernel)
        return fs_issue_copies(engine, sides, true);
    if (pipeline->device_op == FARSIDE_OP_REPLACE && fs_copies_suit(sides)) {
        farside_status_t status = fs_issue_copies(engine, sides, false);
        if (status != FARSIDE_ERR_UNSUPPORTED)
            return status;
    }
    return fs_issue_kernel(engine, sides, bytes, pipeline->device_op, pipeline->transfer->element);
}

static farside_status_t advance(pipeline_t *pipeline, int slot, int64_t largest)
{
    const fs_engine_t *engine = pipeline->engine;
    const fs_resources_t *resources = &engine->resources;
    farside_status_t status = FARSIDE_OK;
    if (pipeline->pieces[slot].bytes)
        status = engine->backend->event_wait(engine->driver, resources->events[slot]);
    if (status != FARSIDE_OK)
        return status;
    retire(pipeline, slot);

    fs_pattern_t sides[FS_SIDES];
    fs_slot_t *pinned = &resources->slots[slot];
    fs_space_t space = {
        pinned->data, {pinned->tables.of[FS_TO], pinned->tables.of[FS_FROM]}, FS_TABLE_SEGMENTS};
    int64_t bytes = prepare_piece(pipeline, space, sides);
    status = issue_piece(pipeline, sides, bytes);
    pipeline->pieces[slot] = (piece_t){pipeline->done, bytes};
    pipeline->done += bytes;
    /* Where one side fills its table early, the other is not described far ahead in vain. */
    pipeline->most = fs_min(2 * bytes, largest);
    if (status != FARSIDE_OK || pipeline->done == pipeline->transfer->bytes)
        return status;
    return engine->backend->event_record(engine->driver, resources->events[slot],
                                         resources->stream);
}

/* Waits even after an error, because the caller is about to reuse its buffers. */
static farside_status_t finish(const fs_engine_t *engine, farside_status_t status)
{
    if (status == FARSIDE_OK)
        return engine->backend->stream_wait(engine->driver, engine->resources.stream);
    fs_fault_t first = {FARSIDE_OK, NULL};
    fs_fault_keep(&first, status);
    engine->backend->stream_wait(engine->driver, engine->resources.stream);
    return fs_fault_take(&first);
}

static farside_status_t run_in_pieces(pipeline_t *pipeline)
{
    int64_t largest = pipeline->host_side == FS_SIDES ? LARGEST_PIECE : FS_SLOT_BYTES;
    farside_status_t status = FARSIDE_OK;
    int slot = 0;
    pipeline->most = largest;
    for (; status == FARSIDE_OK && pipeline->done < pipeline->transfer->bytes;
         slot = (slot + 1) % FS_SLOTS)
        status = advance(pipeline, slot, largest);
    status = finish(pipeline->engine, status);
    for (int i = 0; i < FS_SLOTS && status == FARSIDE_OK; i++)
        retire(pipeline, (slot + i) % FS_SLOTS);
    return status;
}

/* FARSIDE_ERR_UNSUPPORTED unless a few copies do it with no staging. `plain` says both are runs. */
static farside_status_t issue_whole(const pipeline_t *pipeline, bool *plain)
{
    fs_segment_t few[FS_SIDES][FS_FEW_SEGMENTS];
    fs_pattern_t sides[FS_SIDES] = {{.segments = few[FS_TO], .capacity = FS_FEW_SEGMENTS},
                                    {.segments = few[FS_FROM], .capacity = FS_FEW_SEGMENTS}};
    bool copies_suit = describe_whole(pipeline, sides);
    *plain = copies_suit && fs_pattern_is_run(&sides[FS_TO]) && fs_pattern_is_run(&sides[FS_FROM]);
    if (!copies_suit || !host_side_is_reachable(pipeline))
        return FARSIDE_ERR_UNSUPPORTED;
    if (pipeline->host_side != FS_SIDES)
        describe(pipeline, sides, pipeline->host_side, pipeline->transfer->bytes, false);
    return fs_issue_copies(pipeline->engine, sides, false);
}

/* Foreign memory may be on another device, where the kernel would fault. */
static bool is_foreign(const fs_buffer_t *buffer)
{
    return buffer->device && buffer->device->residence == FS_FOREIGN;
}

/* Returns whether pieces can do it. Pitched copies may be refused, so only runs need no kernel. */
static bool choose_means(pipeline_t *pipeline, bool plain)
{
    const fs_buffer_t *const *buffers = pipeline->transfer->buffers;
    pipeline->with_kernel = !plain && !is_foreign(buffers[FS_TO]) &&
                            !is_foreign(buffers[FS_FROM]) &&
                            fs_engine_load_kernel(pipeline->engine);
    return plain || pipeline->with_kernel ||
           (pipeline->device_op == FARSIDE_OP_REPLACE && pipeline->host_side != FS_SIDES);
}

static farside_status_t run(void *arg)
{
    pipeline_t *pipeline = arg;
    bool plain;
    farside_status_t status = issue_whole(pipeline, &plain);
    if (status == FARSIDE_ERR_UNSUPPORTED && choose_means(pipeline, plain))
        return run_in_pieces(pipeline);
    return finish(pipeline->engine, status);
}

static pipeline_t pipeline_for(fs_engine_t *engine, const fs_device_transfer_t *transfer)
{
    pipeline_t pipeline = {
        .engine = engine, .transfer = transfer, .host_side = FS_SIDES, .device_op = transfer->op};
    if (!transfer->buffers[FS_TO]->device) {
        pipeline.host_side = FS_TO;
        pipeline.device_op = FARSIDE_OP_REPLACE;
    } else if (!transfer->buffers[FS_FROM]->device) {
        pipeline.host_side = FS_FROM;
    }
    return pipeline;
}

farside_status_t fs_pipeline_run(fs_engine_t *engine, const fs_device_transfer_t *transfer)
{
    pipeline_t pipeline = pipeline_for(engine, transfer);
    return fs_engine_use(engine, run, &pipeline);
}

farside_status_t fs_pipeline_start(fs_engine_t *engine, const fs_device_transfer_t *transfer,
                                   fs_space_t space, fs_space_use_t *use)
{
    pipeline_t pipeline = pipeline_for(engine, transfer);
    bool plain, stages = pipeline.host_side != FS_SIDES;
    *use = (fs_space_use_t){0};
    /* With space at hand the host's buffer is staged even if it is pinned, and so free at once. */
    farside_status_t status = FARSIDE_ERR_UNSUPPORTED;
    fs_pattern_t sides[FS_SIDES];
    if (stages && space.data)
        plain = !transfer->buffers[FS_TO]->view.type && !transfer->buffers[FS_FROM]->view.type;
    else
        status = issue_whole(&pipeline, &plain);
    if (status != FARSIDE_ERR_UNSUPPORTED || (stages && !space.data))
        return status;
    pipeline.most = fs_min(transfer->bytes, LARGEST_PIECE);
    /* Loading the kernel may wait. */
    if ((!plain && !engine->resources.kernel_tried) || !choose_means(&pipeline, plain) ||
        prepare_piece(&pipeline, space, sides) < transfer->bytes)
        return FARSIDE_ERR_UNSUPPORTED;
    use->data = stages;
    for (int side = 0; side < FS_SIDES; side++)
        use->tables |= sides[side].count > 1 || sides[side].period;
    return issue_piece(&pipeline, sides, transfer->bytes);
}
