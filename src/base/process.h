/* Files that processes of one host share, and which of those processes are still there. */
#ifndef FS_BASE_PROCESS_H
#define FS_BASE_PROCESS_H

#include "base/compiler.h"

/* Opens a thread's descriptor `fd` through /proc, if that is still `inode`; else -1. */
int fs_process_open(int thread_id, int fd, uint64_t inode);

/* Opens one of our own descriptors anew, for reading and writing. */
int fs_reopen(int fd);

/* Zero if unknown. */
uint64_t fs_inode_of(int fd);

/*
 * A mark on a file that lasts until it is withdrawn or its process ends. Unlike a process id it
 * means the same in every namespace, and no forked child keeps it up. Null if it cannot be made.
 */
void *fs_presence_declare(int fd, uint32_t tag);

/* Null is ignored. */
void fs_presence_withdraw(void *presence);

/* False only if the mark is certainly gone. A stopped process keeps its marks. */
bool fs_presence_holds(int fd, uint32_t tag);

#endif
