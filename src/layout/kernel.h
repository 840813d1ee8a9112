/* The innermost loops, one set for each instruction set. */
#ifndef FS_LAYOUT_KERNEL_H
#define FS_LAYOUT_KERNEL_H

#include "layout/reduce.h"

/* Run i starts at base + offsets[i], or without offsets at base + i * stride. */
typedef struct fs_lane {
    char *base;
    int64_t stride;
    const int32_t *offsets;
} fs_lane_t;

/* Copies or reduces `count` runs, in order, of `length` bytes each. Both are positive. */
typedef void (*fs_kernel_t)(const fs_lane_t *to, const fs_lane_t *from, int64_t length,
                            int64_t count);

typedef struct fs_kernels {
    fs_kernel_t copy;
    void (*copy_received)(char *to, const char *from, int64_t length);
    fs_kernel_t replace[3]; /* copies that store words of 2, 4 and 8 bytes whole */
    /* Null where the operation is undefined, copies, or is left to the portable set. */
    fs_kernel_t reduce[FS_ELEMENT_COUNT][FS_OP_COUNT];
} fs_kernels_t;

extern const fs_kernels_t fs_kernels_portable;
#if defined(__x86_64__)
extern const fs_kernels_t fs_kernels_avx2, fs_kernels_avx512;
#endif

static inline const fs_kernels_t *fs_kernels_best(void)
{
#if defined(__x86_64__)
    /* Processors from before VBMI2 lower their clock for 512-bit arithmetic, and lose by it. */
    if (__builtin_cpu_supports("avx512vbmi2") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return &fs_kernels_avx512;
    if (FS_LIKELY(__builtin_cpu_supports("avx2")))
        return &fs_kernels_avx2;
#endif
    return &fs_kernels_portable;
}

/*
 * Intel's memcpy writes lines without reading them, which no loop can; and beyond the caches any
 * memcpy streams.
 */
static inline bool fs_loop_beats_memcpy(int64_t bytes)
{
#if defined(__x86_64__)
    return bytes >= FS_LONG_COPY && bytes <= 16 << 20 && __builtin_cpu_is("amd");
#else
    (void)bytes;
    return false;
#endif
}

/* fs_view_copy and fs_view_reduce, with a choice of kernels. */
void fs_kernels_copy(const fs_kernels_t *kernels, fs_view_t to, int64_t to_position, fs_view_t from,
                     int64_t from_position, int64_t bytes);
void fs_kernels_reduce(const fs_kernels_t *kernels, fs_view_t target, int64_t target_position,
                       fs_view_t origin, int64_t origin_position, int64_t bytes, farside_op_t op,
                       farside_element_t element);

#endif
