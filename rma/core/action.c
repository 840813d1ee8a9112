#include "rma/core/action.h"

#include <string.h>

#include "base/bytes.h"

enum { DEVICE_PIECE = 64 << 20 };

static bool is_comparable(farside_element_t element)
{
    return element <= FARSIDE_ELEMENT_BOOL || element == FARSIDE_ELEMENT_INT128 ||
           element == FARSIDE_ELEMENT_UINT128;
}

farside_status_t fs_action_check(const fs_action_t *action)
{
    farside_element_t element = action->element;
    if (element == FARSIDE_ELEMENT_MIXED || (unsigned)element >= FS_ELEMENT_COUNT)
        return FS_FAIL(FARSIDE_ERR_TYPE, "the data is not all of one known element (it is %s)",
                       fs_element_name(element));
    if (action->kind == FS_RECORD_COMPARE_AND_SWAP)
        return is_comparable(element)
                   ? FARSIDE_OK
                   : FS_FAIL(FARSIDE_ERR_TYPE, "compare-and-swap is not defined on %s",
                             fs_element_name(element));
    if ((unsigned)action->op >= FS_OP_COUNT || !fs_reduce_one[element][action->op])
        return FS_FAIL(FARSIDE_ERR_OP, "%s is not defined on %s", fs_op_name(action->op),
                       fs_element_name(element));
    return FARSIDE_OK;
}

FS_INLINE bool is_plain(const fs_buffer_t *buffer)
{
    return !buffer->view.type && !buffer->device;
}

FS_INLINE farside_status_t copy(const fs_buffer_t *to, int64_t to_position, const fs_buffer_t *from,
                                int64_t from_position, int64_t bytes)
{
    if (!is_plain(to) || !is_plain(from))
        return fs_buffer_copy(to, to_position, from, from_position, bytes);
    fs_copy_bytes(to->view.base + to_position, from->view.base + from_position, (size_t)bytes);
    return FARSIDE_OK;
}

static farside_status_t compare_and_swap(const fs_action_t *action, const fs_buffer_t *target,
                                         int64_t position, int64_t bytes)
{
    char found[FS_LARGEST_COMPARAND];
    fs_buffer_t old = fs_host_bytes(found);
    farside_status_t status = copy(&old, 0, target, position, bytes);
    if (status == FARSIDE_OK && memcmp(found, action->origin.view.base + bytes, (size_t)bytes) == 0)
        status = copy(target, position, &action->origin, 0, bytes);
    return status == FARSIDE_OK ? copy(&action->result, 0, &old, 0, bytes) : status;
}

static farside_status_t update(const fs_action_t *action, const fs_buffer_t *target,
                               int64_t position, int64_t done, int64_t bytes)
{
    if (action->kind == FS_RECORD_COMPARE_AND_SWAP)
        return compare_and_swap(action, target, position, bytes);
    if (action->kind != FS_RECORD_ACCUMULATE) {
        farside_status_t status = copy(&action->result, done, target, position, bytes);
        if (status != FARSIDE_OK || action->kind == FS_RECORD_ATOMIC_GET)
            return status;
    }
    if (bytes != fs_element_bytes[action->element] || !is_plain(target) ||
        !is_plain(&action->origin))
        return fs_buffer_reduce(target, position, &action->origin, done, bytes, action->op,
                                action->element);
    fs_reduce_one[action->element][action->op](target->view.base + position,
                                               action->origin.view.base + done);
    return FARSIDE_OK;
}

farside_status_t fs_action_apply(const fs_action_t *action, const fs_buffer_t *target,
                                 int64_t position, int64_t bytes, fs_control_t *control,
                                 const fs_peer_t *owner, fs_holder_t self)
{
    if (action->kind == FS_RECORD_PUT)
        return copy(target, position, &action->origin, 0, bytes);
    if (action->kind == FS_RECORD_GET)
        return copy(&action->result, 0, target, position, bytes);
    int64_t piece = bytes;
    if (bytes > FS_ACC_PIECE) {
        bool on_device = target->device || action->origin.device || action->result.device;
        piece = on_device ? DEVICE_PIECE : FS_ACC_PIECE;
        piece -= piece % fs_element_bytes[action->element];
    }
    farside_status_t status = FARSIDE_OK;
    for (int64_t done = 0; done < bytes && status == FARSIDE_OK; done += piece) {
        fs_acc_lock(control, owner, self);
        status = update(action, target, position + done, done, fs_min(piece, bytes - done));
        fs_acc_unlock(control);
    }
    return status;
}
