#include "pmpi/operation.h"

FS_INLINE int start(const fs_window_t *window, fs_mpi_operation_t *operation,
                    farside_request_t **pending)
{
    if (operation->rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    int error = fs_mpi_check(operation, window->flavor);
    if (!error)
        error = fs_mpi_translate(operation);
    return error ? error : fs_mpi_result(fs_mpi_start(window->core, operation, pending));
}

int fs_issue(const fs_window_t *window, const char *call, fs_mpi_operation_t *operation)
{
    int error = start(window, operation, NULL);
    return error ? fs_raise(window, call, error) : MPI_SUCCESS;
}

int fs_issue_with_request(const fs_window_t *window, const char *call,
                          fs_mpi_operation_t *operation, MPI_Request *request)
{
    if (!request)
        return fs_raise_null(window, call, "request");
    farside_request_t *pending = NULL;
    *request = MPI_REQUEST_NULL;
    int error = start(window, operation, &pending);
    return error ? fs_raise(window, call, error)
                 : fs_finish_request(window, call, FARSIDE_OK, pending, request);
}
