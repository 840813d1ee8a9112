/* Accumulates and atomics: the public calls, and the shortest way for one element. */
#include "rma/core/wait.h"
#include "rma/ops/plain.h"

/* Enters the target's domain and gives its element; null if it has to take the long way. */
FS_INLINE char *enter_direct(farside_win_t *win, int rank, int64_t disp, int64_t bytes,
                             fs_control_t **control)
{
    fs_link_t *link;
    char *target = fs_direct_address(win, win->direct_atomic_ranks, rank, disp, bytes, &link);
    if (FS_UNLIKELY(!target))
        return NULL;
    fs_traffic_count(&win->stats.direct, bytes);
    *control = link->control;
    fs_acc_lock(*control, link->peer, win->holder);
    return target;
}

FS_INLINE farside_status_t leave_direct(farside_win_t *win, fs_control_t *control)
{
    fs_acc_unlock(control);
    return fs_window_count_down_unlocked(win);
}

/* Here and below the record's element has no padding, and its operation is defined on it. */
FS_INLINE bool update_directly(farside_win_t *win, const void *origin, void *result, int64_t bytes,
                               fs_record_t record, int rank)
{
    fs_control_t *control;
    if (result && fs_record_payloads(record.kind) &&
        fs_ranges_intersect((fs_range_t){(uintptr_t)origin, (uint64_t)bytes},
                            (fs_range_t){(uintptr_t)result, (uint64_t)bytes}))
        return false;
    char *target = win && bytes <= FS_ACC_PIECE
                       ? enter_direct(win, rank, (int64_t)record.value, bytes, &control)
                       : NULL;
    if (!target)
        return false;
    if (result)
        fs_copy_bytes(result, target, (size_t)bytes);
    if (fs_record_payloads(record.kind))
        fs_view_reduce((fs_view_t){target, NULL}, 0, (fs_view_t){(char *)origin, NULL}, 0, bytes,
                       record.op, record.element);
    (void)leave_direct(win, control);
    return true;
}

FS_INLINE bool update_plainly(farside_win_t *win, const void *origin, void *result, int64_t bytes,
                              fs_record_t record, int rank, farside_request_t **request,
                              farside_status_t *status)
{
    if ((!origin && fs_record_payloads(record.kind)) ||
        (!result && fs_record_is_answered(record.kind)))
        return false;
    if (record.kind != FS_RECORD_COMPARE_AND_SWAP &&
        update_directly(win, origin, result, bytes, record, rank)) {
        if (request)
            *request = NULL;
        *status = FARSIDE_OK;
        return true;
    }
    record.bytes = (uint32_t)bytes;
    return (uint64_t)bytes - 1 < FS_INLINE_BYTES &&
           fs_plain_issue(win, (fs_plain_t){record, rank, origin, result, request}, status);
}

static fs_record_kind_t fetch_kind(farside_op_t op)
{
    return op == FARSIDE_OP_NO_OP ? FS_RECORD_ATOMIC_GET : FS_RECORD_FETCH;
}

FS_INLINE farside_status_t update(farside_win_t *win, fs_side_t origin, const fs_side_t *result,
                                  int rank, int64_t disp, fs_side_t target, farside_op_t op,
                                  farside_request_t **request)
{
    fs_record_kind_t kind = result ? fetch_kind(op) : FS_RECORD_ACCUMULATE;
    bool ignores_origin = op == FARSIDE_OP_NO_OP;
    int64_t bytes;
    farside_status_t status;
    if ((result ? fs_sides_are_alike(result, &target, &bytes) : !ignores_origin) &&
        (ignores_origin || fs_sides_are_alike(&origin, &target, &bytes)) &&
        fs_reducer_of(target.type->element, op) &&
        update_plainly(win, origin.base, result ? (void *)result->base : NULL, bytes,
                       (fs_record_t){kind, op, target.type->element, .value = (uint64_t)disp}, rank,
                       request, &status))
        return status;
    fs_operation_t operation;
    fs_operation_init(&operation, kind, rank, disp, request);
    operation.action.op = op;
    return fs_operation_run(win, &operation, &origin, result, &target);
}

static FS_NOINLINE farside_status_t accumulate_slowly(farside_win_t *win, const void *origin,
                                                      int64_t origin_count,
                                                      const farside_type_t *origin_type, int rank,
                                                      int64_t disp, int64_t target_count,
                                                      const farside_type_t *target_type,
                                                      farside_op_t op)
{
    return fs_return("farside_accumulate",
                     update(win, (fs_side_t){origin, origin_count, origin_type}, NULL, rank, disp,
                            (fs_side_t){NULL, target_count, target_type}, op, NULL));
}

farside_status_t farside_accumulate(farside_win_t *win, const void *origin, int64_t origin_count,
                                    const farside_type_t *origin_type, int rank, int64_t disp,
                                    int64_t target_count, const farside_type_t *target_type,
                                    farside_op_t op)
{
    if (origin_count == 1 && target_count == 1 && origin_type == target_type && origin_type &&
        origin_type->size == fs_element_bytes[origin_type->element] &&
        origin_type->true_lower == 0 && origin_type->one_run && origin && win) {
        fs_reduce_one_t reduce = fs_reducer_of(origin_type->element, op);
        fs_control_t *control;
        char *target = reduce ? enter_direct(win, rank, disp, origin_type->size, &control) : NULL;
        if (target) {
            reduce(target, origin);
            return leave_direct(win, control);
        }
    }
    return accumulate_slowly(win, origin, origin_count, origin_type, rank, disp, target_count,
                             target_type, op);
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

farside_status_t farside_fetch_and_op(farside_win_t *win, const void *origin, void *result,
                                      farside_element_t element, int rank, int64_t disp,
                                      farside_op_t op)
{
    fs_reduce_one_t reduce = fs_reducer_of(element, op);
    if (FS_LIKELY(reduce && win && result && (origin || op == FARSIDE_OP_NO_OP) &&
                  origin != result)) {
        fs_control_t *control;
        size_t bytes = fs_element_bytes[element];
        char *target = enter_direct(win, rank, disp, (int64_t)bytes, &control);
        if (FS_LIKELY(target)) {
            fs_copy_bytes(result, target, bytes);
            if (op != FARSIDE_OP_NO_OP)
                reduce(target, origin);
            return leave_direct(win, control);
        }
    }
    return fetch_and_op_slowly(win, origin, result, element, rank, disp, op);
}

static farside_status_t read_value(farside_win_t *win, char *to, const void *value, size_t bytes)
{
    if (!win->origin_may_be_device) {
        fs_copy_bytes(to, value, bytes);
        return FARSIDE_OK;
    }
    fs_buffer_t copy = fs_host_bytes(to);
    fs_buffer_t from = fs_host_bytes(value);
    farside_status_t status = fs_gpu_locate(win->context->gpu, value, &from.device);
    return status == FARSIDE_OK ? fs_buffer_copy(&copy, 0, &from, 0, (int64_t)bytes) : status;
}

static FS_NOINLINE farside_status_t compare_and_swap_slowly(farside_win_t *win, const void *origin,
                                                            const void *compare, void *result,
                                                            farside_element_t element, int rank,
                                                            int64_t disp)
{
    if (!win || !origin || !compare || !result)
        return FS_NULL_ARGUMENT(win ? "origin, comparand or result" : "window");
    fs_operation_t operation;
    fs_operation_init(&operation, FS_RECORD_COMPARE_AND_SWAP, rank, disp, NULL);
    operation.action.element = element;
    farside_status_t status = fs_action_check(&operation.action);
    if (status != FARSIDE_OK)
        return FS_FAIL(status, "for rank %d: %s", rank, farside_last_error());
    char values[2 * FS_LARGEST_COMPARAND];
    size_t bytes = fs_element_bytes[element];
    status = read_value(win, values, origin, bytes);
    if (status == FARSIDE_OK)
        status = read_value(win, values + bytes, compare, bytes);
    fs_record_t record = {FS_RECORD_COMPARE_AND_SWAP, .element = element, .value = (uint64_t)disp};
    if (status == FARSIDE_OK &&
        update_plainly(win, values, result, (int64_t)bytes, record, rank, NULL, &status))
        return status;
    operation.action.origin = fs_host_bytes(values);
    operation.action.result = fs_host_bytes(result);
    operation.span = (fs_span_t){(int64_t)bytes, 0, (int64_t)bytes, true};
    return status == FARSIDE_OK ? fs_operation_issue(win, &operation) : status;
}

farside_status_t farside_compare_and_swap(farside_win_t *win, const void *origin,
                                          const void *compare, void *result,
                                          farside_element_t element, int rank, int64_t disp)
{
    bool comparable = element > FARSIDE_ELEMENT_MIXED && element <= FARSIDE_ELEMENT_BOOL;
    if (FS_LIKELY(comparable && win && origin && compare && result)) {
        fs_control_t *control;
        size_t bytes = fs_element_bytes[element];
        char *target = enter_direct(win, rank, disp, (int64_t)bytes, &control);
        if (FS_LIKELY(target)) {
            uint64_t found = 0;
            uint64_t expected = 0;
            fs_copy_bytes(&found, target, bytes);
            fs_copy_bytes(&expected, compare, bytes);
            if (found == expected)
                fs_copy_bytes(target, origin, bytes);
            fs_copy_bytes(result, &found, bytes);
            return leave_direct(win, control);
        }
    }
    return fs_return(__func__,
                     compare_and_swap_slowly(win, origin, compare, result, element, rank, disp));
}
