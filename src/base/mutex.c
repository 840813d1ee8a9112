#include "base/mutex.h"

#include <sched.h>

/* Few, because the holder often shares our core. */
enum { SPINS_BEFORE_YIELD = 32 };

void fs_mutex_wait(fs_mutex_t *mutex)
{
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
