#include "rma/core/gpudirect.h"

#include <stdlib.h>

#include "base/log.h"
#include "gpu/device.h"
#include "net/ucx/rails.h"

struct fs_gpudirect {
    struct fs_gpudirect *next;
    fs_device_t *device;
    bool has_warned;
    void *word;       /* of ours, on the device */
    uint64_t word_id; /* it has another, or none, once the application resets the device */
    size_t key_bytes;
    fs_rails_t *rails; /* null unless cards reach the device */
};

static bool is_stale(const fs_gpudirect_t *gpudirect)
{
    return gpudirect->word &&
           fs_device_buffer_id(gpudirect->device, gpudirect->word) != gpudirect->word_id;
}

static void clear(fs_gpudirect_t *gpudirect)
{
    fs_rails_close(gpudirect->rails);
    if (!is_stale(gpudirect))
        fs_device_free(gpudirect->device, gpudirect->word);
    *gpudirect = (fs_gpudirect_t){gpudirect->next, .device = gpudirect->device};
}

static void warn_once(fs_gpudirect_t *gpudirect)
{
    if (!gpudirect->has_warned)
        farside_log("traffic between GPU memory and other hosts goes through the host: %s",
                    farside_last_error());
    gpudirect->has_warned = true;
}

static farside_status_t open_rails(fs_net_t *net, fs_gpudirect_t *gpudirect)
{
    fs_device_t *device = gpudirect->device;
    fs_memory_kind_t kind = fs_device_kind(device);
    fs_registration_t registration = {0};
    void *word;
    if (!fs_device_visibility(device).is_possible)
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "its driver offers no GPUDirect RDMA");
    farside_status_t status = fs_net_check_kind(net, kind);
    if (status == FARSIDE_OK)
        status = fs_device_alloc(device, sizeof(uint64_t), &word);
    if (status != FARSIDE_OK)
        return status;
    gpudirect->word = word;
    gpudirect->word_id = fs_device_buffer_id(device, word);
    status = fs_register(net, word, sizeof(uint64_t), kind, &registration);
    if (status == FARSIDE_OK)
        status = fs_rails_open(&net->ucx, word, kind, &gpudirect->rails);
    gpudirect->key_bytes = registration.key_bytes;
    fs_deregister(net, &registration);
    return status;
}

static void try_out(fs_net_t *net, fs_gpudirect_t *gpudirect)
{
    if (open_rails(net, gpudirect) != FARSIDE_OK)
        warn_once(gpudirect);
}

fs_gpudirect_t *fs_gpudirect_of(farside_context_t *context, fs_device_t *device)
{
    if (!context->net.ucx.has_hardware || !fs_device_can_be_pinned(device))
        return NULL;
    fs_gpudirect_t *found = context->gpudirect;
    while (found && found->device != device)
        found = found->next;
    if (!found && (found = malloc(sizeof *found))) {
        *found = (fs_gpudirect_t){context->gpudirect, .device = device};
        context->gpudirect = found;
        try_out(&context->net, found);
    } else if (found && found->rails && is_stale(found)) {
        clear(found);
        try_out(&context->net, found);
    }
    return found && found->rails ? found : NULL;
}

/* UCX passes over a card that refuses some memory, which shows only in a shorter key. */
bool fs_gpudirect_register(fs_net_t *net, fs_gpudirect_t *gpudirect, void *base, size_t bytes,
                           fs_registration_t *registration)
{
    if (fs_register(net, base, bytes, fs_device_kind(gpudirect->device), registration) ==
        FARSIDE_OK) {
        if (registration->key_bytes >= gpudirect->key_bytes)
            return true;
        fs_deregister(net, registration);
        fs_set_error("a card refused %zu bytes of it", bytes);
    }
    warn_once(gpudirect);
    return false;
}

farside_status_t fs_gpudirect_flush(fs_gpudirect_t *gpudirect)
{
    if (gpudirect->rails && fs_rails_read(gpudirect->rails) != FARSIDE_OK)
        return FS_FAIL(FARSIDE_ERR_NETWORK, "cannot flush the cards' writes: %s",
                       farside_last_error());
    return fs_device_flush_writes(gpudirect->device);
}

void fs_gpudirect_free_all(farside_context_t *context)
{
    for (fs_gpudirect_t *first; (first = context->gpudirect);) {
        context->gpudirect = first->next;
        clear(first);
        free(first);
    }
}
