/* Notified access. The host has no such calls, so a window that is not ours is an error. */
#include <farside/mpix.h>
#include <farside/notify.h>

#include "mpi/host.h"
#include "pmpi/operation.h"
#include "pmpi/progress.h"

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

int fs_mpi_host_notify(const char *call, MPI_Win win, fs_mpi_operation_t *operation)
{
    fs_window_t *window = fs_window_of(win);
    return window ? fs_issue(window, call, operation) : raise_foreign(call, win);
}

int fs_mpi_host_notify_with_request(const char *call, MPI_Win win, fs_mpi_operation_t *operation,
                                    MPI_Request *request)
{
    fs_window_t *window = fs_window_of(win);
    return window ? fs_issue_with_request(window, call, operation, request)
                  : raise_foreign(call, win);
}

int MPIX_Win_get_num_notify(MPI_Win win, int *counters)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return raise_foreign(__func__, win);
    if (!counters)
        return fs_raise_null(window, __func__, "counters");
    farside_win_info_t info = {.struct_size = sizeof info};
    farside_status_t status = farside_win_query(window->core, &info);
    *counters = (int)info.counters;
    return fs_finish(window, __func__, status);
}

int MPIX_Win_get_notify_value(MPI_Win win, int counter, MPI_Count *value)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return raise_foreign(__func__, win);
    if (!value)
        return fs_raise_null(window, __func__, "value");
    uint64_t count = 0;
    fs_progress_host(NULL); /* programs spin on this call, as on a test */
    farside_status_t status = farside_notify_read(window->core, counter, &count);
    *value = (MPI_Count)count;
    return fs_finish(window, __func__, status);
}

int MPIX_Win_reset_notify_value(MPI_Win win, int counter, MPI_Count *value)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return raise_foreign(__func__, win);
    uint64_t count = 0;
    farside_status_t status = farside_notify_reset(window->core, counter, &count);
    if (value)
        *value = (MPI_Count)count;
    return fs_finish(window, __func__, status);
}

int MPIX_Win_wait_notify(MPI_Win win, int counter, MPI_Count at_least)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return raise_foreign(__func__, win);
    if (at_least < 0)
        return FS_RAISE(window, MPI_ERR_COUNT, "the count %lld is negative", (long long)at_least);
    return fs_finish(
        window, __func__,
        farside_notify_wait(window->core, counter, (uint64_t)at_least, FARSIDE_ANY_RANK));
}
