/* Other processes on this host, as /proc shows them. */
#ifndef FS_BASE_PROCESS_H
#define FS_BASE_PROCESS_H

#include "base/compiler.h"

/* False only if it has certainly ended. A stopped process is alive, a zombie is not. */
bool fs_process_alive(int pid);

/* Opens its descriptor `fd` for reading and writing, if that is still `inode`; else -1. */
int fs_process_open(int pid, int fd, uint64_t inode);

/* False only if `fd` is certainly no longer `inode`. */
bool fs_process_holds(int pid, int fd, uint64_t inode);

/* Zero if unknown. */
uint64_t fs_inode_of(int fd);

#endif
