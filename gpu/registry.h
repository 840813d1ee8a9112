/* The drivers, engines and open handles of one farside context. */
#ifndef FS_GPU_REGISTRY_H
#define FS_GPU_REGISTRY_H

#include "base/list.h"
#include "gpu/engine.h"
#include "gpu/loader.h"

enum { FS_VENDORS = 2, FS_MAX_MAPPINGS = 1024 };

struct fs_gpu {
    fs_loader_t loaders[FS_VENDORS];
    int loader_count;
    pthread_mutex_t engine_lock;    /* for adding one */
    _Atomic(fs_engine_t *) engines; /* the newest first; none leaves, so readers take no lock */
    pthread_mutex_t mapping_lock;
    fs_list_t mappings;
    int mapping_count;
};

/* The engine in which to open memory that another process holds on the device `owner`. */
farside_status_t fs_gpu_importer(fs_gpu_t *gpu, fs_memory_kind_t kind, const fs_identity_t *owner,
                                 fs_engine_t **engine);

/* Closes the handles that are still open. */
void fs_gpu_close_mappings(fs_gpu_t *gpu);

#endif
