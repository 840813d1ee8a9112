/* A lock for short sections: one atomic to take, a plain store to release, and no system call. */
#ifndef FS_BASE_MUTEX_H
#define FS_BASE_MUTEX_H

#include "base/compiler.h"

typedef struct fs_mutex {
    atomic_bool held;
    atomic_int waiters;
} fs_mutex_t;

static inline bool fs_mutex_contended(const fs_mutex_t *mutex)
{
    return atomic_load_explicit(&mutex->waiters, memory_order_relaxed) != 0;
}

static inline bool fs_mutex_held(const fs_mutex_t *mutex)
{
    return atomic_load_explicit(&mutex->held, memory_order_relaxed);
}

/* For pollers, who give way to threads that have work to do. */
static inline bool fs_mutex_try(fs_mutex_t *mutex)
{
    return !fs_mutex_contended(mutex) &&
           !atomic_exchange_explicit(&mutex->held, true, memory_order_acquire);
}

void fs_mutex_wait(fs_mutex_t *mutex);

static inline void fs_mutex_lock(fs_mutex_t *mutex)
{
    if (FS_UNLIKELY(atomic_exchange_explicit(&mutex->held, true, memory_order_acquire)))
        fs_mutex_wait(mutex);
}

static inline void fs_mutex_unlock(fs_mutex_t *mutex)
{
    atomic_store_explicit(&mutex->held, false, memory_order_release);
}

#endif
