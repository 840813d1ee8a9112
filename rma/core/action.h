/* What an operation does to memory at hand. The direct route and the frame handler share it. */
#ifndef FS_RMA_CORE_ACTION_H
#define FS_RMA_CORE_ACTION_H

#include "base/bytes.h"
#include "gpu/memory.h"
#include "rma/core/protocol.h"

typedef struct fs_action {
    fs_record_kind_t kind; /* one with data */
    farside_op_t op;
    farside_element_t element;
    fs_buffer_t origin; /* for a compare-and-swap, host memory with both values */
    fs_buffer_t result;
} fs_action_t;

/* Null for pairs, the rare elements after them, and undefined operations. */
FS_INLINE fs_reduce_one_t fs_reducer_of(farside_element_t element, farside_op_t op)
{
    bool known = (unsigned)element < FARSIDE_ELEMENT_SHORT_INT && (unsigned)op < FS_OP_COUNT;
    return FS_LIKELY(known) ? fs_reduce_one[element][op] : NULL;
}

/* What counters are made of, and so worth doing without a call. */
FS_INLINE bool fs_is_word_sum(farside_element_t element, farside_op_t op)
{
    return op == FARSIDE_OP_SUM &&
           (element == FARSIDE_ELEMENT_INT64 || element == FARSIDE_ELEMENT_UINT64);
}

typedef uint64_t __attribute__((aligned(1), may_alias)) fs_unaligned_word_t;

enum { FS_LARGEST_COMPARAND = 16 };

/* Whether the action is defined on its element; the numbers may be anything. */
farside_status_t fs_action_check(const fs_action_t *action);

FS_INLINE bool fs_is_host_run(const fs_buffer_t *buffer)
{
    return !buffer->view.type && !buffer->device;
}

/* As fs_buffer_copy. Here and below, constant buffers leave only the inline part. */
FS_INLINE farside_status_t fs_copy(fs_buffer_t to, int64_t to_position, fs_buffer_t from,
                                   int64_t from_position, int64_t bytes)
{
    if (!fs_is_host_run(&to) || !fs_is_host_run(&from))
        return fs_buffer_copy(&(fs_buffer_t){to.view, to.device}, to_position,
                              &(fs_buffer_t){from.view, from.device}, from_position, bytes);
    if (FS_UNLIKELY(bytes >= FS_LONG_COPY))
        fs_copy_long(to.view.base + to_position, from.view.base + from_position, (size_t)bytes);
    else
        fs_copy_bytes(to.view.base + to_position, from.view.base + from_position, (size_t)bytes);
    return FARSIDE_OK;
}

/* From the body of a record. */
FS_INLINE farside_status_t fs_copy_body(fs_buffer_t to, int64_t position, const void *body,
                                        int64_t bytes)
{
    if (FS_LIKELY(bytes < FS_LONG_COPY) || !fs_is_host_run(&to))
        return fs_copy(to, position, fs_host_bytes(body), 0, bytes);
    fs_copy_received(to.view.base + position, body, (size_t)bytes);
    return FARSIDE_OK;
}

FS_INLINE farside_status_t fs_compare_and_swap(const fs_action_t *action, fs_buffer_t target,
                                               int64_t position, int64_t bytes)
{
    char found[FS_LARGEST_COMPARAND];
    farside_status_t status = fs_copy(fs_host_bytes(found), 0, target, position, bytes);
    if (status == FARSIDE_OK &&
        fs_same_bytes(found, action->origin.view.base + bytes, (size_t)bytes))
        status = bytes == 2 /* a copy stores only 4 and 8 bytes at once */
                     ? fs_buffer_reduce(&(fs_buffer_t){target.view, target.device}, position,
                                        &(fs_buffer_t){action->origin.view, NULL}, 0, bytes,
                                        FARSIDE_OP_REPLACE, action->element)
                     : fs_copy(target, position, action->origin, 0, bytes);
    return status == FARSIDE_OK ? fs_copy(action->result, 0, fs_host_bytes(found), 0, bytes)
                                : status;
}

/*
 * Acts on `bytes` of the target's stream from `position`, and of the others' from `done`. For an
 * atomic action the caller holds the accumulate lock.
 */
FS_INLINE farside_status_t fs_action_apply(const fs_action_t *action, fs_buffer_t target,
                                           int64_t position, int64_t done, int64_t bytes)
{
    if (action->kind == FS_RECORD_PUT && bytes < FS_LONG_PUT && fs_is_host_run(&target) &&
        fs_is_host_run(&action->origin)) {
        fs_copy_bytes(target.view.base + position, action->origin.view.base + done, (size_t)bytes);
        return FARSIDE_OK;
    }
    if (action->kind == FS_RECORD_PUT)
        return fs_copy(target, position, action->origin, done, bytes);
    if (action->kind == FS_RECORD_COMPARE_AND_SWAP)
        return fs_compare_and_swap(action, target, position, bytes);
    if (action->kind != FS_RECORD_ACCUMULATE) {
        farside_status_t status = fs_copy(action->result, done, target, position, bytes);
        if (status != FARSIDE_OK || action->kind != FS_RECORD_FETCH)
            return status;
    }
    bool is_word = bytes == 8 && fs_is_word_sum(action->element, action->op);
    if (FS_UNLIKELY(!is_word && bytes != fs_element_bytes[action->element]) ||
        !fs_is_host_run(&target) || !fs_is_host_run(&action->origin))
        return fs_buffer_reduce(&(fs_buffer_t){target.view, target.device}, position,
                                &(fs_buffer_t){action->origin.view, action->origin.device}, done,
                                bytes, action->op, action->element);
    char *to = target.view.base + position;
    const char *from = action->origin.view.base + done;
    if (is_word)
        *(fs_unaligned_word_t *)to += *(const fs_unaligned_word_t *)from;
    else
        fs_reduce_one[action->element][action->op](to, from);
    return FARSIDE_OK;
}

#endif
