/* Monotonic time, in nanoseconds. */
#ifndef FS_BASE_CLOCK_H
#define FS_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define FS_MICROSECOND INT64_C(1000)
#define FS_MILLISECOND INT64_C(1000000)
#define FS_SECOND INT64_C(1000000000)

static inline int64_t fs_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * FS_SECOND + now.tv_nsec;
}

#endif
