/*
 * Open MPI 5 installs internal headers that include three more, for POSIX threads, which it does
 * not install. This stands in for those, with the names that the others use.
 */
#ifndef FS_OSC_OPAL_PTHREADS_H
#define FS_OSC_OPAL_PTHREADS_H

#include <pthread.h>
#include <sched.h>

#undef MCA_threads_base_include_HEADER
#undef MCA_threads_mutex_base_include_HEADER
#undef MCA_threads_tsd_base_include_HEADER
#define MCA_threads_base_include_HEADER "osc/opal_pthreads.h"
#define MCA_threads_mutex_base_include_HEADER "osc/opal_pthreads.h"
#define MCA_threads_tsd_base_include_HEADER "osc/opal_pthreads.h"

typedef pthread_mutex_t opal_thread_internal_mutex_t;
typedef pthread_cond_t opal_thread_internal_cond_t;
typedef pthread_key_t opal_tsd_key_t;

/* Of these, only the completion of a request is compiled in: a lock, a signal and an unlock. */
#define opal_thread_internal_mutex_init(mutex, recursive) pthread_mutex_init(mutex, NULL)
#define opal_thread_internal_mutex_lock pthread_mutex_lock
#define opal_thread_internal_mutex_trylock(mutex) (pthread_mutex_trylock(mutex) != 0)
#define opal_thread_internal_mutex_unlock pthread_mutex_unlock
#define opal_thread_internal_mutex_destroy pthread_mutex_destroy
#define opal_thread_internal_cond_init(condition) pthread_cond_init(condition, NULL)
#define opal_thread_internal_cond_signal pthread_cond_signal
#define opal_thread_internal_cond_destroy pthread_cond_destroy
#define opal_tsd_get(key, value) (*(value) = pthread_getspecific(key))

static inline void opal_thread_yield(void)
{
    sched_yield();
}

#endif
