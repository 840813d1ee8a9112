/*
 * The compiler reads this before each file of the simulation's copy of the library. It sends calls
 * of the C library to the simulated machine, and lets that switch threads at every atomic access.
 */
#ifndef SIM_SEAMS_H
#define SIM_SEAMS_H

/* arena.c */
#pragma redefine_extname malloc sim_malloc
#pragma redefine_extname calloc sim_calloc
#pragma redefine_extname realloc sim_realloc
#pragma redefine_extname aligned_alloc sim_aligned_alloc
#pragma redefine_extname strdup sim_strdup
#pragma redefine_extname free sim_free

/* files.c */
#pragma redefine_extname memfd_create sim_memfd_create
#pragma redefine_extname pipe2 sim_pipe2
#pragma redefine_extname open sim_open
#pragma redefine_extname close sim_close
#pragma redefine_extname stat sim_stat
#pragma redefine_extname fstat sim_fstat
#pragma redefine_extname fchmod sim_fchmod
#pragma redefine_extname fcntl sim_fcntl
#pragma redefine_extname read sim_read
#pragma redefine_extname write sim_write
#pragma redefine_extname ppoll sim_ppoll

/* mappings.c */
#pragma redefine_extname ftruncate sim_ftruncate
#pragma redefine_extname fallocate sim_fallocate
#pragma redefine_extname pread sim_pread
#pragma redefine_extname mmap sim_mmap
#pragma redefine_extname munmap sim_munmap
#pragma redefine_extname madvise sim_madvise
#pragma redefine_extname mincore sim_mincore
#pragma redefine_extname process_vm_readv sim_process_vm_readv
#pragma redefine_extname process_vm_writev sim_process_vm_writev

/* calls.c */
#pragma redefine_extname clock_gettime sim_clock_gettime
#pragma redefine_extname nanosleep sim_nanosleep
#pragma redefine_extname sched_yield sim_sched_yield
#pragma redefine_extname syscall sim_syscall
#pragma redefine_extname prctl sim_prctl
#pragma redefine_extname getpid sim_getpid
#pragma redefine_extname getenv sim_getenv
#pragma redefine_extname getrandom sim_getrandom
#pragma redefine_extname getrlimit sim_getrlimit
#pragma redefine_extname glob sim_glob
#pragma redefine_extname uname sim_uname
#pragma redefine_extname pthread_self sim_pthread_self
#pragma redefine_extname pthread_join sim_pthread_join
#pragma redefine_extname __cxa_atexit sim_cxa_atexit
#pragma redefine_extname __cxa_finalize sim_cxa_finalize

/* In place of thresholds.h's, so that a few words are enough to be queued. */
#define FS_WORDS_BEFORE_WATCHING 2
#define FS_WATCHED_WORDS 1
#define FS_FAR_APART 1
#define FS_SHORTEST_SCATTER 1
#define FS_SCATTERED_WORDS 4

/* scheduler.c */
extern struct thread *this_thread;
extern int steps_left;
void thread_preempt(void);
void thread_will_write(const volatile void *address);

#define FS_THREAD_ID ((uintptr_t)this_thread)

static inline void thread_step(void)
{
    if (__builtin_expect(--steps_left <= 0, 0))
        thread_preempt();
}

#define SIM_READ(pointer) (thread_step(), (pointer))
#define SIM_WRITE(pointer) \
    __extension__({ \
        __auto_type written_ = (pointer); \
        thread_will_write(written_); \
        written_; \
    })

/* What <stdatomic.h> turns its operations into. */
#if defined(__clang__)
#define __c11_atomic_load(p, ...) __c11_atomic_load(SIM_READ(p), __VA_ARGS__)
#define __c11_atomic_store(p, ...) __c11_atomic_store(SIM_WRITE(p), __VA_ARGS__)
#define __c11_atomic_exchange(p, ...) __c11_atomic_exchange(SIM_WRITE(p), __VA_ARGS__)
#define __c11_atomic_compare_exchange_strong(p, ...) \
    __c11_atomic_compare_exchange_strong(SIM_WRITE(p), __VA_ARGS__)
#define __c11_atomic_compare_exchange_weak(p, ...) \
    __c11_atomic_compare_exchange_strong(p, __VA_ARGS__)
#define __c11_atomic_fetch_add(p, ...) __c11_atomic_fetch_add(SIM_WRITE(p), __VA_ARGS__)
#define __c11_atomic_fetch_sub(p, ...) __c11_atomic_fetch_sub(SIM_WRITE(p), __VA_ARGS__)
#define __c11_atomic_fetch_and(p, ...) __c11_atomic_fetch_and(SIM_WRITE(p), __VA_ARGS__)
#define __c11_atomic_fetch_or(p, ...) __c11_atomic_fetch_or(SIM_WRITE(p), __VA_ARGS__)
#else
#define __atomic_load(p, ...) __atomic_load(SIM_READ(p), __VA_ARGS__)
#define __atomic_store(p, ...) __atomic_store(SIM_WRITE(p), __VA_ARGS__)
#define __atomic_exchange(p, ...) __atomic_exchange(SIM_WRITE(p), __VA_ARGS__)
#define __atomic_compare_exchange(p, ...) __atomic_compare_exchange(SIM_WRITE(p), __VA_ARGS__)
#define __atomic_fetch_add(p, ...) __atomic_fetch_add(SIM_WRITE(p), __VA_ARGS__)
#define __atomic_fetch_sub(p, ...) __atomic_fetch_sub(SIM_WRITE(p), __VA_ARGS__)
#define __atomic_fetch_and(p, ...) __atomic_fetch_and(SIM_WRITE(p), __VA_ARGS__)
#define __atomic_fetch_or(p, ...) __atomic_fetch_or(SIM_WRITE(p), __VA_ARGS__)
#endif

#endif
