/* From a call to a route: the short ways that the access descriptor opens, or else the general
 * path. */
#ifndef FS_RMA_OPS_ISSUE_H
#define FS_RMA_OPS_ISSUE_H

#include "rma/route/frames.h"
#include "rma/route/scatter.h"

/* These are called without the mutex. */
farside_status_t fs_operation_issue(farside_win_t *win, fs_operation_t *operation);

/* Finds the device of a caller's buffer. */
farside_status_t fs_buffer_locate(farside_win_t *win, fs_buffer_t *buffer);

static inline fs_record_kind_t fs_fetch_kind(farside_op_t op)
{
    return op == FARSIDE_OP_NO_OP ? FS_RECORD_ATOMIC_GET : FS_RECORD_FETCH;
}

/* One side of an operation, as the caller gave it. */
typedef struct fs_side {
    const void *base;
    int64_t count;
    const farside_type_t *type;
} fs_side_t;

/* Whether both are the same contiguous `bytes`, from their bases on. */
FS_INLINE bool fs_sides_are_alike(const fs_side_t *a, const fs_side_t *b, int64_t *bytes)
{
    return a->type == b->type && a->count == b->count && a->type && a->type->dense &&
           a->type->true_lower == 0 && !__builtin_mul_overflow(a->count, a->type->size, bytes);
}

/* Fills in the target, then the sides that the operation's kind has, and issues it. */
farside_status_t fs_operation_run(farside_win_t *win, fs_operation_t *operation,
                                  const fs_side_t *origin, const fs_side_t *result,
                                  const fs_side_t *target);

/* Issues contiguous bytes with buffers that are in order, after the direct route has declined. */
FS_INLINE farside_status_t fs_issue_contiguous(farside_win_t *win, fs_action_t action,
                                               int64_t bytes, int rank, int64_t disp,
                                               farside_request_t **request)
{
    const char *origin = action.kind == FS_RECORD_COMPARE_AND_SWAP ? NULL : action.origin.view.base;
    if (win && bytes > 0 &&
        (!win->origin_may_be_device || fs_host_tally(win, origin, action.result.view.base)) &&
        fs_frames_try(win, action, bytes, rank, disp, request))
        return FARSIDE_OK;
    fs_operation_t operation;
    fs_operation_init(&operation, action.kind, rank, disp, request);
    operation.action = action;
    operation.span = (fs_span_t){bytes, 0, bytes, true};
    return fs_operation_issue(win, &operation);
}

#endif
