/* Compiler hints and small arithmetic that every layer uses. */
#ifndef FS_BASE_COMPILER_H
#define FS_BASE_COMPILER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define FS_LIKELY(x) __builtin_expect(!!(x), 1)
#define FS_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define FS_INLINE static inline __attribute__((always_inline))
#define FS_NOINLINE __attribute__((noinline))
#define FS_HIDDEN __attribute__((visibility("hidden")))
#define FS_COLD __attribute__((cold, noinline))
#define FS_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define FS_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define FS_CONTAINER_OF(pointer, type, member) \
    ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* The unit of copies and prefetches. Nothing is wrong if the processor's lines are longer. */
enum { FS_CACHE_LINE = 64 };

/* Words this far apart share no line. Among Arm processors, the longest has 256 bytes. */
#if defined(__x86_64__)
enum { FS_APART = 64 };
#else
enum { FS_APART = 256 };
#endif

static inline int64_t fs_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t fs_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The alignment is a power of two. */
static inline size_t fs_align_up(size_t value, size_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

/* Pointer arithmetic that is defined for a null base too, as with MPI_BOTTOM. */
static inline char *fs_offset(const void *base, int64_t offset)
{
    return (char *)((uintptr_t)base + (uintptr_t)offset);
}

/* Tells living threads apart, in one instruction. A build with threads of its own says how. */
static inline uintptr_t fs_thread_id(void)
{
#if defined(FS_THREAD_ID)
    return FS_THREAD_ID;
#elif defined(__x86_64__)
    uintptr_t id;
    __asm__("mov %%fs:0, %0" : "=r"(id));
    return id;
#else
    return (uintptr_t)__builtin_thread_pointer();
#endif
}

static inline void fs_cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield" ::: "memory");
#endif
}

/* A full memory barrier. On x86 a locked no-op is several times faster than mfence. */
static inline void fs_memory_fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("lock; orl $0, -8(%%rsp)" ::: "memory", "cc");
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

/* Keeps later accesses behind earlier loads. x86 does that by itself. */
static inline void fs_load_fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("" ::: "memory");
#else
    atomic_thread_fence(memory_order_acquire);
#endif
}

/* Keeps later stores behind earlier ones. x86 does that by itself. */
static inline void fs_store_fence(void)
{
#if defined(__x86_64__)
    __asm__ volatile("" ::: "memory");
#else
    atomic_thread_fence(memory_order_release);
#endif
}

#endif
