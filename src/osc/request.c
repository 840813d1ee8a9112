/* Open MPI's requests for operations of farside. */
#include "osc/osc.h"

#include <ompi/request/request.h>

#include "mpi/polling.h"

/* The program has one reference, and an operation under way the other. */
static int release(ompi_request_t **request)
{
    OMPI_REQUEST_FINI(*request);
    OBJ_RELEASE(*request);
    *request = MPI_REQUEST_NULL;
    return OMPI_SUCCESS;
}

static void complete(void *arg, farside_status_t status)
{
    ompi_request_t *request = arg;
    ompi_win_t *win = request->req_mpi_object.win;
    request->req_status.MPI_ERROR = fs_osc_finish(win, status);
    fs_osc_window(win)->requests--;
    ompi_request_complete(request, true);
    OBJ_RELEASE(request);
}

int fs_osc_request(ompi_win_t *win, farside_request_t *pending, ompi_request_t **request)
{
    ompi_request_t *made = pending ? OBJ_NEW(ompi_request_t) : NULL;
    *request = made ? made : &ompi_request_empty;
    if (!made)
        return pending ? fs_osc_finish(win, farside_request_wait(pending)) : OMPI_SUCCESS;
    OMPI_REQUEST_INIT(made, false);
    made->req_type = OMPI_REQUEST_WIN;
    made->req_state = OMPI_REQUEST_ACTIVE;
    made->req_status = ompi_status_empty;
    made->req_mpi_object.win = win;
    made->req_free = release;
    OBJ_RETAIN(made);
    fs_osc_window(win)->requests++;
    fs_mpi_expect_traffic();
    return fs_osc_finish(win, farside_request_on_completion(pending, complete, made));
}
