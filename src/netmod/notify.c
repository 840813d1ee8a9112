/* The calls of <farside/mpix.h>. MPICH has no bindings for them, so arguments are checked here. */
#include "netmod/operation.h"

#include <farside/mpix.h>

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

static int check_side(const fs_mpich_side_t *side)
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

static int check(const fs_mpich_operation_t *o, const MPIR_Win *win)
{
    if (o->disp < 0 && win->create_flavor != MPI_WIN_FLAVOR_DYNAMIC)
        return FS_MPICH_FAIL(MPI_ERR_DISP, "the displacement %ld is negative", o->disp);
    if (o->kind == FS_MPICH_ACCUMULATE && o->op == MPI_NO_OP)
        return FS_MPICH_FAIL(MPI_ERR_OP, "MPI_NO_OP is only for calls that fetch");
    int code = check_side(o->kind == FS_MPICH_GET ? &o->got : &o->sent);
    return code ? code : check_side(&o->target);
}

/* Who asks for an operation, and where its request goes. */
typedef struct caller {
    const char *call;
    bool wants_request;
    MPI_Request *request;
} caller_t;

static int issue(caller_t caller, fs_mpich_operation_t *o, MPI_Win handle)
{
    MPIR_Win *win;
    int code = begin_call(handle, &win);
    if (!code && caller.wants_request && !caller.request)
        code = FS_MPICH_FAIL(MPI_ERR_ARG, "the request is a null pointer");
    if (!code)
        code = check(o, win);
    MPIR_Request *request = MPIR_Request_create_complete(MPIR_REQUEST_KIND__RMA);
    if (!code && o->rank != MPI_PROC_NULL)
        code = fs_mpich_issue(o, win, caller.request ? &request : NULL);
    if (caller.request)
        *caller.request = code ? MPI_REQUEST_NULL : request->handle;
    return end_call(win, caller.call, code);
}

static int put(caller_t caller, const void *origin_addr, MPI_Count origin_count,
               MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
               MPI_Count target_count, MPI_Datatype target_datatype, int counter, MPI_Win win)
{
    fs_mpich_operation_t o = {.kind = FS_MPICH_PUT,
                              .rank = target_rank,
                              .disp = target_disp,
                              .source = origin_addr,
                              .sent = {origin_count, origin_datatype, NULL},
                              .target = {target_count, target_datatype, NULL},
                              .counter = &counter};
    return issue(caller, &o, win);
}

int MPIX_Put_notify(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, int counter, MPI_Win win)
{
    return put((caller_t){__func__, false, NULL}, origin_addr, origin_count, origin_datatype,
               target_rank, target_disp, target_count, target_datatype, counter, win);
}

int MPIX_Rput_notify(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, int counter, MPI_Win win, MPI_Request *request)
{
    return put((caller_t){__func__, true, request}, origin_addr, origin_count, origin_datatype,
               target_rank, target_disp, target_count, target_datatype, counter, win);
}

static int get(caller_t caller, void *origin_addr, MPI_Count origin_count,
               MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
               MPI_Count target_count, MPI_Datatype target_datatype, int counter, MPI_Win win)
{
    fs_mpich_operation_t o = {.kind = FS_MPICH_GET,
                              .rank = target_rank,
                              .disp = target_disp,
                              .destination = origin_addr,
                              .got = {origin_count, origin_datatype, NULL},
                              .target = {target_count, target_datatype, NULL},
                              .counter = &counter};
    return issue(caller, &o, win);
}

int MPIX_Get_notify(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, int counter, MPI_Win win)
{
    return get((caller_t){__func__, false, NULL}, origin_addr, origin_count, origin_datatype,
               target_rank, target_disp, target_count, target_datatype, counter, win);
}

int MPIX_Rget_notify(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, int counter, MPI_Win win, MPI_Request *request)
{
    return get((caller_t){__func__, true, request}, origin_addr, origin_count, origin_datatype,
               target_rank, target_disp, target_count, target_datatype, counter, win);
}

static int accumulate(caller_t caller, const void *origin_addr, MPI_Count origin_count,
                      MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                      MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op, int counter,
                      MPI_Win win)
{
    fs_mpich_operation_t o = {.kind = FS_MPICH_ACCUMULATE,
                              .rank = target_rank,
                              .disp = target_disp,
                              .source = origin_addr,
                              .sent = {origin_count, origin_datatype, NULL},
                              .target = {target_count, target_datatype, NULL},
                              .op = op,
                              .counter = &counter};
    return issue(caller, &o, win);
}

int MPIX_Accumulate_notify(const void *origin_addr, MPI_Count origin_count,
                           MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                           MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                           int counter, MPI_Win win)
{
    return accumulate((caller_t){__func__, false, NULL}, origin_addr, origin_count, origin_datatype,
                      target_rank, target_disp, target_count, target_datatype, op, counter, win);
}

int MPIX_Raccumulate_notify(const void *origin_addr, MPI_Count origin_count,
                            MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                            MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                            int counter, MPI_Win win, MPI_Request *request)
{
    return accumulate((caller_t){__func__, true, request}, origin_addr, origin_count,
                      origin_datatype, target_rank, target_disp, target_count, target_datatype, op,
                      counter, win);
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
