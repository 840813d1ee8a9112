/* Finding where an operation's data lies in its target's memory. */
#ifndef FS_RMA_ROUTE_PLACE_H
#define FS_RMA_ROUTE_PLACE_H

#include "rma/route/operation.h"

/*
 * Checks the range and sets the operation's place. It may wait. The region is null for data that is
 * spread over several attachments, or in none that we know.
 */
farside_status_t fs_operation_place(fs_link_t *link, fs_operation_t *operation,
                                    fs_region_t **region);

#endif
