/* The frame handler. It trusts nothing and never waits. */
#ifndef FS_RMA_TARGET_DISPATCH_H
#define FS_RMA_TARGET_DISPATCH_H

#include "rma/link/link.h"

/* Returns whether the frame has completed an operation of ours. */
bool fs_target_deliver(fs_peer_t *peer, const char *frame, size_t bytes);

void fs_target_run_unblocked(farside_context_t *context);

/* Tries the records again that found the accumulate lock taken. Returns whether any ran. */
bool fs_target_retry(farside_context_t *context);

/* Forgets what the origin has parked, and its place in the lock's queue. */
void fs_target_drop(fs_link_t *link);

/* We are freeing the window: ends what the rank waits for. The caller runs the unblocked. */
void fs_target_close(fs_link_t *link);

#endif
