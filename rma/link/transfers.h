/* RDMA operations that are tracked one by one. */
#ifndef FS_RMA_LINK_TRANSFERS_H
#define FS_RMA_LINK_TRANSFERS_H

#include "net/ucx/rdma.h"
#include "rma/link/pending.h"

/* Its pending is its `arg`. The caller commits it before any wait. */
farside_status_t fs_transfer_begin(fs_link_t *link, fs_transfers_t *transfers,
                                   farside_request_t *request, bool with_bounce,
                                   fs_rdma_op_t **begun);

/* Waits for all that have begun, or for a local flush those that use the caller's buffers. */
void fs_transfers_await(fs_link_t *link, fs_transfers_t *transfers, fs_reach_t reach);

/* Names the link's rank in the last error, unless `status` is none. */
farside_status_t fs_transfer_error(const fs_link_t *link, farside_status_t status);

#endif
