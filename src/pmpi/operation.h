/* One description of every one-sided operation, and the general path that checks and issues it. */
#ifndef FS_PMPI_OPERATION_H
#define FS_PMPI_OPERATION_H

#include "pmpi/errors.h"
#include "pmpi/request.h"

typedef enum fs_verb { FS_PUT, FS_GET, FS_ACCUMULATE, FS_GET_ACCUMULATE } fs_verb_t;

typedef struct fs_side {
    int64_t count;
    MPI_Datatype datatype;
} fs_side_t;

typedef struct fs_mpi_operation {
    const char *call;
    fs_verb_t verb;
    bool wants_request;
    bool notifies;
    int counter;
    int rank;
    MPI_Aint disp;
    MPI_Op op;
    void *origin_addr;
    void *result_addr;
    fs_side_t origin, result, target;
    MPI_Request *request;
} fs_mpi_operation_t;

int fs_mpi_issue(const fs_window_t *window, const fs_mpi_operation_t *operation);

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

/* These return an error class, and raise nothing. */
int fs_check_target(const fs_window_t *window, int rank, MPI_Aint disp);
int fs_check_op(MPI_Op op, bool fetches);

#endif
