/* The thread that serves peers while the application is elsewhere. */
#ifndef FS_NET_HELPER_H
#define FS_NET_HELPER_H

#include "net/state.h"

/* The thread inherits the caller's signal mask. */
farside_status_t fs_helper_start(fs_net_t *net);

static inline bool fs_helper_is_caller(const fs_helper_t *helper)
{
    return helper->running && pthread_equal(helper->thread, pthread_self());
}

/* Called without the mutex. */
void fs_helper_stop(fs_helper_t *helper);

#endif
