/*
 * The public calls that programs make by the million. Where the arguments are plainly valid they go
 * straight to farside, without MPICH's checks and without its lock. Anything else goes to MPICH's
 * own binding, and so to the rest of the glue.
 *
 * Those bindings do not know that the datatypes of MPI_Type_create_f90_* are predefined, which is
 * mended on the way.
 */
#include "netmod/glue.h"

typedef MPIR_Win fs_fast_window_t;
#define FS_FAST_ENTRY(name) fs_mpich_quick_##name
#define FS_FAST_IS_CHECKED false
#define FS_FAST_IS_BUFFER(buffer) ((buffer) != NULL)

#include "mpi/fast_path.h"

FS_INLINE MPIR_Win *fs_fast_find(MPI_Win win)
{
    return fs_mpich_find_window(win);
}

FS_INLINE farside_win_t *fs_fast_core(const MPIR_Win *window)
{
    return fs_mpich_farside(window);
}

static FS_COLD int fail(MPIR_Win *win, const char *call, farside_status_t status)
{
    int code = fs_mpich_raise(win, call, fs_mpich_return(win, status));
    fs_mpich_leave();
    return code;
}

FS_INLINE int fs_fast_finish(MPIR_Win *window, const char *call, farside_status_t status)
{
    return FS_LIKELY(status == FARSIDE_OK) ? MPI_SUCCESS : fail(window, call, status);
}

static FS_NOINLINE int publish(MPIR_Win *win, const char *call, farside_request_t *pending,
                               MPI_Request *handle)
{
    MPIR_Request *request;
    fs_mpich_enter();
    int code = fs_mpich_request(win, pending, &request);
    *handle = code ? MPI_REQUEST_NULL : request->handle;
    if (code)
        code = fs_mpich_raise(win, call, code);
    fs_mpich_leave();
    return code;
}

FS_INLINE int fs_fast_finish_request(MPIR_Win *window, const char *call, farside_status_t status,
                                     farside_request_t *pending, MPI_Request *request)
{
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        *request = MPI_REQUEST_NULL;
        return fail(window, call, status);
    }
    if (pending)
        return publish(window, call, pending, request);
    *request = fs_mpich_complete_request()->handle;
    return MPI_SUCCESS;
}

#define general_Put fs_mpich_checked_Put
#define general_Get fs_mpich_checked_Get
#define general_Rput fs_mpich_checked_Rput
#define general_Rget fs_mpich_checked_Rget
#define general_Accumulate fs_mpich_checked_Accumulate
#define general_Get_accumulate fs_mpich_checked_Get_accumulate

static FS_NOINLINE int general_Fetch_and_op(FS_FETCH_AND_OP, MPI_Win win)
{
    datatype = fs_mpich_builtin_for_f90(datatype);
    return fs_mpich_checked_Fetch_and_op(FS_FETCH_AND_OP_ARGS, win);
}

static FS_NOINLINE int general_Compare_and_swap(FS_COMPARE_AND_SWAP, MPI_Win win)
{
    datatype = fs_mpich_builtin_for_f90(datatype);
    return fs_mpich_checked_Compare_and_swap(FS_COMPARE_AND_SWAP_ARGS, win);
}

FS_MPI_FAST_ENTRIES

#define DEFINE_FOR_RANK(name, function) \
    int fs_mpich_quick_##name(int rank, MPI_Win win) \
    { \
        MPIR_Win *object = fs_mpich_find_window(win); \
        if (FS_UNLIKELY(!object || rank < 0)) \
            return fs_mpich_checked_##name(rank, win); \
        return fs_fast_finish(object, "MPI_" #name, function(fs_mpich_farside(object), rank)); \
    }

DEFINE_FOR_RANK(Win_flush, farside_win_flush)
DEFINE_FOR_RANK(Win_flush_local, farside_win_flush_local)

/* The request of an operation that was complete when its call returned holds nothing to free. */
int fs_mpich_quick_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    const MPI_Request done = fs_mpich_complete_request()->handle;
    int complete = 0;
    while (requests && complete < count && requests[complete] == done)
        complete++;
    if (complete == 0 || complete < count || !statuses)
        return fs_mpich_checked_Waitall(count, requests, statuses);
    for (int i = 0; i < count; i++) {
        requests[i] = MPI_REQUEST_NULL;
        if (statuses != MPI_STATUSES_IGNORE)
            statuses[i] = (MPI_Status){.MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG};
    }
    return MPI_SUCCESS;
}
