/* The calls of <farside/mpix.h>. */
#include "mpi/notify.h"

#include <farside/mpix.h>

#include "mpi/context.h"

#define NOTIFIED(...) FS_MPI_OPERATION(rank, disp, .counter = &counter, __VA_ARGS__)

/* A profiling tool may define the MPI_ name, and calls the other. */
/* NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declared name */
#define ALSO_NAMED(alias_name, name) __typeof__(name) alias_name __attribute__((weak, alias(#name)))
#define EXPORT(name) ALSO_NAMED(MPI_##name, PMPI_##name)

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

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and lists of parameters */
#define DEFINE(name, request_name, operation, ...) \
    int PMPI_##name(__VA_ARGS__, int counter, MPI_Win win) \
    { \
        return issue("MPI_" #name, win, operation); \
    } \
    int PMPI_##request_name(__VA_ARGS__, int counter, MPI_Win win, MPI_Request *request) \
    { \
        return issue_with_request("MPI_" #request_name, win, operation, request); \
    } \
    EXPORT(name); \
    EXPORT(request_name);

#define DEFINE_OPERATIONS(suffix, count_t) \
    DEFINE(Put_##suffix, Rput_##suffix, NOTIFIED(.verb = FS_MPI_PUT), \
           FS_ORIGIN(const void, count_t), FS_TARGET(count_t)) \
    DEFINE(Get_##suffix, Rget_##suffix, NOTIFIED(.verb = FS_MPI_GET), FS_ORIGIN(void, count_t), \
           FS_TARGET(count_t)) \
    DEFINE(Accumulate_##suffix, Raccumulate_##suffix, \
           NOTIFIED(.verb = FS_MPI_ACCUMULATE, .op = op), FS_ORIGIN(const void, count_t), \
           FS_TARGET(count_t), MPI_Op op) \
    DEFINE(Get_accumulate_##suffix, Rget_accumulate_##suffix, \
           NOTIFIED(.verb = FS_MPI_GET_ACCUMULATE, .op = op, FS_MPI_WITH_RESULT), \
           FS_ORIGIN(const void, count_t), FS_RESULT(count_t), FS_TARGET(count_t), MPI_Op op)
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_OPERATIONS(notify, int)
DEFINE_OPERATIONS(notify_c, MPI_Count)

/* The one key of `info` would only save an origin a question to each target on another host. */
int PMPI_Win_set_num_notify(MPI_Win win, MPI_Info info, int counters)
{
    (void)info;
    const char *call = "MPI_Win_set_num_notify";
    farside_win_t *core;
    int code = fs_mpi_host_window(call, win, &core);
    return code ? code
                : finish(call, win, fs_mpi_result(farside_notify_set_counters(core, counters)));
}

int PMPI_Win_get_num_notify(MPI_Win win, int rank, int *counters)
{
    const char *call = "MPI_Win_get_num_notify";
    farside_win_t *core;
    int64_t found = 0;
    int code = begin(call, win, counters, &core);
    if (code)
        return code;
    code = finish(call, win, fs_mpi_result(farside_notify_get_counters(core, rank, &found)));
    *counters = (int)found;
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

int PMPI_Win_get_notify_value(MPI_Win win, int counter, MPI_Count *value)
{
    return read_counter("MPI_Win_get_notify_value", farside_notify_read, win, counter, value);
}

int PMPI_Win_reset_notify_value(MPI_Win win, int counter, MPI_Count *value)
{
    return read_counter("MPI_Win_reset_notify_value", farside_notify_reset, win, counter,
                        value ? value : &(MPI_Count){0});
}

EXPORT(Win_set_num_notify);
EXPORT(Win_get_num_notify);
EXPORT(Win_get_notify_value);
EXPORT(Win_reset_notify_value);

ALSO_NAMED(MPIX_Put_notify, PMPI_Put_notify_c);
ALSO_NAMED(MPIX_Get_notify, PMPI_Get_notify_c);
ALSO_NAMED(MPIX_Accumulate_notify, PMPI_Accumulate_notify_c);
ALSO_NAMED(MPIX_Rput_notify, PMPI_Rput_notify_c);
ALSO_NAMED(MPIX_Rget_notify, PMPI_Rget_notify_c);
ALSO_NAMED(MPIX_Raccumulate_notify, PMPI_Raccumulate_notify_c);
ALSO_NAMED(MPIX_Win_get_notify_value, PMPI_Win_get_notify_value);
ALSO_NAMED(MPIX_Win_reset_notify_value, PMPI_Win_reset_notify_value);

int MPIX_Win_get_num_notify(MPI_Win win, int *counters)
{
    farside_win_t *core;
    farside_win_info_t info = {.struct_size = sizeof info};
    int code = begin(__func__, win, counters, &core);
    if (!code && !(code = finish(__func__, win, fs_mpi_result(farside_win_query(core, &info)))))
        *counters = (int)info.counters;
    return code;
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
