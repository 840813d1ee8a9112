/* Special ways to copy bytes. */
#ifndef FS_BASE_BYTES_H
#define FS_BASE_BYTES_H

#include <string.h>

#include "base/compiler.h"

/* Small cases stay inline. The ranges may overlap, as when a rank puts into its own window. */
FS_INLINE void fs_copy_bytes(void *to, const void *from, size_t bytes)
{
    if (FS_LIKELY(bytes == 8))
        memmove(to, from, 8);
    else if (bytes == 4)
        memmove(to, from, 4);
    else
        memmove(to, from, bytes);
}

FS_INLINE bool fs_same_bytes(const void *a, const void *b, size_t bytes)
{
    if (FS_LIKELY(bytes == 8))
        return memcmp(a, b, 8) == 0;
    return bytes == 4 ? memcmp(a, b, 4) == 0 : memcmp(a, b, bytes) == 0;
}

/* Whether two buffers of one size, which is not zero, have no byte in common. */
FS_INLINE bool fs_lie_apart(const void *a, const void *b, size_t bytes)
{
    return (uintptr_t)a - (uintptr_t)b + (bytes - 1) > 2 * (bytes - 1);
}

/* Fetches a line that is about to be written. Compilers emit this only for a named processor. */
static inline void fs_prefetch_for_write(const void *line)
{
#if defined(__x86_64__)
    __asm__("prefetchw %0" : : "m"(*(const char *)line));
#else
    __builtin_prefetch(line, 1);
#endif
}

#endif
