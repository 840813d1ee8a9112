/* What an operation does to memory at hand. The direct route and the frame handler share it. */
#ifndef FS_RMA_CORE_ACTION_H
#define FS_RMA_CORE_ACTION_H

#include "gpu/memory.h"
#include "rma/core/control.h"
#include "rma/core/protocol.h"

/* The domain is left between pieces, so that a bulk update keeps nobody out for long. */
enum { FS_ACC_PIECE = 64 << 10 };

typedef struct fs_action {
    fs_record_kind_t kind; /* one with data */
    farside_op_t op;
    farside_element_t element;
    fs_buffer_t origin; /* for a compare-and-swap, host memory with both values */
    fs_buffer_t result;
} fs_action_t;

/* For the short ways: null for pairs, the rare elements after them, and undefined operations. */
FS_INLINE fs_reduce_one_t fs_reducer_of(farside_element_t element, farside_op_t op)
{
    bool known = (unsigned)element < FARSIDE_ELEMENT_SHORT_INT && (unsigned)op < FS_OP_COUNT;
    return FS_LIKELY(known) ? fs_reduce_one[element][op] : NULL;
}

enum { FS_LARGEST_COMPARAND = 16 };

/* Whether the action is defined on its element; the numbers may be anything. */
farside_status_t fs_action_check(const fs_action_t *action);

/* Acts on `bytes` of the target's stream from `position`, and of the others' from their start. */
farside_status_t fs_action_apply(const fs_action_t *action, const fs_buffer_t *target,
                                 int64_t position, int64_t bytes, fs_control_t *control,
                                 const fs_peer_t *owner, fs_holder_t self);

#endif
