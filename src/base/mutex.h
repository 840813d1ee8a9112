/* A lock for short sections: one atomic to take, a plain store to release, and no system call. */
#ifndef FS_BASE_MUTEX_H
#define FS_BASE_MUTEX_H

#include <sched.h>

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

/* It is in the header for the MPI layer, which sees only the library's public symbols. */
static FS_NOINLINE void fs_mutex_wait(fs_mutex_t *mutex)
{
    enum { SPINS_BEFORE_YIELD = 32 }; /* few, because the holder often shares our core */
    atomic_fetch_add_explicit(&mutex->waiters, 1, memory_order_relaxed);
    for (unsigned spins = 0; atomic_load_explicit(&mutex->held, memory_order_relaxed) ||
                             atomic_exchange_explicit(&mutex->held, true, memory_order_acquire);
         spins++) {
        if (spins < SPINS_BEFORE_YIELD)
            fs_cpu_relax();
        else
            sched_yield();
    }
    atomic_fetch_sub_explicit(&mutex->waiters, 1, memory_order_relaxed);
}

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
