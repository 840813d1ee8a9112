#include "layout/kernel.h"

#if defined(__x86_64__)

#define VECTOR_BYTES 64
#define TARGET __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl")))
#include "layout/kernel_template.h"

const fs_kernels_t fs_kernels_avx512 = {
    COPY_KERNELS,
    {
        [FARSIDE_ELEMENT_FLOAT_COMPLEX][FARSIDE_OP_SUM] = sum_f32_runs,
        [FARSIDE_ELEMENT_DOUBLE_COMPLEX][FARSIDE_OP_SUM] = sum_f64_runs,
        VECTOR_ROWS(KERNEL_ROW, runs) //
    },
};

#endif
