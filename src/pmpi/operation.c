#include "pmpi/operation.h"

int fs_check_target(const fs_window_t *window, int rank, MPI_Aint disp)
{
    if (rank < 0)
        return FS_MPI_FAIL(MPI_ERR_RANK, "the target rank %d is negative", rank);
    if (disp < 0 && window->flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return FS_MPI_FAIL(MPI_ERR_DISP, "the displacement %td is negative", (ptrdiff_t)disp);
    return MPI_SUCCESS;
}

int fs_check_op(MPI_Op op, bool fetches)
{
    if (fs_mpi_op(op) == FS_MPI_OP_INVALID)
        return FS_MPI_FAIL(MPI_ERR_OP, "the operation is not a predefined one");
    if (op == MPI_NO_OP && !fetches)
        return FS_MPI_FAIL(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch");
    return MPI_SUCCESS;
}

static int prepare(const fs_window_t *window, fs_mpi_operation_t *operation)
{
    int error = fs_check_target(window, operation->rank, operation->disp);
    if (!error && operation->verb >= FS_MPI_ACCUMULATE)
        error = fs_check_op(operation->op, operation->verb == FS_MPI_GET_ACCUMULATE);
    return error ? error : fs_mpi_translate(operation);
}

int fs_issue(const fs_window_t *window, const char *call, fs_mpi_operation_t *operation)
{
    if (operation->rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    int error = prepare(window, operation);
    if (error)
        return fs_raise(window, call, error);
    return fs_finish(window, call, fs_mpi_start(window->core, operation, NULL));
}

int fs_issue_with_request(const fs_window_t *window, const char *call,
                          fs_mpi_operation_t *operation, MPI_Request *request)
{
    if (!request)
        return fs_raise_null(window, call, "request");
    *request = operation->rank == MPI_PROC_NULL ? FS_REQUEST_DONE : MPI_REQUEST_NULL;
    if (operation->rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    int error = prepare(window, operation);
    if (error)
        return fs_raise(window, call, error);
    farside_request_t *pending = NULL;
    farside_status_t status = fs_mpi_start(window->core, operation, &pending);
    return fs_finish_request(window, call, status, pending, request);
}
