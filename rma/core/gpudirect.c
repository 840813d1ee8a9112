#include "rma/core/gpudirect.h"

#include <stdlib.h>

#include "gpu/device.h"
#include "net/ucx/rails.h"
#include "net/ucx/registration.h"

struct fs_gpudirect {
    struct fs_gpudirect *next;
    fs_device_t *device;
    bool reached;
    void *word;       /* of ours, on the device */
    uint64_t word_id; /* it has another, or none, once the application resets the device */
    size_t key_bytes;
    fs_rails_t *rails; /* where only reading back flushes */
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

static void try_out(fs_net_t *net, fs_gpudirect_t *gpudirect)
{
    fs_device_t *device = gpudirect->device;
    fs_memory_kind_t kind = fs_device_kind(device);
    fs_registration_t registration = {0};
    void *word;
    if (fs_device_alloc(device, sizeof(uint64_t), &word) != FARSIDE_OK)
        return;
    gpudirect->word = word;
    gpudirect->word_id = fs_device_buffer_id(device, word);
    gpudirect->reached =
        fs_register(net, word, sizeof(uint64_t), kind, &registration) == FARSIDE_OK &&
        fs_rails_open(&net->ucx, word, kind, &gpudirect->rails) == FARSIDE_OK;
    gpudirect->key_bytes = registration.key_bytes;
    fs_deregister(net, &registration);
    if (fs_device_visibility(device) != FS_VISIBILITY_READ_BACK) {
        fs_rails_close(gpudirect->rails);
        gpudirect->rails = NULL;
    }
}

fs_gpudirect_t *fs_gpudirect_of(farside_context_t *context, fs_device_t *device)
{
    if (!fs_net_knows(&context->net, fs_device_kind(device)) ||
        fs_device_visibility(device) == FS_VISIBILITY_NONE)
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
    return found && found->reached ? found : NULL;
}

bool fs_gpudirect_is_whole_key(const fs_gpudirect_t *gpudirect, size_t key_bytes)
{
    return key_bytes >= gpudirect->key_bytes;
}

farside_status_t fs_gpudirect_flush(fs_gpudirect_t *gpudirect)
{
    if (!gpudirect->rails)
        return fs_device_flush_writes(gpudirect->device);
    farside_status_t status = fs_rails_read(gpudirect->rails);
    return status == FARSIDE_OK ? status
                                : FS_FAIL(FARSIDE_ERR_NETWORK, "cannot flush the cards' writes: %s",
                                          farside_last_error());
}

void fs_gpudirect_free_all(farside_context_t *context)
{
    for (fs_gpudirect_t *first; (first = context->gpudirect);) {
        context->gpudirect = first->next;
        clear(first);
        free(first);
    }
}
