/* The general path: choosing an operation's route, opening that, and handing the operation over. */
#ifndef FS_RMA_ROUTE_CHOICE_H
#define FS_RMA_ROUTE_CHOICE_H

#include "rma/route/operation.h"

/* It may wait. It sets the operation's `route`, unless there is nothing to do. */
farside_status_t fs_route_operation(farside_win_t *win, fs_operation_t *operation);

#endif
