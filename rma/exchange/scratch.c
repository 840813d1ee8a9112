/* Stand-ins for a plan's buffers. */
#include "rma/exchange/plan.h"

#include <inttypes.h>

#include "rma/window/parts.h"

static farside_status_t allocate(farside_context_t *context, const void *like, int64_t bytes,
                                 void **memory, bool *on_device)
{
    fs_device_t *device = NULL;
    farside_status_t status = fs_check_allocation(bytes, 0);
    if (status == FARSIDE_OK)
        status = fs_gpu_locate(context->gpu, like, &device);
    *on_device = device != NULL;
    if (status != FARSIDE_OK)
        return status;
    if (device)
        return fs_device_alloc(device, bytes, memory);
    if (fs_heap_share(&context->net.heap, like, 1).extent_bytes)
        return fs_heap_alloc_private(&context->net.heap, (uint64_t)bytes, 0, memory);
    *memory = malloc((size_t)fs_max(bytes, 1));
    return *memory ? FARSIDE_OK
                   : FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for %" PRId64 " bytes", bytes);
}

farside_status_t farside_scratch_alloc(farside_context_t *context, const void *like, int64_t bytes,
                                       void **memory, bool *on_device)
{
    if (!context || !memory || !on_device)
        return fs_return(__func__, FS_NULL_ARGUMENT(context ? "pointer to a result" : "context"));
    return fs_return(__func__, allocate(context, like, bytes, memory, on_device));
}

void farside_scratch_free(farside_context_t *context, void *memory)
{
    fs_device_t *device;
    if (!context || !memory || fs_heap_free(&context->net.heap, memory) ||
        fs_gpu_locate(context->gpu, memory, &device) != FARSIDE_OK)
        return;
    if (device)
        fs_device_free(device, memory);
    else
        free(memory);
}
