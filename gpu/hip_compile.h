/* AMD has no portable form like PTX, so the kernel is compiled on the machine that runs it. */
#ifndef FS_GPU_HIP_COMPILE_H
#define FS_GPU_HIP_COMPILE_H

#include "base/status.h"

/* Uses the hiprtc of the HIP `runtime`, of version `major`. The caller frees the image. */
farside_status_t fs_hip_compile(void *runtime, int major, const char *target_option, char **image);

#endif
