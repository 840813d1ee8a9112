/*
 * A shortcut of the frames route on one host: the origin does an operation itself, by cross-memory
 * attach. That needs nothing from a target that is away, and the data is copied once. It is
 * taken only when the link's earlier records have been executed, and ends before the call returns,
 * so it keeps their order.
 */
#ifndef FS_RMA_ROUTE_CMA_H
#define FS_RMA_ROUTE_CMA_H

#include "rma/link/order.h"
#include "rma/route/operation.h"

/* From here on the system call costs little beside the copy. */
enum { FS_LARGE_COPY = 128 << 10 };

FS_INLINE bool fs_target_may_be_away(const fs_link_t *link)
{
    return link->peer->wariness || atomic_load_explicit(link->peer->sleeping, memory_order_relaxed);
}

/* A quick look, which rules out most operations. */
FS_INLINE bool fs_single_copy_may_pay(const fs_link_t *link, int64_t bytes)
{
    return link->peer->sleeping && link->peer->cma_until >= 0 &&
           (bytes >= FS_LARGE_COPY ||
            (!fs_link_frames_unfinished(link) &&
             FS_UNLIKELY(bytes >= FS_TRIAL_LEAST_BYTES || fs_target_may_be_away(link))));
}

typedef struct fs_single_copy {
    int64_t done; /* bytes, from the operation's start */
    bool races;   /* the frames with the rest are to be timed */
    int64_t deadline;
} fs_single_copy_t;

/* Does as much of the operation as pays. It may wait. */
farside_status_t fs_single_copy_issue(fs_link_t *link, fs_region_t *region,
                                      const fs_operation_t *operation, fs_single_copy_t *copy);

/* Waits for the frames just issued, but no longer than a copy would have taken. */
void fs_single_copy_race(fs_link_t *link, const fs_operation_t *operation, int64_t deadline);

#endif
