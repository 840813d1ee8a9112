/* Taking a target's lock with nothing but reads and writes through its card. */
#ifndef FS_RMA_LINK_CLAIM_H
#define FS_RMA_LINK_CLAIM_H

#include "rma/link/link.h"

/*
 * Takes the lock that the link's gate stands for, and so opens that, if it is free and nobody is in
 * line for it. It waits for a few round trips at most. Errors are left for the request by frames.
 */
void fs_claim_try(fs_link_t *link);

/* Once the epoch's operations are complete. It needs no answer. */
void fs_claim_end(fs_link_t *link);

#endif
