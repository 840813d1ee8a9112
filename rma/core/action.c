#include "rma/core/action.h"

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
