#include "base/map.h"

#include <stdlib.h>

struct fs_map_entry {
    uint64_t key;
    void *value;
};

static uint64_t mix(uint64_t value)
{
    value *= UINT64_C(0x9e3779b97f4a7c15);
    return value ^ (value >> 32);
}

uint64_t fs_hash(uint64_t hash, const void *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hash = mix(hash + ((const unsigned char *)bytes)[i] + 1);
    return hash;
}

static struct fs_map_entry *entry_for(const fs_map_t *map, uint64_t key)
{
    for (size_t at = mix(key);; at++) {
        struct fs_map_entry *entry = &map->entries[at & (map->capacity - 1)];
        if (!entry->value || entry->key == key)
            return entry;
    }
}

void *fs_map_find(const fs_map_t *map, uint64_t key)
{
    return map->capacity ? entry_for(map, key)->value : NULL;
}

farside_status_t fs_map_reserve(fs_map_t *map)
{
    if (2 * (map->count + 1) <= map->capacity)
        return FARSIDE_OK;
    fs_map_t grown = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
    grown.entries = calloc(grown.capacity, sizeof *grown.entries);
    if (!grown.entries)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a table of %zu", grown.capacity);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].value)
            *entry_for(&grown, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = grown;
    return FARSIDE_OK;
}

void fs_map_add(fs_map_t *map, uint64_t key, void *value)
{
    struct fs_map_entry *entry = entry_for(map, key);
    map->count += !entry->value;
    *entry = (struct fs_map_entry){key, value};
}

void fs_map_destroy(fs_map_t *map)
{
    free(map->entries);
    *map = (fs_map_t){0};
}
