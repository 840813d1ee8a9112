/* Public structs that start with their own size, so that they can grow. */
#ifndef FS_BASE_SIZED_H
#define FS_BASE_SIZED_H

#include "base/status.h"

/* Reads the caller's struct, which may be null, older or newer, into ours; the rest is zero. */
farside_status_t fs_sized_read(void *ours, size_t our_size, const void *theirs, const char *what);

/* Fills in the caller's struct, as far as its struct_size reaches. */
farside_status_t fs_sized_write(void *theirs, const void *ours, size_t our_size, const char *what);

#endif
