/* The routes that need the mutex. Each comes behind the gate, may wait, and does not notify. */
#ifndef FS_RMA_OPS_ROUTE_H
#define FS_RMA_OPS_ROUTE_H

#include "rma/ops/operation.h"

farside_status_t fs_frames_issue(fs_link_t *link, fs_operation_t *operation);
farside_status_t fs_rdma_issue(fs_link_t *link, const fs_region_t *region,
                               fs_operation_t *operation);
farside_status_t fs_word_atomic_issue(fs_link_t *link, const fs_region_t *region,
                                      fs_operation_t *operation);

/* Waits until a signal may be appended without anything piling up. */
farside_status_t fs_frames_await_room(fs_link_t *link);

#endif
