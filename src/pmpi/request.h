/* The requests of one-sided operations. They are ours alone: the host never sees one. */
#ifndef FS_PMPI_REQUEST_H
#define FS_PMPI_REQUEST_H

#include <farside/request.h>

#include "pmpi/handover.h"
#include "pmpi/window.h"

enum { FS_MOST_REQUESTS = 1 << 25 };

/* The one handle of every operation that was complete when its call returned. */
#define FS_REQUEST_DONE FS_HANDLE(MPI_Request, FS_FIRST_REQUEST, 0)

/* Whether a window has been made. Until then, no array of requests needs looking through. */
static inline bool fs_requests_possible(void)
{
    return fs_runtime.has_served;
}

static inline bool fs_is_our_request(MPI_Request handle)
{
    return FS_HANDLE_INDEX(handle, FS_FIRST_REQUEST) < FS_MOST_REQUESTS;
}

/* Gives an operation in flight a handle. If there is no room for one, it waits for it instead. */
int fs_request_wrap(const fs_window_t *window, const char *call, farside_request_t *pending,
                    MPI_Request *handle);

/* Starts an all-to-all, and gives its run a handle. It raises its error. */
int fs_request_start_run(fs_handover_t *run, const char *call, MPI_Request *handle);

/* Makes progress, and says whether the operation has ended. The handle stays valid. */
bool fs_request_test(MPI_Request handle);

/* Waits for the operation, runs its handler if it failed, and frees the handle. */
int fs_request_finish(MPI_Request handle, const char *call);

/* Frees the handle. The operation goes on. */
void fs_request_abandon(MPI_Request handle);

#endif
