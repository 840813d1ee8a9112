#include "gpu/pattern.h"

bool fs_view_is_run(fs_view_t view, int64_t position, int64_t bytes, char **first)
{
    const farside_type_t *type = view.type;
    if (type && !type->dense && !(type->one_run && position + bytes <= type->size))
        return false;
    *first = fs_offset(view.base, position + (type ? type->true_lower : 0));
    return true;
}

static bool add_segment(void *arg, const fs_runs_t *runs)
{
    fs_pattern_t *pattern = arg;
    if (pattern->count == pattern->capacity)
        return false;
    int64_t bytes = runs->length * runs->count;
    if (bytes == 0)
        return true;
    bool adjacent = runs->count == 1 || runs->stride == runs->length;
    pattern->segments[pattern->count++] =
        (fs_segment_t){.position = (uint64_t)pattern->bytes,
                       .offset = runs->offset,
                       .length = (uint64_t)(adjacent ? bytes : runs->length),
                       .stride = adjacent ? 0 : runs->stride};
    pattern->bytes += bytes;
    return true;
}

static void clear(fs_pattern_t *pattern, char *base)
{
    *pattern =
        (fs_pattern_t){.segments = pattern->segments, .capacity = pattern->capacity, .base = base};
}

/* Many copies of a type need the segments of only one. */
static bool describe_repeats(fs_pattern_t *pattern, fs_view_t view, int64_t position, int64_t bytes)
{
    const farside_type_t *type = view.type;
    clear(pattern, view.base);
    if (type->one_run || bytes / 2 < type->size ||
        !fs_type_walk(type, 0, type->size, add_segment, pattern))
        return false;
    pattern->period = type->size;
    pattern->period_stride = type->extent;
    pattern->start = position;
    pattern->bytes = bytes;
    return true;
}

void fs_pattern_describe(fs_pattern_t *pattern, fs_view_t view, int64_t position, int64_t bytes,
                         bool may_repeat)
{
    char *first;
    if (fs_view_is_run(view, position, bytes, &first)) {
        clear(pattern, first);
        add_segment(pattern, &(fs_runs_t){.length = bytes, .count = 1});
    } else if (!may_repeat || !describe_repeats(pattern, view, position, bytes)) {
        clear(pattern, view.base);
        fs_type_walk(view.type, position, bytes, add_segment, pattern);
    }
}

/* The largest power of two that divides every address, length and position. */
static uint64_t grain_of(const fs_pattern_t *pattern, uint64_t widest)
{
    uint64_t bits = widest | (uint64_t)(pattern->start | pattern->period | pattern->period_stride);
    bool one_run = fs_pattern_is_run(pattern); /* where it ends is then no matter */
    for (int i = 0; i < pattern->count; i++) {
        const fs_segment_t *segment = &pattern->segments[i];
        bits |= (uintptr_t)fs_offset(pattern->base, segment->offset) | (uint64_t)segment->stride |
                (one_run ? 0 : segment->length);
    }
    return bits & -bits;
}

fs_side_t fs_pattern_side(const fs_pattern_t *pattern, uint64_t widest)
{
    fs_side_t side = {.base = (uintptr_t)pattern->base,
                      .start = (uint64_t)pattern->start,
                      .period = (uint64_t)pattern->period,
                      .period_stride = pattern->period_stride,
                      .segment_count = (uint64_t)pattern->count,
                      .grain = grain_of(pattern, widest)};
    if (pattern->count > 1 || pattern->period)
        return side;
    /* One segment is a run that repeats, and needs no table. */
    const fs_segment_t *only = pattern->segments;
    side.base += (uint64_t)only->offset;
    side.period = fs_pattern_is_run(pattern) ? 0 : only->length;
    side.period_stride = only->stride;
    side.segment_count = 0;
    return side;
}
