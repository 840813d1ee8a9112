#include "base/fork.h"

#include <pthread.h>

/* Held from before a fork until after it, on both sides. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static fs_list_t hooks = {&hooks, &hooks};

static void run_hooks(fs_fork_stage_t stage)
{
    FS_LIST_EACH (node, &hooks) {
        fs_fork_hook_t *hook = FS_CONTAINER_OF(node, fs_fork_hook_t, node);
        hook->run(hook, stage);
    }
}

static void before_fork(void)
{
    pthread_mutex_lock(&mutex);
    run_hooks(FS_BEFORE_FORK);
}

static void in_parent(void)
{
    run_hooks(FS_IN_PARENT);
    pthread_mutex_unlock(&mutex);
}

static void in_child(void)
{
    run_hooks(FS_IN_CHILD);
    pthread_mutex_unlock(&mutex);
}

static void install(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

void fs_fork_hook_add(fs_fork_hook_t *hook)
{
    static pthread_once_t installed = PTHREAD_ONCE_INIT;
    pthread_once(&installed, install);
    pthread_mutex_lock(&mutex);
    fs_list_append(&hooks, &hook->node);
    pthread_mutex_unlock(&mutex);
}

void fs_fork_hook_remove(fs_fork_hook_t *hook)
{
    pthread_mutex_lock(&mutex);
    fs_list_remove(&hook->node);
    pthread_mutex_unlock(&mutex);
}
