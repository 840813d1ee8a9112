/* The calls of <farside/mpix.h>. */
#include "mpi/notify.h"

#include <farside/mpix.h>

#include "mpi/context.h"

#define NOTIFIED(...) FS_MPI_OPERATION(target_rank, target_disp, .counter = &counter, __VA_ARGS__)

static int finish(const char *call, MPI_Win win, int error)
{
    return error ? fs_mpi_host_raise(call, win, error) : MPI_SUCCESS;
}

/* The same as fs_mpi_host_window, for a call that needs a place for its result. */
static int begin(const char *call, MPI_Win win, const void *result, farside_win_t **core)
{
    int code = fs_mpi_host_window(call, win, core);
    if (code || result)
        return code;
    fs_mpi_host_raise(call, win, FS_MPI_FAIL(MPI_ERR_ARG, "the result is a null pointer"));
    return MPI_ERR_ARG;
}

static int issue(const char *call, MPI_Win win, fs_mpi_operation_t *operation)
{
    farside_win_t *core;
    int code = fs_mpi_host_window(call, win, &core);
    return code ? code : fs_mpi_host_issue(call, win, operation, NULL);
}

static int issue_with_request(const char *call, MPI_Win win, fs_mpi_operation_t *operation,
                              MPI_Request *request)
{
    farside_win_t *core;
    int code = begin(call, win, request, &core);
    return code ? code : fs_mpi_host_issue(call, win, operation, request);
}

int MPIX_Put_notify(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, int counter, MPI_Win win)
{
    return issue(__func__, win, NOTIFIED(.verb = FS_MPI_PUT));
}

int MPIX_Get_notify(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, int counter, MPI_Win win)
{
    return issue(__func__, win, NOTIFIED(.verb = FS_MPI_GET));
}

int MPIX_Accumulate_notify(const void *origin_addr, MPI_Count origin_count,
                           MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                           MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                           int counter, MPI_Win win)
{
    return issue(__func__, win, NOTIFIED(.verb = FS_MPI_ACCUMULATE, .op = op));
}

int MPIX_Rput_notify(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, int counter, MPI_Win win, MPI_Request *request)
{
    return issue_with_request(__func__, win, NOTIFIED(.verb = FS_MPI_PUT), request);
}

int MPIX_Rget_notify(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, int counter, MPI_Win win, MPI_Request *request)
{
    return issue_with_request(__func__, win, NOTIFIED(.verb = FS_MPI_GET), request);
}

int MPIX_Raccumulate_notify(const void *origin_addr, MPI_Count origin_count,
                            MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                            MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                            int counter, MPI_Win win, MPI_Request *request)
{
    return issue_with_request(__func__, win, NOTIFIED(.verb = FS_MPI_ACCUMULATE, .op = op),
                              request);
}

int MPIX_Win_get_num_notify(MPI_Win win, int *counters)
{
    farside_win_t *core;
    farside_win_info_t info = {.struct_size = sizeof info};
    int code = begin(__func__, win, counters, &core);
    if (!code && !(code = finish(__func__, win, fs_mpi_result(farside_win_query(core, &info)))))
        *counters = (int)info.counters;
    return code;
}

static int read_counter(const char *call, __typeof__(farside_notify_read) *reader, MPI_Win win,
                        int counter, MPI_Count *value)
{
    farside_win_t *core;
    uint64_t count = 0;
    int code = begin(call, win, value, &core);
    if (code)
        return code;
    fs_mpi_host_progress(NULL); /* programs spin on these calls, as on a test */
    code = finish(call, win, fs_mpi_result(reader(core, counter, &count)));
    *value = (MPI_Count)count;
    return code;
}

int MPIX_Win_get_notify_value(MPI_Win win, int counter, MPI_Count *value)
{
    return read_counter(__func__, farside_notify_read, win, counter, value);
}

int MPIX_Win_reset_notify_value(MPI_Win win, int counter, MPI_Count *value)
{
    return read_counter(__func__, farside_notify_reset, win, counter,
                        value ? value : &(MPI_Count){0});
}

int MPIX_Win_wait_notify(MPI_Win win, int counter, MPI_Count at_least)
{
    farside_win_t *core;
    int code = fs_mpi_host_window(__func__, win, &core);
    return code ? code
                : finish(__func__, win,
                         fs_mpi_result(farside_notify_wait(
                             core, counter, (uint64_t)fs_max(at_least, 0), FARSIDE_ANY_RANK)));
}
