/* Whether network cards reach a device, and having what they wrote seen by its later work. */
#ifndef FS_RMA_CORE_GPUDIRECT_H
#define FS_RMA_CORE_GPUDIRECT_H

#include "rma/core/context.h"

typedef struct fs_gpudirect fs_gpudirect_t;

/* Null unless every card reaches this memory. The first call for a device tries that out. */
fs_gpudirect_t *fs_gpudirect_of(farside_context_t *context, fs_device_t *device);

/* UCX passes over a card that refuses some memory, which shows only in a shorter key. */
bool fs_gpudirect_is_whole_key(const fs_gpudirect_t *gpudirect, size_t key_bytes);

farside_status_t fs_gpudirect_flush(fs_gpudirect_t *gpudirect);

void fs_gpudirect_free_all(farside_context_t *context);

#endif
