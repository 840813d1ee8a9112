/* A hash table from 64-bit keys to non-null pointers. Zero is empty. */
#ifndef FS_BASE_MAP_H
#define FS_BASE_MAP_H

#include "base/status.h"

typedef struct fs_map {
    struct kh_fs_map_s *table;
} fs_map_t;

void *fs_map_find(const fs_map_t *map, uint64_t key);
farside_status_t fs_map_put(fs_map_t *map, uint64_t key, void *value);
void fs_map_remove(fs_map_t *map, uint64_t key);
void fs_map_destroy(fs_map_t *map);

/* Folds bytes into a running hash. */
uint64_t fs_hash(uint64_t hash, const void *bytes, size_t count);

#endif
