/* The entry points of the one-sided operations: the fast path, and the general one behind it. */
#include "pmpi/operation.h"

typedef fs_window_t fs_fast_window_t;
#define FS_FAST_ENTRY(name) fs_MPI_##name
#define FS_FAST_IS_CHECKED false
#define FS_FAST_IS_BUFFER(buffer) ((void)(buffer), true)

#include "mpi/fast_path.h"

FS_INLINE fs_window_t *fs_fast_find(MPI_Win win)
{
    return fs_window_of(win);
}

FS_INLINE farside_win_t *fs_fast_core(const fs_window_t *window)
{
    return window->core;
}

FS_INLINE int fs_fast_finish(fs_window_t *window, const char *call, farside_status_t status)
{
    return fs_finish(window, call, status);
}

FS_INLINE int fs_fast_finish_request(fs_window_t *window, const char *call, farside_status_t status,
                                     farside_request_t *pending, MPI_Request *request)
{
    return fs_finish_request(window, call, status, pending, request);
}

static FS_NOINLINE int general_Fetch_and_op(FS_FETCH_AND_OP, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Fetch_and_op(FS_FETCH_AND_OP_ARGS, fs_host_window(win));
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    int error = fs_mpi_check_target(window->flavor, rank, disp);
    if (!error)
        error = fs_mpi_check_op(op, true);
    if (!error)
        error = fs_mpi_fetch_and_op(window->core, FS_FETCH_AND_OP_ARGS);
    return error ? fs_raise(window, "MPI_Fetch_and_op", error) : MPI_SUCCESS;
}

static FS_NOINLINE int general_Compare_and_swap(FS_COMPARE_AND_SWAP, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Compare_and_swap(FS_COMPARE_AND_SWAP_ARGS, fs_host_window(win));
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    int error = fs_mpi_check_target(window->flavor, rank, disp);
    if (!error)
        error = fs_mpi_compare_and_swap(window->core, FS_COMPARE_AND_SWAP_ARGS);
    return error ? fs_raise(window, "MPI_Compare_and_swap", error) : MPI_SUCCESS;
}

#define ISSUE(name, ...) fs_issue(window, "MPI_" #name, FS_MPI_OPERATION(rank, disp, __VA_ARGS__))
#define ISSUE_WITH_REQUEST(name, ...) \
    fs_issue_with_request(window, "MPI_" #name, FS_MPI_OPERATION(rank, disp, __VA_ARGS__), request)

/* Each defines the general function of a call, and of its request form. */

#define DEFINE_TRANSFER(name, request_form, count_t, buffer_t, VERB) \
    static FS_NOINLINE int general_##name(FS_ORIGIN(buffer_t, count_t), FS_TARGET(count_t), \
                                          MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(FS_ORIGIN_ARGS, FS_TARGET_ARGS, fs_host_window(win)); \
        return ISSUE(name, .verb = (VERB)); \
    } \
    static FS_NOINLINE int general_##request_form( \
        FS_ORIGIN(buffer_t, count_t), FS_TARGET(count_t), MPI_Win win, MPI_Request *request) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.request_form(FS_ORIGIN_ARGS, FS_TARGET_ARGS, fs_host_window(win), \
                                        request); \
        return ISSUE_WITH_REQUEST(request_form, .verb = (VERB)); \
    }

/* These request forms have no fast path, so they are the entry points. */

#define DEFINE_ACCUMULATE(name, request_form, count_t) \
    static FS_NOINLINE int general_##name(FS_ORIGIN(const void, count_t), FS_TARGET(count_t), \
                                          MPI_Op op, MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(FS_ORIGIN_ARGS, FS_TARGET_ARGS, op, fs_host_window(win)); \
        return ISSUE(name, .verb = FS_MPI_ACCUMULATE, .op = op); \
    } \
    int fs_MPI_##request_form(FS_ORIGIN(const void, count_t), FS_TARGET(count_t), MPI_Op op, \
                              MPI_Win win, MPI_Request *request) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.request_form(FS_ORIGIN_ARGS, FS_TARGET_ARGS, op, fs_host_window(win), \
                                        request); \
        return ISSUE_WITH_REQUEST(request_form, .verb = FS_MPI_ACCUMULATE, .op = op); \
    }

#define DEFINE_GET_ACCUMULATE(name, request_form, count_t) \
    static FS_NOINLINE int general_##name(FS_ORIGIN(const void, count_t), FS_RESULT(count_t), \
                                          FS_TARGET(count_t), MPI_Op op, MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(FS_ORIGIN_ARGS, FS_RESULT_ARGS, FS_TARGET_ARGS, op, \
                                fs_host_window(win)); \
        return ISSUE(name, .verb = FS_MPI_GET_ACCUMULATE, .op = op, FS_MPI_WITH_RESULT); \
    } \
    int fs_MPI_##request_form(FS_ORIGIN(const void, count_t), FS_RESULT(count_t), \
                              FS_TARGET(count_t), MPI_Op op, MPI_Win win, MPI_Request *request) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.request_form(FS_ORIGIN_ARGS, FS_RESULT_ARGS, FS_TARGET_ARGS, op, \
                                        fs_host_window(win), request); \
        return ISSUE_WITH_REQUEST(request_form, .verb = FS_MPI_GET_ACCUMULATE, .op = op, \
                                  FS_MPI_WITH_RESULT); \
    }

DEFINE_TRANSFER(Put, Rput, int, const void, FS_MPI_PUT)
DEFINE_TRANSFER(Get, Rget, int, void, FS_MPI_GET)
DEFINE_ACCUMULATE(Accumulate, Raccumulate, int)
DEFINE_GET_ACCUMULATE(Get_accumulate, Rget_accumulate, int)
FS_MPI_FAST_ENTRIES

#if MPI_VERSION >= 4
DEFINE_TRANSFER(Put_c, Rput_c, MPI_Count, const void, FS_MPI_PUT)
DEFINE_TRANSFER(Get_c, Rget_c, MPI_Count, void, FS_MPI_GET)
DEFINE_ACCUMULATE(Accumulate_c, Raccumulate_c, MPI_Count)
DEFINE_GET_ACCUMULATE(Get_accumulate_c, Rget_accumulate_c, MPI_Count)
FS_MPI_FAST_COUNTED(_c, MPI_Count)
#endif
