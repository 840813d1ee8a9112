/* What others need of the route through UCX's puts and gets. */
#ifndef FS_RMA_ROUTE_RDMA_H
#define FS_RMA_ROUTE_RDMA_H

#include "rma/route/operation.h"

/* Whether the card would take this put straight from the caller's buffer. */
bool fs_rdma_puts_in_place(fs_link_t *link, const fs_region_t *region,
                           const fs_operation_t *operation);

#endif
