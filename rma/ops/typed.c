/* From a call's counts and types to an operation. */
#include <inttypes.h>

#include "rma/ops/issue.h"

FS_INLINE farside_status_t measure(const fs_side_t *side, const char *name, int rank,
                                   fs_span_t *span)
{
    if (FS_UNLIKELY(!side->type))
        return FS_FAIL(FARSIDE_ERR_ARG, "the %s's type for rank %d is null", name, rank);
    if (FS_UNLIKELY(side->count < 0))
        return FS_FAIL(FARSIDE_ERR_ARG, "the %s's count for rank %d is %" PRId64, name, rank,
                       side->count);
    if (FS_UNLIKELY(!fs_span_of(side->type, side->count, span)))
        return FS_FAIL(FARSIDE_ERR_OVERFLOW,
                       "the %s for rank %d, %" PRId64 " copies of a type of size %" PRId64
                       " and extent %" PRId64 ", overflows 64 bits",
                       name, rank, side->count, side->type->size, side->type->extent);
    return FARSIDE_OK;
}

/* Keeps the first `bytes` of the target, and the copies of its type that they reach. */
static FS_COLD void shorten_target(fs_operation_t *operation, const farside_type_t *type,
                                   int64_t bytes)
{
    fs_span_t *span = &operation->span;
    operation->count = bytes / type->size + (bytes % type->size != 0);
    (void)fs_span_of(type, operation->count, span); /* fewer copies cannot overflow */
    span->bytes = bytes;
    if (span->contiguous) {
        span->upper = span->lower + bytes;
        operation->type = NULL;
    }
}

/* Whether a side of `bytes`, which is not the target's size, will do. It may shorten the target. */
static FS_COLD bool fits_partly(const farside_win_t *win, fs_operation_t *operation,
                                const fs_side_t *target, bool sends, int64_t bytes)
{
    if (!win || !win->partial_receives || sends != (bytes < operation->span.bytes))
        return false;
    if (sends)
        shorten_target(operation, target->type, bytes);
    return true;
}

FS_INLINE farside_status_t set_side(const farside_win_t *win, fs_operation_t *operation,
                                    const fs_side_t *side, const fs_side_t *target,
                                    fs_buffer_t *buffer)
{
    fs_span_t span;
    int rank = operation->rank;
    bool sends = buffer == &operation->action.origin;
    const char *name = sends || operation->action.kind == FS_RECORD_GET ? "origin" : "result";
    farside_status_t status = measure(side, name, rank, &span);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    if (FS_UNLIKELY(span.bytes != operation->span.bytes) &&
        !fits_partly(win, operation, target, sends, span.bytes))
        return FS_FAIL(FARSIDE_ERR_SIZE,
                       "the %s has %" PRId64 " bytes, but the target on rank %d has %" PRId64, name,
                       span.bytes, rank, operation->span.bytes);
    if (operation->span.bytes == 0)
        return FARSIDE_OK;
    if (FS_UNLIKELY(!side->base && span.lower <= 0))
        return FS_FAIL(FARSIDE_ERR_ARG, "the %s of %" PRId64 " bytes for rank %d is null", name,
                       span.bytes, rank);
    farside_element_t element = operation->action.element;
    if (fs_record_is_atomic(operation->action.kind) && FS_UNLIKELY(side->type->element != element))
        return FS_FAIL(FARSIDE_ERR_TYPE, "the %s is made of %s, but the target on rank %d of %s",
                       name, fs_element_name(side->type->element), rank, fs_element_name(element));
    buffer->view = span.contiguous ? (fs_view_t){fs_offset(side->base, span.lower), NULL}
                                   : (fs_view_t){(char *)side->base, side->type};
    return FARSIDE_OK;
}

FS_INLINE farside_status_t set_target(fs_operation_t *operation, const fs_side_t *target)
{
    farside_status_t status = measure(target, "target", operation->rank, &operation->span);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    operation->type = operation->span.contiguous ? NULL : target->type;
    operation->count = target->count;
    operation->action.element = target->type->element;
    /* With no data any operation will do, and the type may have no element at all. */
    if (!fs_record_is_atomic(operation->action.kind) ||
        (operation->span.bytes == 0 && (unsigned)operation->action.op < FS_OP_COUNT))
        return FARSIDE_OK;
    status = fs_action_check(&operation->action);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return FS_FAIL(status, "for rank %d: %s", operation->rank, farside_last_error());
    return FARSIDE_OK;
}

/* Where a side's data lies, gaps included. It has been measured. */
static fs_range_t hull_of(const fs_side_t *side)
{
    fs_span_t span = {0};
    (void)fs_span_of(side->type, side->count, &span);
    return (fs_range_t){(uintptr_t)side->base + (uint64_t)span.lower,
                        (uint64_t)span.upper - (uint64_t)span.lower};
}

/* No route reads an atomic's origin after its call has returned, so the copy may end here. */
static FS_NOINLINE farside_status_t issue_from_a_copy(farside_win_t *win, fs_operation_t *operation)
{
    char few[256];
    int64_t bytes = operation->span.bytes;
    char *memory = bytes <= (int64_t)sizeof few ? few : malloc((size_t)bytes);
    if (!memory)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY,
                       "no memory to copy %" PRId64 " bytes that the result for rank %d overlaps",
                       bytes, operation->rank);
    fs_buffer_t *origin = &operation->action.origin, copy = fs_host_bytes(memory);
    farside_status_t status = fs_buffer_locate(win, origin);
    if (status == FARSIDE_OK)
        status = fs_buffer_copy(&copy, 0, origin, 0, bytes);
    *origin = copy;
    if (status == FARSIDE_OK)
        status = fs_operation_issue(win, operation);
    *origin = fs_host_bytes(NULL);
    if (memory != few)
        free(memory);
    return status;
}

farside_status_t fs_operation_run(farside_win_t *win, fs_operation_t *operation,
                                  const fs_side_t *origin, const fs_side_t *result,
                                  const fs_side_t *target)
{
    fs_action_t *action = &operation->action;
    farside_status_t status = set_target(operation, target);
    /* An accumulate that changes nothing has no data, but needs a rank and an epoch. */
    if (action->kind == FS_RECORD_ACCUMULATE && action->op == FARSIDE_OP_NO_OP)
        operation->span.bytes = 0;
    else if (status == FARSIDE_OK && fs_record_payloads(action->kind))
        status = set_side(win, operation, origin, target, &action->origin);
    if (status == FARSIDE_OK && fs_record_is_answered(action->kind))
        status = set_side(win, operation, result, target, &action->result);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    if (action->kind == FS_RECORD_FETCH && win && operation->span.bytes > 0 &&
        fs_ranges_intersect(hull_of(origin), hull_of(result)))
        return issue_from_a_copy(win, operation);
    return fs_operation_issue(win, operation);
}
