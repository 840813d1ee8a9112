/* Objects of one size, recycled so that steady paths never call malloc. Not thread-safe. */
#ifndef FS_BASE_POOL_H
#define FS_BASE_POOL_H

#include <stdlib.h>

#include "base/compiler.h"

typedef struct fs_pool {
    void *spares; /* each holds the next in its first bytes */
    size_t spare_count;
    size_t most_spares;
    size_t object_bytes;
} fs_pool_t;

static inline fs_pool_t fs_pool_of(size_t object_bytes, size_t most_spares)
{
    return (fs_pool_t){.most_spares = most_spares, .object_bytes = object_bytes};
}

/* Uninitialised; null if there is no memory. */
static inline void *fs_pool_get(fs_pool_t *pool)
{
    void *object = pool->spares;
    if (FS_UNLIKELY(!object))
        return malloc(pool->object_bytes);
    pool->spares = *(void **)object;
    pool->spare_count--;
    return object;
}

static inline void fs_pool_put(fs_pool_t *pool, void *object)
{
    if (FS_UNLIKELY(pool->spare_count == pool->most_spares)) {
        free(object);
        return;
    }
    *(void **)object = pool->spares;
    pool->spares = object;
    pool->spare_count++;
}

/* Makes sure that the next fs_pool_get succeeds. Returns false if there is no memory. */
static inline bool fs_pool_reserve(fs_pool_t *pool)
{
    if (FS_LIKELY(pool->spares))
        return true;
    pool->spares = malloc(pool->object_bytes);
    if (!pool->spares)
        return false;
    *(void **)pool->spares = NULL;
    pool->spare_count = 1;
    return true;
}

static inline void fs_pool_drain(fs_pool_t *pool)
{
    while (pool->spares)
        free(fs_pool_get(pool));
}

#endif
