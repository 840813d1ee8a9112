/* Starting and ending a context's connection to its peers. */
#ifndef FS_NET_PROGRESS_NET_H
#define FS_NET_PROGRESS_NET_H

#include "net/state.h"

/* Cheap, and cannot fail. After it the heap can be used. */
void fs_net_init(fs_net_t *net, const fs_settings_t *settings, const fs_net_client_t *client);

/* Starts the mailbox, the helper and UCX's context, unless that is done. */
farside_status_t fs_net_start(fs_net_t *net, bool with_helper, int64_t job_size);

/* After that: starts UCX's worker, unless that is done. The address grows by its address, and
 * moves.
 */
farside_status_t fs_net_start_worker(fs_net_t *net);

/* Called without the mutex. It waits a little for what has been sent to leave. */
void fs_net_destroy(fs_net_t *net);

/* The helper thread inherits the caller's signal mask. It is stopped without the mutex. */
farside_status_t fs_helper_start(fs_net_t *net);
void fs_helper_stop(fs_helper_t *helper);

typedef void (*fs_describe_t)(void *arg, const char *section, const char *key, const char *value);
void fs_net_describe(fs_net_t *net, fs_describe_t visit, void *arg);

#endif
