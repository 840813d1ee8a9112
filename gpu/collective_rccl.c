/* AMD's collective library. */
#include <rccl/rccl.h>

#include "gpu/collective_calls.h"

const fs_collective_library_t fs_rccl_library = COLLECTIVE_LIBRARY("librccl.so.1");
