/* Addresses at which no GPU driver can have put device memory. */
#ifndef FS_BASE_HOST_MEMORY_H
#define FS_BASE_HOST_MEMORY_H

#include "base/ranges.h"

typedef struct fs_host_memory {
    fs_range_t image; /* the program's code and static data */
    uint64_t brk_start;
} fs_host_memory_t;

fs_host_memory_t fs_host_memory_survey(void);

/* The C library's end of the brk heap. NOLINTNEXTLINE */
extern void *__curbrk;

FS_INLINE bool fs_host_memory_holds(const fs_host_memory_t *known, uint64_t address)
{
    return address - known->image.start < known->image.bytes ||
           (address >= known->brk_start && address < (uintptr_t)__curbrk);
}

/* The calling thread's stack; empty if that is unknown. */
fs_range_t fs_own_stack(void);

#endif
