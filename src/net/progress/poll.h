/* Moving traffic on, and sleeping until there is some. */
#ifndef FS_NET_PROGRESS_POLL_H
#define FS_NET_PROGRESS_POLL_H

#include "net/state.h"

/* Sends the open frames and takes in what has come. Returns whether there was any work. */
bool fs_net_poll(fs_net_t *net);

/* Tells the helper and the peers that the application is here. A poll does so only now and then. */
void fs_net_note_visit(fs_net_t *net);

/* As fs_net_poll, for the helper: it leaves no sign that the application is polling. */
bool fs_net_serve(fs_net_t *net);

typedef enum fs_arming { FS_WORKED, FS_ARMED, FS_UNARMED } fs_arming_t;

/* Serves, and if nothing has come, has whatever comes next end fs_wakeup_await. */
fs_arming_t fs_net_arm(fs_net_t *net);

/* The one call that waits: sleeps without the mutex until something comes, for `time` at most. */
void fs_net_sleep(fs_net_t *net, int64_t time);

/* Has the client's audit come by then, if it would come later. */
void fs_net_audit_by(fs_net_t *net, int64_t time);

#endif
