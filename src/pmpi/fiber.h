/*
 * Runs blocking code in steps. It has a thread for its stack, but runs only while another thread
 * waits in fs_fiber_resume, so it may use whatever that one may, except MPI.
 */
#ifndef FS_PMPI_FIBER_H
#define FS_PMPI_FIBER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

typedef struct fs_fiber {
    void (*work)(void *arg);
    void *arg;
    pthread_t thread;
    sem_t resumed, paused;
    bool alive;
} fs_fiber_t;

/* The work begins at the first resume. False if there is no thread to be had. */
bool fs_fiber_start(fs_fiber_t *fiber, const char *name, void (*work)(void *arg), void *arg);

/* Runs it until it yields. False if it has ended instead, or never started; nothing is left then.
 */
bool fs_fiber_resume(fs_fiber_t *fiber);

/* Pauses the caller until the next resume. False, at once, if that is no fiber. */
bool fs_fiber_yield(void);

#endif
