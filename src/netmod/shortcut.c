/*
 * The public calls that programs make by the million. Where the arguments are plainly valid and of
 * one predefined datatype, they go straight to farside, without MPICH's checks and without its
 * lock. Anything else goes to MPICH's own binding, and so to the rest
 * of the glue.
 *
 * Two faults of those bindings are mended on the way: they do not know that the datatypes of
 * MPI_Type_create_f90_* are predefined, and they give a bad lock type the class MPI_ERR_ARG.
 */
#include "netmod/glue.h"

#include "mpi/modes.h"
#include "mpi/notify.h"
#include "mpi/predefined.h"

static FS_COLD int fail(MPIR_Win *win, const char *call, farside_status_t status)
{
    int code = fs_mpich_raise(win, call, fs_mpich_return(win, status));
    fs_mpich_leave();
    return code;
}

FS_INLINE int finish(MPIR_Win *win, const char *call, farside_status_t status)
{
    return FS_LIKELY(status == FARSIDE_OK) ? MPI_SUCCESS : fail(win, call, status);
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

FS_INLINE int finish_request(MPIR_Win *win, const char *call, farside_status_t status,
                             farside_request_t *pending, MPI_Request *handle)
{
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        *handle = MPI_REQUEST_NULL;
        return fail(win, call, status);
    }
    if (pending)
        return publish(win, call, pending, handle);
    *handle = fs_mpich_complete_request()->handle;
    return MPI_SUCCESS;
}

/* A negative rank may be MPI_PROC_NULL; the other negatives have error classes of their own. */
FS_INLINE bool none_negative(int count, int rank, MPI_Aint disp)
{
    return ((count | rank) | disp) >= 0;
}

/* Both sides are the same run of a built-in datatype, whose handle holds its size. */
FS_INLINE bool same_bytes(int count, MPI_Datatype type, int target_count, MPI_Datatype target_type)
{
    return type == target_type && count == target_count && type >> 16 == MPI_BYTE >> 16;
}

FS_INLINE int64_t bytes_of(int count, MPI_Datatype type)
{
    return (int64_t)(unsigned)count * MPIR_Datatype_get_basic_size(type);
}

FS_INLINE bool is_element(const fs_mpi_predefined_t *guess, MPI_Datatype type)
{
    return guess->handle == type && guess->type;
}

FS_INLINE bool is_integer(farside_element_t element)
{
    return element >= FARSIDE_ELEMENT_INT8 && element <= FARSIDE_ELEMENT_UINT64;
}

/* The operations of most programs. Others are translated out of line, so they take the long way. */
FS_INLINE bool is_common_update(MPI_Op op)
{
    return op == MPI_SUM || op == MPI_REPLACE;
}

#define PARAMETERS(buffer_t) \
    buffer_t origin_addr, int origin_count, MPI_Datatype origin_datatype, int target_rank, \
        MPI_Aint target_disp, int target_count, MPI_Datatype target_datatype, MPI_Win win
#define ARGUMENTS \
    origin_addr, origin_count, origin_datatype, target_rank, target_disp, target_count, \
        target_datatype, win
#define ARE_BYTES(object) \
    ((object) && origin_addr && none_negative(origin_count, target_rank, target_disp) && \
     same_bytes(origin_count, origin_datatype, target_count, target_datatype))
#define BYTES(object) \
    fs_mpich_farside(object), origin_addr, bytes_of(origin_count, origin_datatype), target_rank, \
        target_disp

#define DEFINE_TRANSFER(name, buffer_t, move_bytes) \
    int fs_mpich_quick_##name(PARAMETERS(buffer_t)) \
    { \
        MPIR_Win *object = fs_mpich_find_window(win); \
        if (FS_UNLIKELY(!ARE_BYTES(object))) \
            return fs_mpich_checked_##name(ARGUMENTS); \
        return finish(object, "MPI_" #name, move_bytes(BYTES(object))); \
    }

#define DEFINE_RTRANSFER(name, buffer_t, move_bytes) \
    int fs_mpich_quick_##name(PARAMETERS(buffer_t), MPI_Request *request) \
    { \
        MPIR_Win *object = fs_mpich_find_window(win); \
        if (FS_UNLIKELY(!ARE_BYTES(object) || !request)) \
            return fs_mpich_checked_##name(ARGUMENTS, request); \
        farside_request_t *pending = NULL; \
        farside_status_t status = move_bytes(BYTES(object), &pending); \
        return finish_request(object, "MPI_" #name, status, pending, request); \
    }

DEFINE_TRANSFER(Put, const void *, farside_put_bytes)
DEFINE_TRANSFER(Get, void *, farside_get_bytes)
DEFINE_RTRANSFER(Rput, const void *, farside_rput_bytes)
DEFINE_RTRANSFER(Rget, void *, farside_rget_bytes)

int fs_mpich_quick_Accumulate(const void *origin_addr, int origin_count,
                              MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                              int target_count, MPI_Datatype target_datatype, MPI_Op op,
                              MPI_Win win)
{
    MPIR_Win *object = fs_mpich_find_window(win);
    const fs_mpi_predefined_t *guess = fs_mpi_predefined_guess(target_datatype);
    if (FS_UNLIKELY(!object || !origin_addr ||
                    !none_negative(origin_count, target_rank, target_disp) ||
                    origin_datatype != target_datatype || origin_count != target_count ||
                    !is_element(guess, target_datatype) || !is_common_update(op)))
        return fs_mpich_checked_Accumulate(origin_addr, origin_count, origin_datatype, target_rank,
                                           target_disp, target_count, target_datatype, op, win);
    return finish(object, "MPI_Accumulate",
                  farside_accumulate(fs_mpich_farside(object), origin_addr, origin_count,
                                     guess->type, target_rank, target_disp, origin_count,
                                     guess->type, fs_mpi_op(op)));
}

int fs_mpich_quick_Get_accumulate(const void *origin_addr, int origin_count,
                                  MPI_Datatype origin_datatype, void *result_addr, int result_count,
                                  MPI_Datatype result_datatype, int target_rank,
                                  MPI_Aint target_disp, int target_count,
                                  MPI_Datatype target_datatype, MPI_Op op, MPI_Win win)
{
    MPIR_Win *object = fs_mpich_find_window(win);
    const fs_mpi_predefined_t *guess = fs_mpi_predefined_guess(target_datatype);
    bool updates = is_common_update(op) && origin_addr && origin_datatype == target_datatype &&
                   origin_count == target_count;
    if (FS_UNLIKELY(!object || !result_addr ||
                    !none_negative(target_count, target_rank, target_disp) ||
                    result_datatype != target_datatype || result_count != target_count ||
                    !is_element(guess, target_datatype) || !(op == MPI_NO_OP || updates)))
        return fs_mpich_checked_Get_accumulate(
            origin_addr, origin_count, origin_datatype, result_addr, result_count, result_datatype,
            target_rank, target_disp, target_count, target_datatype, op, win);
    return finish(object, "MPI_Get_accumulate",
                  farside_get_accumulate(fs_mpich_farside(object), origin_addr, target_count,
                                         guess->type, result_addr, target_count, guess->type,
                                         target_rank, target_disp, target_count, guess->type,
                                         fs_mpi_op(op)));
}

int fs_mpich_quick_Fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype,
                                int target_rank, MPI_Aint target_disp, MPI_Op op, MPI_Win win)
{
    MPIR_Win *object = fs_mpich_find_window(win);
    const fs_mpi_predefined_t *guess = fs_mpi_predefined_guess(datatype);
    if (FS_UNLIKELY(!object || !result_addr || !none_negative(0, target_rank, target_disp) ||
                    !is_element(guess, datatype) ||
                    !((is_common_update(op) && origin_addr) || op == MPI_NO_OP)))
        return fs_mpich_checked_Fetch_and_op(origin_addr, result_addr,
                                             fs_mpich_builtin_for_f90(datatype), target_rank,
                                             target_disp, op, win);
    return finish(object, "MPI_Fetch_and_op",
                  farside_fetch_and_op(fs_mpich_farside(object), origin_addr, result_addr,
                                       guess->element, target_rank, target_disp, fs_mpi_op(op)));
}

int fs_mpich_quick_Compare_and_swap(const void *origin_addr, const void *compare_addr,
                                    void *result_addr, MPI_Datatype datatype, int target_rank,
                                    MPI_Aint target_disp, MPI_Win win)
{
    MPIR_Win *object = fs_mpich_find_window(win);
    const fs_mpi_predefined_t *guess = fs_mpi_predefined_guess(datatype);
    if (FS_UNLIKELY(!object || !origin_addr || !compare_addr || !result_addr ||
                    !none_negative(0, target_rank, target_disp) || guess->handle != datatype ||
                    !is_integer(guess->element)))
        return fs_mpich_checked_Compare_and_swap(origin_addr, compare_addr, result_addr,
                                                 fs_mpich_builtin_for_f90(datatype), target_rank,
                                                 target_disp, win);
    return finish(object, "MPI_Compare_and_swap",
                  farside_compare_and_swap(fs_mpich_farside(object), origin_addr, compare_addr,
                                           result_addr, guess->element, target_rank, target_disp));
}

int fs_mpich_quick_Win_lock(int lock_type, int rank, int assert, MPI_Win win)
{
    MPIR_Win *object = fs_mpich_find_window(win);
    if (FS_UNLIKELY(object && !fs_mpi_is_lock_type(lock_type)))
        return fs_mpi_host_raise("MPI_Win_lock", win,
                                 FS_MPI_FAIL(MPI_ERR_LOCKTYPE, "%d is not a lock type", lock_type));
    if (FS_UNLIKELY(!object || rank < 0 || (assert & ~FS_MPI_ACCESS_MODES)))
        return fs_mpich_checked_Win_lock(lock_type, rank, assert, win);
    return finish(object, "MPI_Win_lock",
                  farside_win_lock(fs_mpich_farside(object), fs_mpi_lock_kind(lock_type), rank,
                                   fs_mpi_assertions(assert)));
}

#define DEFINE_FOR_RANK(name, function) \
    int fs_mpich_quick_##name(int rank, MPI_Win win) \
    { \
        MPIR_Win *object = fs_mpich_find_window(win); \
        if (FS_UNLIKELY(!object || rank < 0)) \
            return fs_mpich_checked_##name(rank, win); \
        return finish(object, "MPI_" #name, function(fs_mpich_farside(object), rank)); \
    }

#define DEFINE_FOR_WINDOW(name, function) \
    int fs_mpich_quick_##name(MPI_Win win) \
    { \
        MPIR_Win *object = fs_mpich_find_window(win); \
        if (FS_UNLIKELY(!object)) \
            return fs_mpich_checked_##name(win); \
        return finish(object, "MPI_" #name, function(fs_mpich_farside(object))); \
    }

DEFINE_FOR_RANK(Win_unlock, farside_win_unlock)
DEFINE_FOR_RANK(Win_flush, farside_win_flush)
DEFINE_FOR_RANK(Win_flush_local, farside_win_flush_local)
DEFINE_FOR_WINDOW(Win_flush_all, farside_win_flush_all)
DEFINE_FOR_WINDOW(Win_flush_local_all, farside_win_flush_local_all)
DEFINE_FOR_WINDOW(Win_sync, farside_win_sync)

/* The request of an operation that was complete when its call returned holds nothing to free. */
FS_INLINE void end_complete(MPI_Request *request, MPI_Status *status)
{
    *request = MPI_REQUEST_NULL;
    if (status != MPI_STATUS_IGNORE)
        *status = (MPI_Status){
            .MPI_SOURCE = MPI_ANY_SOURCE, .MPI_TAG = MPI_ANY_TAG, .MPI_ERROR = status->MPI_ERROR};
}

int fs_mpich_quick_Wait(MPI_Request *request, MPI_Status *status)
{
    if (!request || *request != fs_mpich_complete_request()->handle || !status)
        return fs_mpich_checked_Wait(request, status);
    end_complete(request, status);
    return MPI_SUCCESS;
}

int fs_mpich_quick_Waitall(int count, MPI_Request requests[], MPI_Status *statuses)
{
    const MPI_Request done = fs_mpich_complete_request()->handle;
    int complete = 0;
    while (requests && complete < count && requests[complete] == done)
        complete++;
    if (complete == 0 || complete < count || !statuses)
        return fs_mpich_checked_Waitall(count, requests, statuses);
    for (int i = 0; i < count; i++) {
        if (statuses != MPI_STATUSES_IGNORE)
            statuses[i].MPI_ERROR = MPI_SUCCESS;
        end_complete(&requests[i],
                     statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : &statuses[i]);
    }
    return MPI_SUCCESS;
}
