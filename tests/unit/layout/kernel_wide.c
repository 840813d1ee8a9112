/* The AVX-512 kernels' source, in instructions that any processor has. */
#define VECTOR_BYTES 64
#define TARGET
#include "layout/kernel_template.h"

#include "model.h"

const fs_kernels_t wide_kernels = {COPY_KERNELS, {VECTOR_ROWS(KERNEL_ROW, runs)}};
