/* The frame handler's puts, gets and accumulates, each checked before memory is touched. */
#ifndef FS_RMA_TARGET_EXECUTE_H
#define FS_RMA_TARGET_EXECUTE_H

#include "rma/core/link.h"

/* Executes a record with data, and answers it unless it fails. An atomic one needs the accumulate
 * lock. */
farside_status_t fs_target_access(fs_link_t *link, const fs_record_t *record, const char *body);

#endif
