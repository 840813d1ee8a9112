/* The entry points of libxpmem, which is loaded at run time. Each returns -1 for a failure. */
#ifndef FS_NET_SHM_XPMEM_LIBRARY_H
#define FS_NET_SHM_XPMEM_LIBRARY_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { FS_XPMEM_PERMIT_MODE = 1, FS_XPMEM_RDWR = 2 };

typedef struct fs_xpmem_address {
    int64_t permit;
    off_t offset;
} fs_xpmem_address_t;

typedef struct fs_xpmem_library {
    int64_t (*make)(void *start, size_t bytes, int permit_type, void *permit_value);
    int (*remove)(int64_t segment);
    int64_t (*get)(int64_t segment, int flags, int permit_type, void *permit_value);
    int (*release)(int64_t permit);
    void *(*attach)(fs_xpmem_address_t address, size_t bytes, void *at);
    int (*detach)(void *memory);
} fs_xpmem_library_t;

/* Null if there is none. */
const fs_xpmem_library_t *fs_xpmem_library(void);

#endif
