/* The windows of a context, by the handles that peers name them with. Zero is empty. */
#ifndef FS_RMA_CORE_REGISTRY_H
#define FS_RMA_CORE_REGISTRY_H

#include <farside/window.h>

#include "base/status.h"

typedef struct fs_registry_slot {
    farside_win_t *win;
    uint64_t handle; /* in a free slot, the next free one's index */
} fs_registry_slot_t;

typedef struct fs_registry {
    fs_registry_slot_t *slots;
    size_t capacity;
    size_t count;
    size_t first_free;
    uint64_t generation;
} fs_registry_t;

/* A handle is a slot and a generation, so that it never names a later window. */
farside_status_t fs_registry_add(fs_registry_t *registry, farside_win_t *win, uint64_t *handle);
void fs_registry_remove(fs_registry_t *registry, uint64_t handle);
farside_win_t *fs_registry_find(const fs_registry_t *registry, uint64_t handle);

/* Counts from 1, in the order of making. */
static inline uint64_t fs_handle_generation(uint64_t handle)
{
    return handle / FARSIDE_MAX_WINDOWS;
}

#endif
