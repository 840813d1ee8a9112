/* MPICH's requests for operations of farside. */
#include "netmod/glue.h"

#include "mpi/polling.h"

static void complete(void *arg, farside_status_t status)
{
    MPIR_Request *request = arg;
    request->status.MPI_ERROR = fs_mpich_code(status);
    MPID_Request_complete(request);
    fs_mpich_users--;
}

/* The callback runs here or in MPICH's progress, so always under the lock. */
int fs_mpich_request(MPIR_Win *win, farside_request_t *pending, MPIR_Request **request)
{
    if (!pending) {
        *request = fs_mpich_complete_request();
        return MPI_SUCCESS;
    }
    /* One reference is the caller's, the other the callback's. */
    *request = MPIR_Request_create_from_pool(MPIR_REQUEST_KIND__RMA, 0, 2);
    if (!*request) {
        /* MPICH has a fixed number of handles. A finished operation needs none. */
        *request = fs_mpich_complete_request();
        fs_mpich_leave();
        return fs_mpich_return(farside_request_wait(pending));
    }
    MPIR_Status_set_empty(&(*request)->status);
    /* A handle, since the request may outlast the window. */
    (*request)->u.rma.win = (MPIR_Win *)(intptr_t)win->handle;
    fs_mpich_users++;
    fs_mpi_poll_next_turn();
    return fs_mpich_code(farside_request_on_completion(pending, complete, *request));
}

/* Of the failed request that this thread's wait or test call has just ended. */
static _Thread_local MPI_Win failed_window;

FS_DECLARE_WRAPPER(MPIR_Request_completion_processing);

int FS_WRAPPER(MPIR_Request_completion_processing)(MPIR_Request *request, MPI_Status *status)
{
    if (request->kind == MPIR_REQUEST_KIND__RMA && request->status.MPI_ERROR)
        failed_window = (MPI_Win)(intptr_t)request->u.rma.win;
    return FS_WRAPPED(MPIR_Request_completion_processing)(request, status);
}

FS_DECLARE_WRAPPER(MPIR_Err_return_comm);

/* MPICH would raise such a request's error on the world. A freed window has no handler. */
int FS_WRAPPER(MPIR_Err_return_comm)(MPIR_Comm *comm, const char *call, int code)
{
    if (!failed_window)
        return FS_WRAPPED(MPIR_Err_return_comm)(comm, call, code);
    MPIR_Win *win = fs_mpich_find_window(failed_window);
    failed_window = 0;
    return win ? MPIR_Err_return_win(win, call, code) : code;
}

FS_DECLARE_WRAPPER(MPIR_Request_free_impl);

/* MPICH refuses MPI_Request_free here. Other MPIs accept it, and the operation just goes on. */
int FS_WRAPPER(MPIR_Request_free_impl)(MPIR_Request *request)
{
    if (request->kind != MPIR_REQUEST_KIND__RMA)
        return FS_WRAPPED(MPIR_Request_free_impl)(request);
    MPIR_Request_free(request);
    return MPI_SUCCESS;
}

FS_DECLARE_WRAPPER(MPIR_Request_get_status_impl);

/* Unlike MPI_Test, MPICH's MPI_Request_get_status leaves such a request's status unwritten. */
int FS_WRAPPER(MPIR_Request_get_status_impl)(MPIR_Request *request, int *done, MPI_Status *status)
{
    int code = FS_WRAPPED(MPIR_Request_get_status_impl)(request, done, status);
    if (request->kind == MPIR_REQUEST_KIND__RMA && MPIR_Request_is_complete(request))
        MPIR_Request_extract_status(request, status);
    return code;
}
