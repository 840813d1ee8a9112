#include "rma/core/exposure.h"

#include <inttypes.h>
#include <string.h>

#include "net/shm/xpmem.h"
#include "rma/core/gpudirect.h"
#include "rma/core/member.h"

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

static bool remember_to_flush(farside_win_t *win, fs_gpudirect_t *device)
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
static void open_to_cards(farside_win_t *win, fs_exposure_t *exposure, void *base, int64_t bytes)
{
    fs_net_t *net = &win->context->net;
    fs_registration_t *registration = &exposure->registration;
    fs_gpudirect_t *gpudirect = fs_gpudirect_of(win->context, exposure->device);
    if (gpudirect && fs_gpudirect_register(net, gpudirect, base, (size_t)bytes, registration) &&
        !remember_to_flush(win, gpudirect))
        fs_deregister(net, registration);
}

/*
 * Device memory that cannot be exported or registered is staged. A detach waits until neighbours
 * have let go, which must not wait in turn for a kernel of theirs that waits for us.
 */
static void open_device_routes(farside_win_t *win, fs_exposure_t *exposure, void *base,
                               int64_t bytes)
{
    farside_context_t *context = win->context;
    fs_context_unlock(context);
    fs_device_prepare(exposure->device);
    fs_context_lock(context);
    exposure->exported =
        fs_route_allowed(&context->settings, FARSIDE_ROUTE_DIRECT) &&
        !(win->flavor == FARSIDE_FLAVOR_DYNAMIC && fs_device_release_waits(exposure->device)) &&
        fs_device_export(exposure->device, base, bytes, &exposure->ipc) == FARSIDE_OK;
}

/* A card takes no read-only memory, and no more than `ulimit -l`. Frames serve the rest. */
static void register_if_possible(farside_win_t *win, void *base, size_t bytes,
                                 fs_registration_t *registration)
{
    if (fs_register(&win->context->net, base, bytes, FS_MEMORY_HOST, registration) != FARSIDE_OK)
        win->slow_reasons |= FS_SLOW_UNREGISTERED;
}

static void register_exposure(farside_win_t *win, fs_exposure_t *exposure)
{
    void *base = (void *)(uintptr_t)exposure->range.start;
    if (!win->control_registration.handle || exposure->range.bytes == 0)
        return;
    if (exposure->device)
        open_to_cards(win, exposure, base, (int64_t)exposure->range.bytes);
    else
        register_if_possible(win, base, exposure->range.bytes, &exposure->registration);
}

void fs_window_register(farside_win_t *win)
{
    register_if_possible(win, win->control, fs_notes_offset(&win->shape, win->shape.ranks),
                         &win->control_registration);
    register_exposure(win, &win->exposure);
}

void fs_window_deregister(farside_win_t *win)
{
    fs_deregister(&win->context->net, &win->exposure.registration);
    fs_deregister(&win->context->net, &win->control_registration);
    win->device_count = 0;
}

farside_status_t fs_exposure_open(farside_win_t *win, fs_exposure_t *exposure, void *base,
                                  int64_t bytes)
{
    farside_context_t *context = win->context;
    exposure->range = (fs_range_t){(uintptr_t)base, (uint64_t)bytes};
    if (bytes == 0)
        return FARSIDE_OK;
    exposure->share = fs_heap_share(&context->net.heap, base, (uint64_t)bytes);
    if (!exposure->share.extent_bytes && fs_gpu_possible(context->gpu)) {
        farside_status_t status = fs_gpu_locate(context->gpu, base, &exposure->device);
        if (status != FARSIDE_OK)
            return status;
    }
    if (exposure->device)
        open_device_routes(win, exposure, base, bytes);
    else if (!exposure->share.extent_bytes && win->size > 1)
        exposure->share = fs_xpmem_share(&context->net, base, (uint64_t)bytes);
    register_exposure(win, exposure);
    return FARSIDE_OK;
}

void fs_exposure_close(farside_win_t *win, fs_exposure_t *exposure)
{
    fs_deregister(&win->context->net, &exposure->registration);
    free(exposure->told);
    fs_map_destroy(&exposure->told_set);
}

int fs_window_neighbours(const farside_win_t *win)
{
    int count = 0;
    for (int rank = 0; rank < win->size; rank++) {
        const fs_peer_t *peer =
            fs_peer_find(&win->context->net, fs_member_of(win, rank)->info.context);
        count += rank == win->rank || (peer && peer->local.attached);
    }
    return count;
}

static uint16_t device_flags(const farside_win_t *win, const fs_exposure_t *exposure)
{
    if (!exposure->device)
        return 0;
    bool shared = exposure->exported && exposure->registration.handle &&
                  (!win->bootstrapped || fs_window_neighbours(win) > 1);
    return FS_DEVICE_MEMORY | (shared ? FS_DEVICE_ASK_TO_FLUSH : 0);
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
        .control_address = (uintptr_t)win->control,
        .shape = win->shape,
        .key_bytes = (uint16_t)exposure->registration.key_bytes,
        .control_key_bytes =
            exposure == &win->exposure ? (uint16_t)win->control_registration.key_bytes : 0,
        .ipc_bytes = exposure->exported ? sizeof exposure->ipc : 0,
        .on_device = device_flags(win, exposure),
        .counters = win->control->counters,
    };
    size_t bytes = fs_description_bytes(&description);
    if (bytes > room)
        return bytes;
    char *end = mempcpy(to, &description, sizeof description);
    end = mempcpy(end, &exposure->ipc, description.ipc_bytes);
    if (description.key_bytes)
        end = mempcpy(end, exposure->registration.key, description.key_bytes);
    if (description.control_key_bytes)
        memcpy(end, win->control_registration.key, description.control_key_bytes);
    return bytes;
}

farside_status_t fs_window_flush_devices(farside_win_t *win)
{
    farside_status_t status = FARSIDE_OK;
    for (int i = 0; i < win->device_count && status == FARSIDE_OK; i++)
        status = fs_gpudirect_flush(win->devices[i]);
    if (status == FARSIDE_OK)
        win->flushed_for = win->context->frames_delivered;
    return status;
}
