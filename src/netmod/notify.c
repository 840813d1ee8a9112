/* The calls of <farside/mpix.h>. MPICH has no bindings for them, so arguments are checked here. */
#include "netmod/glue.h"

#include <farside/mpix.h>

#include "mpi/host.h"

/* Takes MPICH's lock; every call then ends with end_call(). */
static int begin_call(MPI_Win handle, MPIR_Win **win)
{
    fs_mpich_enter();
    *win = fs_mpich_find_window(handle);
    return *win ? MPI_SUCCESS : FS_MPICH_FAIL(MPI_ERR_WIN, "0x%x is not a window", handle);
}

static int end_call(MPIR_Win *win, const char *call, int code)
{
    if (code)
        code = fs_mpich_raise(win, call, code);
    fs_mpich_leave();
    return code;
}

static int check_side(const fs_mpi_side_t *side)
{
    if (side->count < 0)
        return FS_MPICH_FAIL(MPI_ERR_COUNT, "the count %lld is negative", (long long)side->count);
    MPIR_Datatype *object = NULL;
    if (HANDLE_GET_MPI_KIND(side->datatype) == MPIR_DATATYPE)
        MPIR_Datatype_get_ptr(side->datatype, object);
    if (!object || !(HANDLE_IS_BUILTIN(side->datatype) || object->is_committed))
        return FS_MPICH_FAIL(MPI_ERR_TYPE, "0x%x is not a committed datatype", side->datatype);
    return MPI_SUCCESS;
}

static int check(const fs_mpi_operation_t *o, const MPIR_Win *win)
{
    if (o->disp < 0 && win->create_flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return FS_MPICH_FAIL(MPI_ERR_DISP, "the displacement %ld is negative", o->disp);
    if (o->verb == FS_MPI_ACCUMULATE && o->op == MPI_NO_OP)
        return FS_MPICH_FAIL(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch");
    int code = check_side(&o->origin);
    return code ? code : check_side(&o->target);
}

static int issue(const char *call, MPI_Win handle, fs_mpi_operation_t *operation,
                 bool wants_request, MPI_Request *wanted)
{
    MPIR_Win *win;
    int code = begin_call(handle, &win);
    if (!code && wants_request && !wanted)
        code = FS_MPICH_FAIL(MPI_ERR_ARG, "the request is a null pointer");
    if (!code)
        code = check(operation, win);
    MPIR_Request *request = fs_mpich_complete_request();
    if (!code && operation->rank != MPI_PROC_NULL)
        code = fs_mpich_issue(operation, win, wanted ? &request : NULL);
    if (wanted)
        *wanted = code ? MPI_REQUEST_NULL : request->handle;
    return end_call(win, call, code);
}

int fs_mpi_host_notify(const char *call, MPI_Win win, fs_mpi_operation_t *operation)
{
    return issue(call, win, operation, false, NULL);
}

int fs_mpi_host_notify_with_request(const char *call, MPI_Win win, fs_mpi_operation_t *operation,
                                    MPI_Request *request)
{
    return issue(call, win, operation, true, request);
}

int MPIX_Win_get_num_notify(MPI_Win win, int *counters)
{
    MPIR_Win *object;
    farside_win_info_t info = {.struct_size = sizeof info};
    int code = begin_call(win, &object);
    if (!code && !counters)
        code = FS_MPICH_FAIL(MPI_ERR_ARG, "the result is a null pointer");
    else if (!code && !(code = fs_mpich_code(farside_win_query(fs_mpich_farside(object), &info))))
        *counters = (int)info.counters;
    return end_call(object, __func__, code);
}

typedef farside_status_t read_counter_t(farside_win_t *, int, uint64_t *);

static int read_counter(const char *call, read_counter_t *reader, MPI_Win win, int counter,
                        MPI_Count *value)
{
    MPIR_Win *object;
    uint64_t count = 0;
    int code = begin_call(win, &object);
    if (!code) {
        fs_mpich_leave();
        code = fs_mpich_return(reader(fs_mpich_farside(object), counter, value ? &count : NULL));
    }
    if (!code && value)
        *value = (MPI_Count)count;
    /* Programs poll counters, and the sender may first be waiting for a message of this rank's. */
    if (!code)
        code = MPID_Progress_test(NULL);
    return end_call(object, call, code);
}

int MPIX_Win_get_notify_value(MPI_Win win, int counter, MPI_Count *value)
{
    return read_counter(__func__, farside_notify_read, win, counter, value);
}

int MPIX_Win_reset_notify_value(MPI_Win win, int counter, MPI_Count *value)
{
    return read_counter(__func__, farside_notify_reset, win, counter, value);
}

int MPIX_Win_wait_notify(MPI_Win win, int counter, MPI_Count at_least)
{
    MPIR_Win *object;
    int code = begin_call(win, &object);
    if (!code) {
        fs_mpich_leave();
        code = fs_mpich_return(farside_notify_wait(
            fs_mpich_farside(object), counter, (uint64_t)fs_max(at_least, 0), FARSIDE_ANY_RANK));
    }
    return end_call(object, __func__, code);
}
