/* Part of a view's stream as a table of strided segments, which copies and the kernel follow. */
#ifndef FS_GPU_PATTERN_H
#define FS_GPU_PATTERN_H

#include "gpu/kernel/job.h"
#include "layout/view.h"

typedef struct fs_pattern {
    fs_segment_t *segments;
    int capacity;
    int count;
    int64_t bytes; /* how much of the stream it describes */
    char *base;
    /* If the period is not zero the segments repeat, and the stream begins `start` into them. */
    int64_t period;
    int64_t period_stride;
    int64_t start;
} fs_pattern_t;

/* Whether the type alone shows these bytes of the stream to be adjacent, and from where. */
bool fs_view_is_run(fs_view_t view, int64_t position, int64_t bytes, char **first);

/* Describes as much of `bytes` as the pattern's capacity allows. */
void fs_pattern_describe(fs_pattern_t *pattern, fs_view_t view, int64_t position, int64_t bytes,
                         bool may_repeat);

/* The number of runs in a segment of a pattern that does not repeat. */
static inline int64_t fs_pattern_runs(const fs_pattern_t *pattern, int index)
{
    const fs_segment_t *segment = &pattern->segments[index];
    uint64_t end = index + 1 < pattern->count ? segment[1].position : (uint64_t)pattern->bytes;
    return (int64_t)((end - segment->position) / segment->length);
}

static inline bool fs_pattern_is_run(const fs_pattern_t *pattern)
{
    return !pattern->period && pattern->count == 1 &&
           (int64_t)pattern->segments[0].length == pattern->bytes;
}

/*
 * The kernel's view of a pattern, for loads and stores of at most `widest` bytes. If its
 * segment_count is not zero, the caller puts the segments on the device and sets their address.
 */
fs_side_t fs_pattern_side(const fs_pattern_t *pattern, uint64_t widest);

#endif
