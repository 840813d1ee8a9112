/* A memcpy whose small cases stay inline. */
#ifndef FS_BASE_BYTES_H
#define FS_BASE_BYTES_H

#include <string.h>

#include "base/compiler.h"

/* The ranges may overlap, as when a rank puts into its own window. */
FS_INLINE void fs_copy_bytes(void *to, const void *from, size_t bytes)
{
    if (FS_LIKELY(bytes == 8))
        memmove(to, from, 8);
    else if (bytes == 4)
        memmove(to, from, 4);
    else
        memmove(to, from, bytes);
}

#endif
