/* MPICH has no bindings for the calls of <farside/mpix.h>, so this stands in for them. */
#include "netmod/glue.h"

#include "mpi/notify.h"

int fs_mpi_host_raise(const char *call, MPI_Win win, int error)
{
    fs_mpich_enter();
    MPIR_Win *object = fs_mpich_find_window(win);
    int code = fs_mpich_raise(object, call, fs_mpich_error(object, error));
    fs_mpich_leave();
    return code;
}

int fs_mpi_host_window(const char *call, MPI_Win win, farside_win_t **core)
{
    const MPIR_Win *object = fs_mpich_find_window(win);
    *core = object ? fs_mpich_farside(object) : NULL;
    return object
               ? MPI_SUCCESS
               : fs_mpi_host_raise(
                     call, win, FS_MPI_FAIL(MPI_ERR_WIN, "0x%x is not a window of farside's", win));
}

static int check_datatype(MPI_Datatype datatype)
{
    MPIR_Datatype *object = NULL;
    if (HANDLE_GET_MPI_KIND(datatype) == MPIR_DATATYPE)
        MPIR_Datatype_get_ptr(datatype, object);
    if (!object || !(HANDLE_IS_BUILTIN(datatype) || object->is_committed))
        return FS_MPI_FAIL(MPI_ERR_TYPE, "0x%x is not a committed datatype", datatype);
    return MPI_SUCCESS;
}

static int issue(MPIR_Win *win, fs_mpi_operation_t *operation, MPIR_Request **request)
{
    int error = fs_mpi_check(operation, win->create_flavor);
    bool fetches = operation->verb == FS_MPI_GET_ACCUMULATE;
    if (!error && !(fetches && operation->op == MPI_NO_OP))
        error = check_datatype(operation->origin.datatype);
    if (!error && fetches)
        error = check_datatype(operation->result.datatype);
    if (!error)
        error = check_datatype(operation->target.datatype);
    return error ? fs_mpich_error(win, error) : fs_mpich_issue(operation, win, request);
}

int fs_mpi_host_issue(const char *call, MPI_Win win, fs_mpi_operation_t *operation,
                      MPI_Request *request)
{
    fs_mpich_enter();
    MPIR_Win *object = fs_mpich_find_window(win);
    MPIR_Request *made = fs_mpich_complete_request();
    int code = operation->rank == MPI_PROC_NULL ? MPI_SUCCESS
                                                : issue(object, operation, request ? &made : NULL);
    if (request)
        *request = code ? MPI_REQUEST_NULL : made->handle;
    if (code)
        code = fs_mpich_raise(object, call, code);
    fs_mpich_leave();
    return code;
}
