/* Notified access. The host has no such calls, so a window that is not ours is an error. */
#include "mpi/notify.h"

#include "pmpi/operation.h"

static FS_COLD int raise_foreign(const char *call, MPI_Win win)
{
    if (fs_host_find() != FS_HOST_FITS)
        return MPI_ERR_UNSUPPORTED_OPERATION;
    if (fs_host_window(win) != MPI_WIN_NULL) {
        fs_mpi_set_error_text("the window is the MPI library's, which has no notified access");
        fs_host.Win_call_errhandler(win, MPI_ERR_UNSUPPORTED_OPERATION);
        return fs_raise(NULL, call, MPI_ERR_UNSUPPORTED_OPERATION);
    }
    return fs_raise_on_comm(MPI_COMM_WORLD, call,
                            FS_MPI_FAIL(MPI_ERR_WIN, "the window is not valid"));
}

int fs_mpi_host_window(const char *call, MPI_Win win, farside_win_t **core)
{
    const fs_window_t *window = fs_window_of(win);
    *core = window ? window->core : NULL;
    return window ? MPI_SUCCESS : raise_foreign(call, win);
}

int fs_mpi_host_raise(const char *call, MPI_Win win, int error)
{
    return fs_raise(fs_window_of(win), call, error);
}

int fs_mpi_host_issue(const char *call, MPI_Win win, fs_mpi_operation_t *operation,
                      MPI_Request *request)
{
    return request ? fs_issue_with_request(fs_window_of(win), call, operation, request)
                   : fs_issue(fs_window_of(win), call, operation);
}
