/* Finds one vendor's library, without starting a driver that the application has not started. */
#ifndef FS_GPU_LOADER_H
#define FS_GPU_LOADER_H

#include <pthread.h>

#include "gpu/backend.h"

typedef enum fs_loader_state {
    FS_LOADER_NEW,
    FS_LOADER_WAITING, /* for the application to load the library */
    FS_LOADER_DORMANT, /* until it starts the driver */
    FS_LOADER_BOUND,
    FS_LOADER_ABSENT
} fs_loader_state_t;

typedef struct fs_loader {
    const fs_backend_t *backend;
    _Atomic fs_loader_state_t state;
    fs_driver_t *driver;
    atomic_ullong loads_seen;  /* the dynamic linker's count when we last looked */
    _Atomic int64_t looked_in; /* the tick of the coarse clock */
    pthread_mutex_t lock;
    char reason[FS_MESSAGE_BYTES]; /* why it is absent */
} fs_loader_t;

/* With a `refusal`, the library is absent for that reason. */
void fs_loader_init(fs_loader_t *loader, const fs_backend_t *backend, const char *refusal);
void fs_loader_destroy(fs_loader_t *loader);

fs_loader_state_t fs_loader_look(fs_loader_t *loader);

/* Null if the process holds no memory of this vendor. */
static inline const fs_driver_t *fs_loader_driver(fs_loader_t *loader)
{
    fs_loader_state_t state = atomic_load_explicit(&loader->state, memory_order_acquire);
    if (state < FS_LOADER_BOUND)
        state = fs_loader_look(loader);
    return state == FS_LOADER_BOUND ? loader->driver : NULL;
}

/* Loads the library and starts its driver, whether or not the application has. */
farside_status_t fs_loader_start(fs_loader_t *loader, const fs_driver_t **driver, int *devices);

#endif
