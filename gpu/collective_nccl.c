/* NVIDIA's collective library. */
#include <nccl.h>

#include "gpu/collective_calls.h"

const fs_collective_library_t fs_nccl_library = COLLECTIVE_LIBRARY("libnccl.so.2");
