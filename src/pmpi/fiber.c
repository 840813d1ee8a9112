#include "pmpi/fiber.h"

#include "base/thread.h"

static _Thread_local fs_fiber_t *own;

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *run(void *fiber)
{
    own = fiber;
    await(&own->resumed);
    own->work(own->arg);
    own->alive = false;
    sem_post(&own->paused);
    return NULL;
}

static void destroy(fs_fiber_t *fiber)
{
    sem_destroy(&fiber->resumed);
    sem_destroy(&fiber->paused);
}

bool fs_fiber_start(fs_fiber_t *fiber, const char *name, void (*work)(void *arg), void *arg)
{
    *fiber = (fs_fiber_t){.work = work, .arg = arg};
    sem_init(&fiber->resumed, 0, 0);
    sem_init(&fiber->paused, 0, 0);
    fiber->alive = fs_thread_start(&fiber->thread, name, run, fiber);
    if (!fiber->alive)
        destroy(fiber);
    return fiber->alive;
}

bool fs_fiber_resume(fs_fiber_t *fiber)
{
    if (!fiber->alive)
        return false;
    sem_post(&fiber->resumed);
    await(&fiber->paused);
    if (!fiber->alive) {
        pthread_join(fiber->thread, NULL);
        destroy(fiber);
    }
    return fiber->alive;
}

bool fs_fiber_yield(void)
{
    if (!own)
        return false;
    sem_post(&own->paused);
    await(&own->resumed);
    return true;
}
