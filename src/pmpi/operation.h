/* The general path, which checks and issues any one-sided operation. */
#ifndef FS_PMPI_OPERATION_H
#define FS_PMPI_OPERATION_H

#include "mpi/operation.h"
#include "pmpi/errors.h"
#include "pmpi/request.h"

int fs_issue(const fs_window_t *window, const char *call, fs_mpi_operation_t *operation);
int fs_issue_with_request(const fs_window_t *window, const char *call,
                          fs_mpi_operation_t *operation, MPI_Request *request);

/* What an entry point returns after a call of farside that gives a request. */
static inline int fs_finish_request(const fs_window_t *window, const char *call,
                                    farside_status_t status, farside_request_t *pending,
                                    MPI_Request *request)
{
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        *request = MPI_REQUEST_NULL;
        return fs_raise_status(window, call, status);
    }
    if (pending)
        return fs_request_wrap(window, call, pending, request);
    *request = FS_REQUEST_DONE;
    return MPI_SUCCESS;
}

#endif
