/* The target's side of its lock: the handler takes it for origins that ask, in their order. */
#ifndef FS_RMA_TARGET_LOCK_QUEUE_H
#define FS_RMA_TARGET_LOCK_QUEUE_H

#include "rma/link/link.h"

/* Its gate has opened. Its records run later, so that one grant cannot recurse into the next. */
void fs_target_unblock(fs_link_t *link);

/* The link is blocked if it has to wait. */
farside_status_t fs_lock_queue_request(fs_link_t *link, uint64_t mode);
farside_status_t fs_lock_queue_release(fs_link_t *link);

/* One of the ranks that hold the lock; -1 for none. */
int fs_lock_queue_holder(const farside_win_t *win);

/* Grants what can be granted. The caller then runs the unblocked links. */
void fs_lock_queue_advance(farside_win_t *win);

/* A dead holder's work may be half done, so those who wait are refused. Then the lock is free. */
void fs_lock_queue_audit(farside_win_t *win);

#endif
