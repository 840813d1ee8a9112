/* From a call's counts and types to an operation. */
#ifndef FS_RMA_OPS_TYPED_H
#define FS_RMA_OPS_TYPED_H

#include "rma/ops/operation.h"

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

#endif
