/* Placing an operation in its target's memory, and picking its route. */
#ifndef FS_RMA_OPS_ISSUE_H
#define FS_RMA_OPS_ISSUE_H

#include "rma/ops/operation.h"

/* These are called without the mutex. */
farside_status_t fs_operation_issue(farside_win_t *win, fs_operation_t *operation);

/* Finds the device of a caller's buffer. */
farside_status_t fs_buffer_locate(farside_win_t *win, fs_buffer_t *buffer);

#endif
