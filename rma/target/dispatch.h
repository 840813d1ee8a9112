/* The frame handler. It trusts nothing and never waits. */
#ifndef FS_RMA_TARGET_DISPATCH_H
#define FS_RMA_TARGET_DISPATCH_H

#include "rma/core/link.h"

void fs_target_deliver(fs_peer_t *peer, const char *frame, size_t bytes);

/* Its gate has opened. Its records run later, so that one grant cannot recurse into the next. */
void fs_target_unblock(fs_link_t *link);
void fs_target_run_unblocked(farside_context_t *context);

/* Forgets what the origin has parked, and its place in the lock's queue. */
void fs_target_drop(fs_link_t *link);

/* Executes a record with data, and answers it unless it fails. */
farside_status_t fs_target_access(fs_link_t *link, const fs_record_t *record, const char *body);

/* We are freeing the window: ends what the rank waits for. The caller runs the unblocked. */
void fs_target_close(fs_link_t *link);

#endif
