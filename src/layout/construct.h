/* What the public constructors share. */
#ifndef FS_LAYOUT_CONSTRUCT_H
#define FS_LAYOUT_CONSTRUCT_H

#include <inttypes.h>

#include "layout/draft.h"

static inline farside_status_t fs_null_argument(const char *what)
{
    return FS_FAIL(FARSIDE_ERR_ARG, "%s is null", what);
}

static inline farside_status_t fs_negative_argument(const char *what, int64_t value)
{
    return FS_FAIL(FARSIDE_ERR_ARG, "%s is negative (%" PRId64 ")", what, value);
}

static inline fs_bounds_t fs_bounds_of(const farside_type_t *type)
{
    return (fs_bounds_t){type->lower_bound, type->lower_bound + type->extent, type->bounded};
}

FS_INLINE fs_bounds_t fs_bounds_repeat(fs_draft_t *draft, fs_bounds_t bounds, int64_t count,
                                       int64_t stride)
{
    if (count == 0 || !bounds.set)
        return (fs_bounds_t){0};
    int64_t last = fs_draft_multiply(draft, count - 1, stride);
    return (fs_bounds_t){fs_draft_add(draft, bounds.lower, fs_min(last, 0)),
                         fs_draft_add(draft, bounds.upper, fs_max(last, 0)), true};
}

#endif
