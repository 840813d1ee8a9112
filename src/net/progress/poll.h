/* Moving traffic on, and sleeping until there is some. */
#ifndef FS_NET_PROGRESS_POLL_H
#define FS_NET_PROGRESS_POLL_H

#include "net/state.h"

/* Sends the open frames and takes in what has come. Returns whether there was any work. */
bool fs_net_poll(fs_net_t *net);

void fs_net_note_visit_slowly(fs_net_t *net);

/*
 * Tells the helper and the peers that the application is here. fs_net_poll does so only now and
 * then, which a short visit would miss. In a quick series of visits, few read the clock.
 */
static inline void fs_net_note_visit(fs_net_t *net)
{
    if (net->unnoted_visits-- == 0)
        fs_net_note_visit_slowly(net);
}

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
