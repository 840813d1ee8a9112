/* A thread that makes calls in place of others, for libraries that keep state in their caller's. */
#ifndef FS_GPU_STAND_IN_H
#define FS_GPU_STAND_IN_H

#include <pthread.h>
#include <semaphore.h>

#include "gpu/memory.h"

typedef struct fs_stand_in {
    pthread_mutex_t turn;
    sem_t asked;
    sem_t answered;
    bool started;
    pthread_t thread;
    fs_work_t work; /* null ends the thread */
    void *arg;
    fs_fault_t fault;
} fs_stand_in_t;

/* The thread starts with the first work, and lives until the end. */
void fs_stand_in_init(fs_stand_in_t *stand_in);
void fs_stand_in_destroy(fs_stand_in_t *stand_in);

/* Waits for the work, and returns its status. Work may ask for more. */
farside_status_t fs_stand_in_run(fs_stand_in_t *stand_in, fs_work_t work, void *arg);

#endif
