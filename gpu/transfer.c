/* Chooses the engine for a copy or a reduction, and takes through the host what none can do. */
#include <inttypes.h>
#include <stdlib.h>

#include "gpu/issue.h"
#include "gpu/pipeline.h"

enum { RELAY_BYTES = 8 << 20 };

static bool are_runs(const fs_device_transfer_t *transfer, char **firsts)
{
    for (int side = 0; side < FS_SIDES; side++)
        if (!fs_view_is_run(transfer->buffers[side]->view, transfer->positions[side],
                            transfer->bytes, &firsts[side]))
            return false;
    return true;
}

/* As when a rank puts into its own window. Drivers leave the outcome undefined. */
static bool overlaps(const fs_device_transfer_t *transfer)
{
    char *firsts[FS_SIDES];
    if (!are_runs(transfer, firsts))
        return false;
    uintptr_t to = (uintptr_t)firsts[FS_TO];
    uintptr_t from = (uintptr_t)firsts[FS_FROM];
    return (to < from ? from - to : to - from) < (uintptr_t)transfer->bytes;
}

/* Null if no engine can do it alone. */
static fs_engine_t *engine_for(const fs_device_transfer_t *transfer)
{
    const fs_device_t *to = transfer->buffers[FS_TO]->device;
    const fs_device_t *from = transfer->buffers[FS_FROM]->device;
    char *firsts[FS_SIDES];
    if (!to)
        return from->engine;
    if (transfer->op != FARSIDE_OP_REPLACE && !fs_kernel_reduces(transfer->element))
        return NULL;
    if (!from || from->engine == to->engine)
        return to->engine;
    bool driver_can = from->engine->driver == to->engine->driver &&
                      transfer->op == FARSIDE_OP_REPLACE && are_runs(transfer, firsts);
    return driver_can ? to->engine : NULL;
}

static bool overlaps_on_device(const fs_device_transfer_t *transfer)
{
    return transfer->buffers[FS_TO]->device && transfer->buffers[FS_FROM]->device &&
           overlaps(transfer);
}

fs_engine_t *fs_transfer_engine(const fs_device_transfer_t *transfer)
{
    return overlaps_on_device(transfer) ? NULL : engine_for(transfer);
}

static farside_status_t relay_piece(const fs_device_transfer_t *transfer, const fs_buffer_t *host,
                                    int64_t done, int64_t bytes)
{
    const fs_buffer_t *to = transfer->buffers[FS_TO];
    const fs_buffer_t *from = transfer->buffers[FS_FROM];
    int64_t to_position = transfer->positions[FS_TO] + done;
    int64_t from_position = transfer->positions[FS_FROM] + done;
    farside_status_t status;
    if (transfer->op == FARSIDE_OP_REPLACE) {
        status = fs_buffer_copy(host, 0, from, from_position, bytes);
    } else {
        status = fs_buffer_copy(host, 0, to, to_position, bytes);
        if (status == FARSIDE_OK)
            status = fs_buffer_reduce(host, 0, from, from_position, bytes, transfer->op,
                                      transfer->element);
    }
    return status == FARSIDE_OK ? fs_buffer_reduce(to, to_position, host, 0, bytes,
                                                   FARSIDE_OP_REPLACE, transfer->element)
                                : status;
}

/* Only the stream's bytes are written back: others may be writing between its runs. */
static farside_status_t relay(const fs_device_transfer_t *transfer, int64_t most)
{
    int64_t piece = fs_min(transfer->bytes, most - most % fs_element_bytes[transfer->element]);
    fs_buffer_t host = fs_host_bytes(malloc((size_t)piece));
    if (!host.view.base)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to stage %" PRId64 " bytes of a device",
                       piece);
    farside_status_t status = FARSIDE_OK;
    for (int64_t done = 0; done < transfer->bytes && status == FARSIDE_OK; done += piece)
        status = relay_piece(transfer, &host, done, fs_min(piece, transfer->bytes - done));
    free(host.view.base);
    return status;
}

static farside_status_t carry_out(const fs_device_transfer_t *transfer)
{
    if (transfer->bytes == 0)
        return FARSIDE_OK;
    if (overlaps_on_device(transfer))
        return relay(transfer, transfer->bytes);
    fs_engine_t *engine = engine_for(transfer);
    farside_status_t status = engine ? fs_pipeline_run(engine, transfer) : FARSIDE_ERR_UNSUPPORTED;
    return status == FARSIDE_ERR_UNSUPPORTED ? relay(transfer, RELAY_BYTES) : status;
}

farside_status_t fs_device_copy(const fs_buffer_t *to, int64_t to_position, const fs_buffer_t *from,
                                int64_t from_position, int64_t bytes)
{
    return carry_out(&(fs_device_transfer_t){
        {to, from}, {to_position, from_position}, bytes, FARSIDE_OP_REPLACE, FARSIDE_ELEMENT_BYTE});
}

farside_status_t fs_device_reduce(const fs_buffer_t *target, int64_t target_position,
                                  const fs_buffer_t *origin, int64_t origin_position, int64_t bytes,
                                  farside_op_t op, farside_element_t element)
{
    if (op == FARSIDE_OP_NO_OP)
        return FARSIDE_OK;
    if (op == FARSIDE_OP_REPLACE &&
        (target->device || fs_element_bytes[element] == 1 || bytes == 0))
        return fs_device_copy(target, target_position, origin, origin_position, bytes);
    fs_device_transfer_t transfer = {
        {target, origin}, {target_position, origin_position}, bytes, op, element};
    /* A driver's copy need not store the host's words whole. */
    return op == FARSIDE_OP_REPLACE ? relay(&transfer, RELAY_BYTES) : carry_out(&transfer);
}
