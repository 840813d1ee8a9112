/*
 * The fast path: a put, get, accumulate or atomic with valid arguments, and with one count of one
 * predefined type on all sides, goes straight to farside. Any other call goes to a general function
 * with the same parameters, so that getting there is a jump and no registers are saved for it.
 *
 * An integration defines the following, the first four before it includes this file.
 * FS_MPI_FAST_ENTRIES then defines its entry points.
 *
 *   fs_fast_window_t          Its object for a window.
 *   FS_FAST_ENTRY(name)       The name of its entry point for MPI_name.
 *   FS_FAST_IS_CHECKED        Whether the host has checked the arguments already.
 *   FS_FAST_IS_BUFFER(buffer) False for an address that the general function is to refuse.
 *   general_Put, and so on    The general function of each call.
 *   fs_fast_find, and so on   The four functions that are declared below.
 */
#ifndef FS_MPI_FAST_PATH_H
#define FS_MPI_FAST_PATH_H

#include "mpi/operation.h"

/* Null unless the window is farside's. */
FS_INLINE fs_fast_window_t *fs_fast_find(MPI_Win win);
FS_INLINE farside_win_t *fs_fast_core(const fs_fast_window_t *window);

/* What the entry point returns after its call of farside. `pending` is null if that is complete. */
FS_INLINE int fs_fast_finish(fs_fast_window_t *window, const char *call, farside_status_t status);
FS_INLINE int fs_fast_finish_request(fs_fast_window_t *window, const char *call,
                                     farside_status_t status, farside_request_t *pending,
                                     MPI_Request *request);

/*
 * A negative rank may be MPI_PROC_NULL, and the other negatives have errors of their own. A count
 * that fits an int cannot overflow in bytes.
 */
FS_INLINE bool fs_fast_is_valid(const fs_fast_window_t *window, int64_t count, int rank,
                                MPI_Aint disp)
{
    return FS_FAST_IS_CHECKED || (FS_LIKELY(window) && FS_LIKELY((count | rank | disp) >= 0) &&
                                  FS_LIKELY(count <= INT32_MAX));
}

FS_INLINE bool fs_fast_is_predefined(const fs_mpi_predefined_t *guess, MPI_Datatype datatype)
{
    return FS_LIKELY(guess->handle == datatype) && FS_LIKELY(guess->type);
}

/* The same, for a type without padding. */
FS_INLINE bool fs_fast_is_bytes(const fs_mpi_predefined_t *guess, MPI_Datatype datatype)
{
    return FS_LIKELY(guess->handle == datatype) && FS_LIKELY(guess->bytes);
}

/* Other operations are left to the general function to check. */
FS_INLINE bool fs_fast_is_update(MPI_Op op)
{
    return FS_FAST_IS_CHECKED || FS_LIKELY(op == MPI_SUM || op == MPI_REPLACE);
}

/* `side` is origin or result, and `is_kind` is one of the two tests of a type above. */
#define FS_FAST_IS_PLAIN(side, is_kind) \
    (FS_LIKELY(side##_datatype == target_datatype) && FS_LIKELY(side##_count == target_count) && \
     is_kind(type, target_datatype) && FS_LIKELY(FS_FAST_IS_BUFFER(side##_addr)))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

/* `move_bytes` is farside_put_bytes or farside_get_bytes. */
#define FS_MPI_FAST_TRANSFER(name, count_t, buffer_t, move_bytes) \
    int FS_FAST_ENTRY(name)(FS_ORIGIN(buffer_t, count_t), FS_TARGET(count_t), MPI_Win win) \
    { \
        fs_fast_window_t *window = fs_fast_find(win); \
        const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(target_datatype); \
        if (!fs_fast_is_valid(window, origin_count, rank, disp) || \
            !FS_FAST_IS_PLAIN(origin, fs_fast_is_bytes)) \
            return general_##name(FS_ORIGIN_ARGS, FS_TARGET_ARGS, win); \
        return fs_fast_finish(window, "MPI_" #name, \
                              move_bytes(fs_fast_core(window), origin_addr, \
                                         origin_count * type->bytes, rank, disp)); \
    }

/* `move_bytes` is farside_rput_bytes or farside_rget_bytes. */
#define FS_MPI_FAST_RTRANSFER(name, count_t, buffer_t, move_bytes) \
    int FS_FAST_ENTRY(name)(FS_ORIGIN(buffer_t, count_t), FS_TARGET(count_t), MPI_Win win, \
                            MPI_Request * request) \
    { \
        fs_fast_window_t *window = fs_fast_find(win); \
        const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(target_datatype); \
        if (!fs_fast_is_valid(window, origin_count, rank, disp) || \
            !FS_FAST_IS_PLAIN(origin, fs_fast_is_bytes) || FS_UNLIKELY(!request)) \
            return general_##name(FS_ORIGIN_ARGS, FS_TARGET_ARGS, win, request); \
        farside_request_t *pending = NULL; \
        farside_status_t status = move_bytes(fs_fast_core(window), origin_addr, \
                                             origin_count * type->bytes, rank, disp, &pending); \
        return fs_fast_finish_request(window, "MPI_" #name, status, pending, request); \
    }

#define FS_MPI_FAST_ACCUMULATE(name, count_t) \
    int FS_FAST_ENTRY(name)(FS_ORIGIN(const void, count_t), FS_TARGET(count_t), MPI_Op op, \
                            MPI_Win win) \
    { \
        fs_fast_window_t *window = fs_fast_find(win); \
        const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(target_datatype); \
        if (!fs_fast_is_valid(window, origin_count, rank, disp) || \
            !FS_FAST_IS_PLAIN(origin, fs_fast_is_predefined) || !fs_fast_is_update(op)) \
            return general_##name(FS_ORIGIN_ARGS, FS_TARGET_ARGS, op, win); \
        return fs_fast_finish(window, "MPI_" #name, \
                              farside_accumulate(fs_fast_core(window), origin_addr, origin_count, \
                                                 type->type, rank, disp, origin_count, type->type, \
                                                 fs_mpi_op(op))); \
    }

#define FS_MPI_FAST_GET_ACCUMULATE(name, count_t) \
    int FS_FAST_ENTRY(name)(FS_ORIGIN(const void, count_t), FS_RESULT(count_t), \
                            FS_TARGET(count_t), MPI_Op op, MPI_Win win) \
    { \
        fs_fast_window_t *window = fs_fast_find(win); \
        const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(target_datatype); \
        if (!fs_fast_is_valid(window, result_count, rank, disp) || \
            !FS_FAST_IS_PLAIN(result, fs_fast_is_predefined) || \
            !(op == MPI_NO_OP || \
              (fs_fast_is_update(op) && FS_FAST_IS_PLAIN(origin, fs_fast_is_predefined)))) \
            return general_##name(FS_ORIGIN_ARGS, FS_RESULT_ARGS, FS_TARGET_ARGS, op, win); \
        return fs_fast_finish(window, "MPI_" #name, \
                              farside_get_accumulate(fs_fast_core(window), origin_addr, \
                                                     result_count, type->type, result_addr, \
                                                     result_count, type->type, rank, disp, \
                                                     result_count, type->type, fs_mpi_op(op))); \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

#define FS_MPI_FAST_FETCH_AND_OP(name) \
    int FS_FAST_ENTRY(name)(FS_FETCH_AND_OP, MPI_Win win) \
    { \
        fs_fast_window_t *window = fs_fast_find(win); \
        const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(datatype); \
        if (!fs_fast_is_valid(window, 1, rank, disp) || !fs_fast_is_predefined(type, datatype) || \
            !FS_FAST_IS_BUFFER(result_addr) || \
            !((fs_fast_is_update(op) && FS_FAST_IS_BUFFER(origin_addr)) || op == MPI_NO_OP)) \
            return general_##name(FS_FETCH_AND_OP_ARGS, win); \
        return fs_fast_finish(window, "MPI_" #name, \
                              farside_fetch_and_op(fs_fast_core(window), origin_addr, result_addr, \
                                                   type->element, rank, disp, fs_mpi_op(op))); \
    }

#define FS_MPI_FAST_COMPARE_AND_SWAP(name) \
    int FS_FAST_ENTRY(name)(FS_COMPARE_AND_SWAP, MPI_Win win) \
    { \
        fs_fast_window_t *window = fs_fast_find(win); \
        const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(datatype); \
        if (!fs_fast_is_valid(window, 1, rank, disp) || !fs_fast_is_predefined(type, datatype) || \
            !FS_FAST_IS_BUFFER(origin_addr) || !FS_FAST_IS_BUFFER(compare_addr) || \
            !FS_FAST_IS_BUFFER(result_addr)) \
            return general_##name(FS_COMPARE_AND_SWAP_ARGS, win); \
        farside_status_t status = \
            farside_compare_and_swap(fs_fast_core(window), origin_addr, compare_addr, result_addr, \
                                     type->compared_as, rank, disp); \
        return fs_fast_finish(window, "MPI_" #name, fs_mpi_swap_status(status)); \
    }

/* The entry points of the calls that have a large-count form, whose suffix is _c. */
#define FS_MPI_FAST_COUNTED(suffix, count_t) \
    FS_MPI_FAST_TRANSFER(Put##suffix, count_t, const void, farside_put_bytes) \
    FS_MPI_FAST_TRANSFER(Get##suffix, count_t, void, farside_get_bytes) \
    FS_MPI_FAST_RTRANSFER(Rput##suffix, count_t, const void, farside_rput_bytes) \
    FS_MPI_FAST_RTRANSFER(Rget##suffix, count_t, void, farside_rget_bytes) \
    FS_MPI_FAST_ACCUMULATE(Accumulate##suffix, count_t) \
    FS_MPI_FAST_GET_ACCUMULATE(Get_accumulate##suffix, count_t)

/* All of them, apart from the large-count forms. */
#define FS_MPI_FAST_ENTRIES \
    FS_MPI_FAST_COUNTED(, int) \
    FS_MPI_FAST_FETCH_AND_OP(Fetch_and_op) \
    FS_MPI_FAST_COMPARE_AND_SWAP(Compare_and_swap)

#endif
