/* Whether a program uses CUDA. UCX and MPI libraries load and start the driver for themselves. */
#ifndef FS_MPI_CUDA_USE_H
#define FS_MPI_CUDA_USE_H

#include <stdbool.h>

/*
 * The driver is loaded. With `loaded_more`, so is code that has not been looked at yet, and the
 * call reads all of the process's code. When in doubt the answer is yes.
 */
bool fs_uses_cuda(bool loaded_more);

#endif
