/* The routes through UCX's put, get and atomics. They come behind the gate, and may wait. */
#ifndef FS_RMA_ROUTE_RDMA_H
#define FS_RMA_ROUTE_RDMA_H

#include "rma/route/operation.h"

farside_status_t fs_rdma_issue(fs_link_t *link, const fs_region_t *region,
                               fs_operation_t *operation);
farside_status_t fs_word_atomic_issue(fs_link_t *link, const fs_region_t *region,
                                      fs_operation_t *operation);

bool fs_rdma_needs_bounce(const fs_link_t *link, const fs_buffer_t *local, bool is_put);

#endif
