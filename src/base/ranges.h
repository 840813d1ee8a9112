/* A set of disjoint address ranges, which their owners embed. Zero is the empty set. */
#ifndef FS_BASE_RANGES_H
#define FS_BASE_RANGES_H

#include "base/status.h"

/* An empty range occupies its first address all the same. */
typedef struct fs_range {
    uint64_t start;
    uint64_t bytes;
} fs_range_t;

typedef struct fs_ranges {
    void *tree;
    fs_range_t *recent; /* the latest hit, since look-ups come in streaks */
} fs_ranges_t;

static inline bool fs_range_holds(const fs_range_t *range, uint64_t start, uint64_t bytes)
{
    uint64_t offset = start - range->start;
    return offset <= range->bytes && bytes <= range->bytes - offset;
}

/* Neither is empty. */
static inline bool fs_ranges_intersect(fs_range_t a, fs_range_t b)
{
    return a.start - b.start < b.bytes || b.start - a.start < a.bytes;
}

/* Any member that overlaps the given range, or null. */
fs_range_t *fs_ranges_overlap(fs_ranges_t *ranges, uint64_t start, uint64_t bytes);

static inline fs_range_t *fs_ranges_find(fs_ranges_t *ranges, uint64_t address)
{
    if (FS_LIKELY(ranges->recent && address - ranges->recent->start < ranges->recent->bytes))
        return ranges->recent;
    return fs_ranges_overlap(ranges, address, 1);
}

/* The range overlaps no member. */
farside_status_t fs_ranges_add(fs_ranges_t *ranges, fs_range_t *range);
void fs_ranges_remove(fs_ranges_t *ranges, fs_range_t *range);

/* Removes some member; null if there is none. */
fs_range_t *fs_ranges_pop(fs_ranges_t *ranges);

#endif
