#include "rma/core/exposure.h"

#include <inttypes.h>
#include <string.h>

bool fs_context_registers(const farside_context_t *context)
{
    const fs_settings_t *settings = &context->settings;
    return fs_rdma_is_forced(settings) ||
           (fs_route_allowed(settings, FARSIDE_ROUTE_RDMA) && context->net.ucx.has_hardware);
}

farside_status_t fs_check_memory(const void *base, int64_t bytes)
{
    if (bytes < 0 || (!base && bytes > 0))
        return FS_FAIL(FARSIDE_ERR_ARG, "%" PRId64 " bytes at %p are no memory", bytes, base);
    if ((uintptr_t)base + (uint64_t)bytes < (uintptr_t)base)
        return FS_FAIL(FARSIDE_ERR_OVERFLOW, "%" PRId64 " bytes at %p overflow 64 bits", bytes,
                       base);
    return FARSIDE_OK;
}

static bool remember_to_flush(farside_win_t *win, fs_device_t *device)
{
    for (int i = 0; i < win->device_count; i++)
        if (win->devices[i] == device)
            return true;
    if (win->device_count == FS_WINDOW_DEVICES)
        return false;
    win->devices[win->device_count++] = device;
    return true;
}

/* Otherwise its data comes in frames, and the driver's own copies make it visible. */
static bool address_may_write(farside_win_t *win, fs_device_t *device)
{
    if (!fs_net_reaches(&win->context->net, fs_device_kind(device)))
        return false;
    fs_visibility_t visibility = fs_device_visibility(device);
    return visibility == FS_VISIBILITY_ORDERED ||
           (visibility == FS_VISIBILITY_FLUSH && remember_to_flush(win, device));
}

/* Device memory that cannot be exported or registered is staged. */
static void open_device_routes(farside_win_t *win, fs_exposure_t *exposure, void *base,
                               int64_t bytes)
{
    farside_context_t *context = win->context;
    exposure->exported =
        fs_route_allowed(&context->settings, FARSIDE_ROUTE_DIRECT) &&
        fs_device_export(exposure->device, base, bytes, &exposure->ipc) == FARSIDE_OK;
    if (fs_context_registers(context) && address_may_write(win, exposure->device))
        (void)fs_register(&context->net, base, (size_t)bytes, fs_device_kind(exposure->device),
                          &exposure->registration);
}

farside_status_t fs_exposure_open(farside_win_t *win, fs_exposure_t *exposure, void *base,
                                  int64_t bytes)
{
    farside_context_t *context = win->context;
    exposure->range = (fs_range_t){(uintptr_t)base, (uint64_t)bytes};
    if (bytes == 0 || exposure->registration.handle)
        return FARSIDE_OK;
    exposure->share = fs_heap_share(&context->net.heap, base, (uint64_t)bytes);
    if (!exposure->share.extent_bytes && fs_gpu_possible(context->gpu)) {
        farside_status_t status = fs_gpu_locate(context->gpu, base, &exposure->device);
        if (status != FARSIDE_OK)
            return status;
    }
    if (exposure->device)
        open_device_routes(win, exposure, base, bytes);
    else if (fs_context_registers(context) && win->flavor != FARSIDE_FLAVOR_SHARED)
        return fs_register(&context->net, base, (size_t)bytes, FS_MEMORY_HOST,
                           &exposure->registration);
    return FARSIDE_OK;
}

void fs_exposure_close(farside_win_t *win, fs_exposure_t *exposure)
{
    fs_deregister(&win->context->net, &exposure->registration);
    free(exposure->told);
    fs_map_destroy(&exposure->told_set);
}

size_t fs_exposure_describe(const farside_win_t *win, const fs_exposure_t *exposure, void *to,
                            size_t room)
{
    fs_description_t description = {
        .address = exposure->range.start,
        .bytes = exposure->range.bytes,
        .disp_unit = win->disp_unit,
        .memory = exposure->share,
        .control = win->control_share,
        .counters = win->counter_count,
        .reader_slots = win->reader_slots,
        .key_bytes = (uint32_t)exposure->registration.key_bytes,
        .ipc_bytes = exposure->exported ? sizeof exposure->ipc : 0,
        .on_device = exposure->device != NULL,
    };
    size_t bytes = fs_description_bytes(&description);
    if (bytes > room)
        return bytes;
    char *end = mempcpy(to, &description, sizeof description);
    end = mempcpy(end, &exposure->ipc, description.ipc_bytes);
    if (description.key_bytes)
        memcpy(end, exposure->registration.key, description.key_bytes);
    return bytes;
}

farside_status_t fs_window_flush_devices(farside_win_t *win)
{
    farside_status_t status = FARSIDE_OK;
    for (int i = 0; i < win->device_count && status == FARSIDE_OK; i++)
        status = fs_device_flush_writes(win->devices[i]);
    return status;
}
