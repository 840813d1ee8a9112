/* Whether network cards reach a device, and having what they wrote seen by its later work. */
#ifndef FS_RMA_CORE_GPUDIRECT_H
#define FS_RMA_CORE_GPUDIRECT_H

#include "net/ucx/registration.h"
#include "rma/core/context.h"

typedef struct fs_gpudirect fs_gpudirect_t;

/* Null unless cards reach this memory. The first call for a device tries that, and logs why not. */
fs_gpudirect_t *fs_gpudirect_of(farside_context_t *context, fs_device_t *device);

/* False unless all of those cards take the memory. The device's first refusal is logged. */
bool fs_gpudirect_register(fs_net_t *net, fs_gpudirect_t *gpudirect, void *base, size_t bytes,
                           fs_registration_t *registration);

/* Drains each card, and then has the driver show what has arrived. */
farside_status_t fs_gpudirect_flush(fs_gpudirect_t *gpudirect);

void fs_gpudirect_free_all(farside_context_t *context);

#endif
