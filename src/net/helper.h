/* The thread that serves peers while the application is elsewhere, and the pipe that wakes it. */
#ifndef FS_NET_HELPER_H
#define FS_NET_HELPER_H

#include <pthread.h>

#include "base/status.h"

struct fs_net;

typedef struct fs_helper {
    _Atomic int64_t application_polled_at;
    atomic_bool stopping;
    bool running;
    int pid;
    int wakeup_fd[2]; /* a pipe, which peers can open anew, unlike an eventfd */
    pthread_t thread;
} fs_helper_t;

farside_status_t fs_wakeup_open(fs_helper_t *helper);
void fs_wakeup_close(fs_helper_t *helper);
void fs_wakeup_signal(int fd);

/* The thread inherits the caller's signal mask. */
farside_status_t fs_helper_start(struct fs_net *net);

static inline bool fs_helper_is_caller(const fs_helper_t *helper)
{
    return helper->running && pthread_equal(helper->thread, pthread_self());
}

void fs_helper_wake(fs_helper_t *helper);

/* Called without the mutex. */
void fs_helper_stop(fs_helper_t *helper);

#endif
