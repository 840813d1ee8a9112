/* Accumulates and atomics. */
#include "rma/ops/issue.h"

/* The action on contiguous buffers, if it is a usual one and they are plainly in order. */
FS_INLINE bool is_simple(fs_action_t *action, fs_record_kind_t kind, farside_op_t op,
                         farside_element_t element, const void *origin, void *result, int64_t bytes)
{
    bool sends = kind != FS_RECORD_ATOMIC_GET, fetches = kind != FS_RECORD_ACCUMULATE;
    *action = (fs_action_t){kind, op, element, fs_host_bytes(sends ? origin : NULL),
                            fs_host_bytes(result)};
    return (fs_is_word_sum(element, op) || fs_reducer_of(element, op)) && bytes > 0 &&
           (!sends || origin) && (!fetches || result) &&
           (!sends || !fetches || fs_lie_apart(origin, result, (size_t)bytes));
}

FS_INLINE bool try_direct(farside_win_t *win, fs_action_t action, int64_t bytes, int rank,
                          int64_t disp, farside_request_t **request)
{
    return FS_LIKELY(
        win &&
        fs_direct_try(win, fs_tally_for(win, action.origin.view.base, action.result.view.base),
                      action, bytes, rank, disp, request));
}

FS_INLINE farside_status_t update(farside_win_t *win, fs_side_t origin, const fs_side_t *result,
                                  int rank, int64_t disp, fs_side_t target, farside_op_t op,
                                  farside_request_t **request)
{
    fs_record_kind_t kind = result ? fs_fetch_kind(op) : FS_RECORD_ACCUMULATE;
    bool ignores_origin = op == FARSIDE_OP_NO_OP;
    int64_t bytes;
    fs_action_t action;
    if ((result ? fs_sides_are_alike(result, &target, &bytes) : !ignores_origin) &&
        (ignores_origin || fs_sides_are_alike(&origin, &target, &bytes)) &&
        is_simple(&action, kind, op, target.type->element, origin.base,
                  result ? (void *)result->base : NULL, bytes))
        return try_direct(win, action, bytes, rank, disp, request) ||
                       (!request && fs_scatter_try(win, action, bytes, rank, disp))
                   ? FARSIDE_OK
                   : fs_issue_contiguous(win, action, bytes, rank, disp, request);
    fs_operation_t operation;
    fs_operation_init(&operation, kind, rank, disp, request);
    operation.action.op = op;
    return fs_operation_run(win, &operation, &(fs_side_t){origin.base, origin.count, origin.type},
                            result, &(fs_side_t){NULL, target.count, target.type});
}

farside_status_t farside_accumulate(farside_win_t *win, const void *origin, int64_t origin_count,
                                    const farside_type_t *origin_type, int rank, int64_t disp,
                                    int64_t target_count, const farside_type_t *target_type,
                                    farside_op_t op)
{
    return fs_return(__func__,
                     update(win, (fs_side_t){origin, origin_count, origin_type}, NULL, rank, disp,
                            (fs_side_t){NULL, target_count, target_type}, op, NULL));
}

farside_status_t farside_raccumulate(farside_win_t *win, const void *origin, int64_t origin_count,
                                     const farside_type_t *origin_type, int rank, int64_t disp,
                                     int64_t target_count, const farside_type_t *target_type,
                                     farside_op_t op, farside_request_t **request)
{
    if (!request)
        return fs_no_request(__func__);
    return fs_return(__func__,
                     update(win, (fs_side_t){origin, origin_count, origin_type}, NULL, rank, disp,
                            (fs_side_t){NULL, target_count, target_type}, op, request));
}

farside_status_t farside_get_accumulate(farside_win_t *win, const void *origin,
                                        int64_t origin_count, const farside_type_t *origin_type,
                                        void *result, int64_t result_count,
                                        const farside_type_t *result_type, int rank, int64_t disp,
                                        int64_t target_count, const farside_type_t *target_type,
                                        farside_op_t op)
{
    return fs_return(__func__, update(win, (fs_side_t){origin, origin_count, origin_type},
                                      &(fs_side_t){result, result_count, result_type}, rank, disp,
                                      (fs_side_t){NULL, target_count, target_type}, op, NULL));
}

farside_status_t farside_rget_accumulate(farside_win_t *win, const void *origin,
                                         int64_t origin_count, const farside_type_t *origin_type,
                                         void *result, int64_t result_count,
                                         const farside_type_t *result_type, int rank, int64_t disp,
                                         int64_t target_count, const farside_type_t *target_type,
                                         farside_op_t op, farside_request_t **request)
{
    if (!request)
        return fs_no_request(__func__);
    return fs_return(__func__, update(win, (fs_side_t){origin, origin_count, origin_type},
                                      &(fs_side_t){result, result_count, result_type}, rank, disp,
                                      (fs_side_t){NULL, target_count, target_type}, op, request));
}

static FS_NOINLINE farside_status_t fetch_and_op_slowly(farside_win_t *win, const void *origin,
                                                        void *result, farside_element_t element,
                                                        int rank, int64_t disp, farside_op_t op)
{
    const farside_type_t *type = farside_type_of(element);
    farside_status_t status =
        type ? update(win, (fs_side_t){origin, 1, type}, &(fs_side_t){result, 1, type}, rank, disp,
                      (fs_side_t){NULL, 1, type}, op, NULL)
             : FS_FAIL(FARSIDE_ERR_TYPE, "%d is no element, for rank %d", (int)element, rank);
    return fs_return("farside_fetch_and_op", status);
}

FS_INLINE bool try_fetch(farside_win_t *win, const void *origin, void *result,
                         farside_element_t element, int64_t bytes, int rank, int64_t disp,
                         farside_op_t op)
{
    fs_action_t action;
    return is_simple(&action, fs_fetch_kind(op), op, element, origin, result, bytes) &&
           try_direct(win, action, bytes, rank, disp, NULL);
}

static FS_NOINLINE farside_status_t fetch_and_op(farside_win_t *win, const void *origin,
                                                 void *result, farside_element_t element, int rank,
                                                 int64_t disp, farside_op_t op)
{
    if (FS_LIKELY(
            fs_reducer_of(element, op) &&
            try_fetch(win, origin, result, element, fs_element_bytes[element], rank, disp, op)))
        return FARSIDE_OK;
    return fetch_and_op_slowly(win, origin, result, element, rank, disp, op);
}

/* A copy for other threads and for GPU nodes, whose checks would cost everybody registers. */
static FS_NOINLINE farside_status_t check_and_fetch(farside_win_t *win, const void *origin,
                                                    void *result, farside_element_t element,
                                                    int rank, int64_t disp, farside_op_t op)
{
    if (fs_is_word_sum(element, op) &&
        try_fetch(win, origin, result, FARSIDE_ELEMENT_UINT64, 8, rank, disp, FARSIDE_OP_SUM))
        return FARSIDE_OK;
    return fetch_and_op(win, origin, result, element, rank, disp, op);
}

farside_status_t farside_fetch_and_op(farside_win_t *win, const void *origin, void *result,
                                      farside_element_t element, int rank, int64_t disp,
                                      farside_op_t op)
{
    fs_action_t action;
    if (FS_UNLIKELY(!win || !fs_is_unchecked(win)))
        return check_and_fetch(win, origin, result, element, rank, disp, op);
    if (FS_LIKELY(fs_is_word_sum(element, op) &&
                  is_simple(&action, FS_RECORD_FETCH, FARSIDE_OP_SUM, FARSIDE_ELEMENT_UINT64,
                            origin, result, 8) &&
                  fs_direct_try(win, &win->tally, action, 8, rank, disp, NULL)))
        return FARSIDE_OK;
    return fetch_and_op(win, origin, result, element, rank, disp, op);
}

static farside_status_t read_value(farside_win_t *win, char *to, const void *value, int64_t bytes)
{
    fs_buffer_t from = fs_host_bytes(value);
    farside_status_t status = win->origin_may_be_device ? fs_buffer_locate(win, &from) : FARSIDE_OK;
    return status == FARSIDE_OK ? fs_copy(fs_host_bytes(to), 0, from, 0, bytes) : status;
}

FS_INLINE fs_action_t swap_of(farside_element_t element, const char *values, void *result)
{
    return (fs_action_t){FS_RECORD_COMPARE_AND_SWAP, FARSIDE_OP_REPLACE, element,
                         fs_host_bytes(values), fs_host_bytes(result)};
}

static FS_NOINLINE farside_status_t compare_and_swap_slowly(farside_win_t *win, const void *origin,
                                                            const void *compare, void *result,
                                                            farside_element_t element, int rank,
                                                            int64_t disp)
{
    if (!win || !origin || !compare || !result)
        return FS_NULL_ARGUMENT(win ? "origin, comparand or result" : "window");
    char values[2 * FS_LARGEST_COMPARAND];
    fs_action_t action = swap_of(element, values, result);
    farside_status_t status = fs_action_check(&action);
    if (status != FARSIDE_OK)
        return FS_FAIL(status, "for rank %d: %s", rank, farside_last_error());
    int64_t bytes = fs_element_bytes[element];
    status = read_value(win, values, origin, bytes);
    if (status == FARSIDE_OK)
        status = read_value(win, values + bytes, compare, bytes);
    return status == FARSIDE_OK ? fs_issue_contiguous(win, action, bytes, rank, disp, NULL)
                                : status;
}

FS_INLINE bool try_swap(farside_win_t *win, const void *origin, const void *compare, void *result,
                        farside_element_t element, size_t bytes, int rank, int64_t disp)
{
    char values[2 * FS_LARGEST_COMPARAND];
    memcpy(values, origin, bytes);
    memcpy(values + bytes, compare, bytes);
    return fs_direct_try(win, fs_tally_for(win, result, NULL), swap_of(element, values, result),
                         (int64_t)bytes, rank, disp, NULL);
}

farside_status_t farside_compare_and_swap(farside_win_t *win, const void *origin,
                                          const void *compare, void *result,
                                          farside_element_t element, int rank, int64_t disp)
{
    bool comparable = element > FARSIDE_ELEMENT_MIXED && element <= FARSIDE_ELEMENT_BOOL;
    if (FS_LIKELY(comparable && win && origin && compare && result &&
                  fs_tally_for(win, origin, compare))) {
        size_t bytes = fs_element_bytes[element];
        if (bytes == 8
                ? try_swap(win, origin, compare, result, element, 8, rank, disp)
                : bytes == 4 && try_swap(win, origin, compare, result, element, 4, rank, disp))
            return FARSIDE_OK;
    }
    return fs_return(__func__,
                     compare_and_swap_slowly(win, origin, compare, result, element, rank, disp));
}
