#include "base/ranges.h"

#include <search.h>

static bool lies_below(const fs_range_t *low, const fs_range_t *high)
{
    return low->start < high->start && high->start - low->start >= low->bytes;
}

static int compare(const void *a, const void *b)
{
    return lies_below(a, b) ? -1 : lies_below(b, a);
}

fs_range_t *fs_ranges_overlap(fs_ranges_t *ranges, uint64_t start, uint64_t bytes)
{
    fs_range_t **found = tfind(&(fs_range_t){start, bytes}, &ranges->tree, compare);
    if (!found)
        return NULL;
    return ranges->recent = *found;
}

farside_status_t fs_ranges_add(fs_ranges_t *ranges, fs_range_t *range)
{
    if (!tsearch(range, &ranges->tree, compare))
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record an address range");
    return FARSIDE_OK;
}

void fs_ranges_remove(fs_ranges_t *ranges, fs_range_t *range)
{
    tdelete(range, &ranges->tree, compare);
    ranges->recent = NULL;
}

fs_range_t *fs_ranges_pop(fs_ranges_t *ranges)
{
    if (!ranges->tree)
        return NULL;
    fs_range_t *range = *(fs_range_t **)ranges->tree;
    fs_ranges_remove(ranges, range);
    return range;
}
