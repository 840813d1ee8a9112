#include "rma/core/registry.h"

#include <stdlib.h>

static farside_status_t grow(fs_registry_t *registry)
{
    if (registry->capacity == FARSIDE_MAX_WINDOWS)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "a context can have %d windows", FARSIDE_MAX_WINDOWS);
    size_t capacity = registry->capacity ? 2 * registry->capacity : 16;
    fs_registry_slot_t *slots = realloc(registry->slots, capacity * sizeof *slots);
    if (!slots)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a table of %zu windows", capacity);
    for (size_t i = registry->capacity; i < capacity; i++)
        slots[i] = (fs_registry_slot_t){NULL, i + 1};
    registry->slots = slots;
    registry->capacity = capacity;
    return FARSIDE_OK;
}

farside_status_t fs_registry_add(fs_registry_t *registry, farside_win_t *win, uint64_t *handle)
{
    farside_status_t status = registry->count == registry->capacity ? grow(registry) : FARSIDE_OK;
    if (status != FARSIDE_OK)
        return status;
    size_t index = registry->first_free;
    registry->first_free = registry->slots[index].handle;
    registry->count++;
    *handle = ++registry->generation * FARSIDE_MAX_WINDOWS + index;
    registry->slots[index] = (fs_registry_slot_t){win, *handle};
    return FARSIDE_OK;
}

void fs_registry_remove(fs_registry_t *registry, uint64_t handle)
{
    size_t index = handle % FARSIDE_MAX_WINDOWS;
    registry->slots[index] = (fs_registry_slot_t){NULL, registry->first_free};
    registry->first_free = index;
    registry->count--;
}

farside_win_t *fs_registry_find(const fs_registry_t *registry, uint64_t handle)
{
    size_t index = handle % FARSIDE_MAX_WINDOWS;
    if (index >= registry->capacity || registry->slots[index].handle != handle)
        return NULL;
    return registry->slots[index].win;
}
