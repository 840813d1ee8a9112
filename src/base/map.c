#include "base/map.h"

#include <ucs/datastruct/khash.h>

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

/* NOLINTNEXTLINE: khash's own code. */
KHASH_INIT(fs_map, uint64_t, void *, 1, (khint_t)mix, kh_int64_hash_equal)

void *fs_map_find(const fs_map_t *map, uint64_t key)
{
    if (!map->table)
        return NULL;
    khiter_t at = kh_get(fs_map, map->table, key);
    return at == kh_end(map->table) ? NULL : kh_value(map->table, at);
}

farside_status_t fs_map_put(fs_map_t *map, uint64_t key, void *value)
{
    int outcome = -1;
    if (!map->table)
        map->table = kh_init(fs_map);
    khiter_t at = map->table ? kh_put(fs_map, map->table, key, &outcome) : 0;
    if (outcome < 0)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a hash table");
    kh_value(map->table, at) = value;
    return FARSIDE_OK;
}

void fs_map_remove(fs_map_t *map, uint64_t key)
{
    if (map->table)
        kh_del(fs_map, map->table, kh_get(fs_map, map->table, key));
}

void fs_map_destroy(fs_map_t *map)
{
    kh_destroy(fs_map, map->table);
    map->table = NULL;
}
