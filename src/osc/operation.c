/* The one-sided operations: the fast path, and the general one behind it. */
#include "osc/osc.h"

typedef ompi_win_t fs_fast_window_t;
#define FS_FAST_ENTRY(name) on_##name
#define FS_FAST_IS_CHECKED true
#define FS_FAST_IS_BUFFER(buffer) ((void)(buffer), true)

#include "mpi/fast_path.h"

FS_INLINE ompi_win_t *fs_fast_find(MPI_Win win)
{
    return win;
}

FS_INLINE farside_win_t *fs_fast_core(const ompi_win_t *window)
{
    return fs_osc_core(window);
}

FS_INLINE int fs_fast_finish(ompi_win_t *window, const char *call, farside_status_t status)
{
    (void)call;
    return fs_osc_finish(window, status);
}

FS_INLINE int fs_fast_finish_request(ompi_win_t *window, const char *call, farside_status_t status,
                                     farside_request_t *pending, MPI_Request *request)
{
    return status == FARSIDE_OK ? fs_osc_request(window, pending, request)
                                : fs_fast_finish(window, call, status);
}

static FS_NOINLINE int issue(fs_mpi_operation_t *operation, ompi_win_t *win, MPI_Request *request)
{
    farside_request_t *pending = NULL;
    int error = fs_mpi_translate(operation);
    if (!error)
        error = fs_mpi_result(fs_mpi_start(fs_osc_core(win), operation, request ? &pending : NULL));
    if (error)
        return fs_osc_fail(win, error);
    return request ? fs_osc_request(win, pending, request) : OMPI_SUCCESS;
}

#define ISSUE(...) issue(FS_MPI_OPERATION(rank, disp, __VA_ARGS__), win, request)

static FS_NOINLINE int general_Rput(FS_ORIGIN(const void, int), FS_TARGET(int), ompi_win_t *win,
                                    MPI_Request *request)
{
    return ISSUE(.verb = FS_MPI_PUT);
}

static FS_NOINLINE int general_Rget(FS_ORIGIN(void, int), FS_TARGET(int), ompi_win_t *win,
                                    MPI_Request *request)
{
    return ISSUE(.verb = FS_MPI_GET);
}

static FS_NOINLINE int on_Raccumulate(FS_ORIGIN(const void, int), FS_TARGET(int), MPI_Op op,
                                      ompi_win_t *win, MPI_Request *request)
{
    return ISSUE(.verb = FS_MPI_ACCUMULATE, .op = op);
}

static FS_NOINLINE int on_Rget_accumulate(FS_ORIGIN(const void, int), FS_RESULT(int),
                                          FS_TARGET(int), MPI_Op op, ompi_win_t *win,
                                          MPI_Request *request)
{
    return ISSUE(.verb = FS_MPI_GET_ACCUMULATE, .op = op, FS_MPI_WITH_RESULT);
}

/* An operation is its request form without a request. */
#define general_Put(...) general_Rput(__VA_ARGS__, NULL)
#define general_Get(...) general_Rget(__VA_ARGS__, NULL)
#define general_Accumulate(...) on_Raccumulate(__VA_ARGS__, NULL)
#define general_Get_accumulate(...) on_Rget_accumulate(__VA_ARGS__, NULL)

static FS_NOINLINE int general_Fetch_and_op(FS_FETCH_AND_OP, ompi_win_t *win)
{
    return fs_osc_result(win, fs_mpi_fetch_and_op(fs_osc_core(win), FS_FETCH_AND_OP_ARGS));
}

static FS_NOINLINE int general_Compare_and_swap(FS_COMPARE_AND_SWAP, ompi_win_t *win)
{
    return fs_osc_result(win, fs_mpi_compare_and_swap(fs_osc_core(win), FS_COMPARE_AND_SWAP_ARGS));
}

static __typeof__(MPI_Put) on_Put;
static __typeof__(MPI_Get) on_Get;
static __typeof__(MPI_Rput) on_Rput;
static __typeof__(MPI_Rget) on_Rget;
static __typeof__(MPI_Accumulate) on_Accumulate;
static __typeof__(MPI_Get_accumulate) on_Get_accumulate;
static __typeof__(MPI_Fetch_and_op) on_Fetch_and_op;
static __typeof__(MPI_Compare_and_swap) on_Compare_and_swap;

FS_MPI_FAST_ENTRIES

void fs_osc_set_operations(ompi_osc_base_module_t *module)
{
    module->osc_put = on_Put;
    module->osc_get = on_Get;
    module->osc_accumulate = on_Accumulate;
    module->osc_get_accumulate = on_Get_accumulate;
    module->osc_rput = on_Rput;
    module->osc_rget = on_Rget;
    module->osc_raccumulate = on_Raccumulate;
    module->osc_rget_accumulate = on_Rget_accumulate;
    module->osc_fetch_and_op = on_Fetch_and_op;
    module->osc_compare_and_swap = on_Compare_and_swap;
}
