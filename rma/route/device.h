/*
 * Puts and gets that involve a device, and do not wait for it. On the direct route they are queued
 * copies. On the others, a put from a device queues a copy to the host and is issued from there.
 */
#ifndef FS_RMA_ROUTE_DEVICE_H
#define FS_RMA_ROUTE_DEVICE_H

#include "rma/link/device_queue.h"
#include "rma/route/operation.h"

/* Whether to try this for an operation that would take `path`. The region may be null. */
bool fs_queued_suits(const fs_link_t *link, const fs_region_t *region, fs_path_t path,
                     const fs_operation_t *operation);

/* These return false, having done nothing, if the operation has to wait for its device after all.
 */
bool fs_queued_copy(fs_link_t *link, fs_region_t *region, fs_operation_t *operation);
bool fs_queued_stage(fs_link_t *link, const fs_operation_t *operation,
                     void (*issue)(fs_link_t *link, const fs_staged_puts_t *puts));

/* Makes the operation for the staged put at `at`, and returns where the next is. */
size_t fs_queued_unstage(const fs_link_t *link, const fs_staged_puts_t *puts, size_t at,
                         fs_operation_t *operation);

#endif
