#include "gpu/stand_in.h"

#include "base/thread.h"

static _Thread_local const fs_stand_in_t *own;

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *serve(void *arg)
{
    fs_stand_in_t *stand_in = arg;
    own = stand_in;
    for (await(&stand_in->asked); stand_in->work; await(&stand_in->asked)) {
        fs_fault_keep(&stand_in->fault, stand_in->work(stand_in->arg));
        sem_post(&stand_in->answered);
    }
    return NULL;
}

void fs_stand_in_init(fs_stand_in_t *stand_in)
{
    *stand_in = (fs_stand_in_t){.turn = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&stand_in->asked, 0, 0);
    sem_init(&stand_in->answered, 0, 0);
}

void fs_stand_in_destroy(fs_stand_in_t *stand_in)
{
    if (stand_in->started) {
        stand_in->work = NULL;
        sem_post(&stand_in->asked);
        pthread_join(stand_in->thread, NULL);
    }
    sem_destroy(&stand_in->asked);
    sem_destroy(&stand_in->answered);
    pthread_mutex_destroy(&stand_in->turn);
}

static bool start(fs_stand_in_t *stand_in)
{
    stand_in->started = fs_thread_start(&stand_in->thread, "farside-gpu", serve, stand_in);
    return stand_in->started;
}

farside_status_t fs_stand_in_run(fs_stand_in_t *stand_in, fs_work_t work, void *arg)
{
    if (own == stand_in)
        return work(arg);
    pthread_mutex_lock(&stand_in->turn);
    farside_status_t status;
    if (stand_in->started || start(stand_in)) {
        stand_in->work = work;
        stand_in->arg = arg;
        sem_post(&stand_in->asked);
        await(&stand_in->answered);
        status = fs_fault_take(&stand_in->fault);
    } else {
        status = FS_FAIL(FARSIDE_ERR_LIMIT, "cannot start a thread for the GPU's libraries");
    }
    pthread_mutex_unlock(&stand_in->turn);
    return status;
}
