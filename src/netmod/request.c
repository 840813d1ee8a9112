/* MPICH's requests for operations of farside. */
#include "netmod/glue.h"

#include "mpi/polling.h"

/* A request may outlast its window, so it keeps the handle, made odd to tell it from MPICH's own.
 */
static MPI_Win window_of(const MPIR_Request *request)
{
    return (MPI_Win)((uintptr_t)request->u.rma.win >> 1);
}

static void complete(void *arg, farside_status_t status)
{
    MPIR_Request *request = arg;
    if (status != FARSIDE_OK)
        request->status.MPI_ERROR = fs_mpich_code(fs_mpich_find_window(window_of(request)), status);
    MPIR_Request_complete(request);
    fs_mpich_add_users(-1);
}

/* The callback runs here or in MPICH's progress, so under the global lock if there is one. */
int fs_mpich_request(MPIR_Win *win, farside_request_t *pending, MPIR_Request **request)
{
    if (!pending) {
        *request = fs_mpich_complete_request();
        return MPI_SUCCESS;
    }
    /* One reference is the caller's, the other the callback's. */
    *request = MPIR_Request_create_from_pool_safe(MPIR_REQUEST_KIND__RMA, 0, 2);
    if (!*request) {
        /* MPICH has a fixed number of handles. A finished operation needs none. */
        *request = fs_mpich_complete_request();
        fs_mpich_leave();
        return fs_mpich_return(win, farside_request_wait(pending));
    }
    MPIR_Status_set_empty(&(*request)->status);
    (*request)->u.rma.win = (MPIR_Win *)((uintptr_t)(unsigned)win->handle << 1 | 1);
    fs_mpich_add_users(1);
    fs_mpi_expect_traffic();
    return fs_mpich_code(win, farside_request_on_completion(pending, complete, *request));
}

/* Of the failed request that this thread's wait or test call has just ended. */
static _Thread_local MPI_Win failed_window;

void fs_mpich_on_request_end(MPIR_Request *request)
{
    if (FS_UNLIKELY(request->kind == MPIR_REQUEST_KIND__RMA && request->status.MPI_ERROR) &&
        (uintptr_t)request->u.rma.win & 1)
        failed_window = window_of(request);
}

/* MPICH would raise such a request's error on the world. A freed window has no handler. */
int fs_mpich_diverts_error(const char *call, int *code)
{
    if (!failed_window)
        return false;
    MPIR_Win *win = fs_mpich_find_window(failed_window);
    failed_window = 0;
    if (win)
        *code = MPIR_Err_return_win(win, call, *code);
    return true;
}
