/* Starting threads in a process that belongs to the program. */
#ifndef FS_BASE_THREAD_H
#define FS_BASE_THREAD_H

#include <pthread.h>
#include <signal.h>

#include "base/compiler.h"

/*
 * A thread that is started between these two calls, by us or by a library, has a stack beside the
 * program's thread-local data, and takes no signals but those of its own faults. They nest.
 */
void fs_threads_prepare(sigset_t *saved);
void fs_threads_restore(const sigset_t *saved);

/* Starts such a thread. On failure it sets errno. */
bool fs_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *arg);

/* Lets the calling thread wake on time, even on a busy core. */
void fs_thread_become_prompt(void);

#endif
