/* The limits that cgroups, of either version, put on this process's memory. */
#ifndef FS_BASE_CGROUP_H
#define FS_BASE_CGROUP_H

#include "base/compiler.h"

/* Each is the least of our cgroup's and its ancestors', or INT64_MAX if none is known. */
typedef struct fs_cgroup_memory {
    int64_t ram;
    int64_t swap;
    int64_t both;
    int64_t room; /* RAM that is unused, or holds only cached files */
} fs_cgroup_memory_t;

/* Reads them anew, since a job can be moved or resized. */
fs_cgroup_memory_t fs_cgroup_memory(void);

#endif
