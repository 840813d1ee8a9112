/* Turning a list of pieces into nodes: strides where it is regular, a table only where not. */
#include "layout/draft.h"

enum {
    /* A table entry for a run of its own length costs about so many of a list of equal runs. */
    ENTRY_COST = 4,
    /* An irregular list is cut into strides if they have so many pieces on average. */
    WORTHWHILE_STRIDE = 16,
};

static bool alike(const fs_piece_t *a, const fs_piece_t *b)
{
    return a->size == b->size && a->node == b->node;
}

/* The offsets of one list lie within 2^63 of each other, so these cannot overflow. */
static int64_t distance(const fs_piece_t *from, const fs_piece_t *to)
{
    return to->offset - from->offset;
}

static bool adjoin(const fs_piece_t *a, const fs_piece_t *b)
{
    return !a->node && !b->node && distance(a, b) == a->size;
}

/* How many pieces from the first on recur `period` pieces later, all at the same distance. */
FS_INLINE int64_t recurring(const fs_piece_t *pieces, int64_t count, int64_t period)
{
    int64_t shift = distance(pieces, pieces + period), i = 0;
    while (i + period < count && alike(&pieces[i], &pieces[i + period]) &&
           distance(&pieces[i], &pieces[i + period]) == shift)
        i++;
    return i;
}

/* The shortest period that occurs at least twice, or zero. */
static int64_t find_period(const fs_piece_t *pieces, int64_t count)
{
    for (int64_t period = 1; period <= count / 2;) {
        int64_t matched = recurring(pieces, count, period);
        if (matched + period == count)
            return period;
        /* By the theorem of Fine and Wilf, periods within the match fail as this one did. */
        period = fs_max(period + 1, matched - 1);
    }
    return 0;
}

static int64_t stride_length(const fs_piece_t *pieces, int64_t count)
{
    return count > 1 ? recurring(pieces, count, 1) + 1 : 1;
}

static bool mostly_strides(const fs_piece_t *pieces, int64_t count)
{
    int64_t allowed = count / WORTHWHILE_STRIDE;
    for (int64_t i = 0; i < count; i += stride_length(pieces + i, count - i))
        if (allowed-- == 0)
            return false;
    return true;
}

/* Replaces each stride by one piece, and returns how many pieces that leaves. */
static int64_t gather_strides(fs_draft_t *draft, fs_piece_t *pieces, int64_t count)
{
    int64_t kept = 0;
    for (int64_t i = 0, length; i < count; i += length) {
        length = stride_length(pieces + i, count - i);
        int64_t stride = length > 1 ? distance(&pieces[i], &pieces[i + 1]) : 0;
        pieces[kept++] = fs_draft_repeat(draft, pieces[i], length, stride);
    }
    return kept;
}

static fs_node_kind_t table_kind(const fs_piece_t *pieces, int64_t count)
{
    int64_t i = 1;
    while (i < count && alike(pieces, &pieces[i]) &&
           distance(pieces, &pieces[i]) == (int32_t)distance(pieces, &pieces[i]))
        i++;
    if (i == count)
        return FS_NODE_LIST;
    for (i = 0; i < count; i++)
        if (pieces[i].node)
            return FS_NODE_MIX;
    return FS_NODE_RUNS;
}

static fs_piece_t tabulate_list(fs_draft_t *draft, const fs_piece_t *pieces, int64_t count)
{
    int32_t *offsets = fs_draft_table_node(draft, FS_NODE_LIST, count, pieces->size, pieces->node);
    if (!offsets)
        return (fs_piece_t){0};
    for (int64_t i = 0; i < count; i++)
        offsets[i] = (int32_t)distance(pieces, &pieces[i]);
    return (fs_piece_t){pieces->offset, pieces->size * count, draft->node_count};
}

static fs_piece_t tabulate(fs_draft_t *draft, const fs_piece_t *pieces, int64_t count)
{
    fs_node_kind_t kind = table_kind(pieces, count);
    if (kind == FS_NODE_LIST)
        return tabulate_list(draft, pieces, count);
    fs_entry_t *entries = fs_draft_table_node(draft, kind, count, 0, 0);
    if (!entries)
        return (fs_piece_t){0};
    uint32_t *children = (uint32_t *)fs_mix_children(entries, count);
    int64_t size = 0;
    for (int64_t i = 0; i < count; i++) {
        size += pieces[i].size;
        entries[i] = (fs_entry_t){distance(pieces, &pieces[i]), size};
        if (pieces[i].node)
            children[i] = (uint32_t)(draft->node_count - pieces[i].node);
    }
    return (fs_piece_t){pieces->offset, size, draft->node_count};
}

/* Each level has at most half the pieces of the one before. */
static fs_piece_t compress(fs_draft_t *draft, fs_piece_t *pieces, int64_t count)
{
    if (count == 1)
        return pieces[0];
    int64_t period = find_period(pieces, count);
    if (period == 0) {
        if (mostly_strides(pieces, count))
            count = gather_strides(draft, pieces, count);
        return tabulate(draft, pieces, count);
    }
    int64_t stride = distance(pieces, pieces + period), rest = count % period;
    fs_piece_t parts[2];
    parts[0] = fs_draft_repeat(draft, compress(draft, pieces, period), count / period, stride);
    if (rest == 0)
        return parts[0];
    parts[1] = compress(draft, pieces + count - rest, rest);
    return tabulate(draft, parts, 2);
}

static int64_t merge_runs(fs_piece_t *pieces, int64_t count)
{
    int64_t last = 0;
    for (int64_t i = 1; i < count; i++) {
        if (adjoin(&pieces[last], &pieces[i]))
            pieces[last].size += pieces[i].size;
        else
            pieces[++last] = pieces[i];
    }
    return last + 1;
}

/* A few chance neighbours in an irregular list of equal runs are better left apart. */
static bool worth_merging(const fs_piece_t *pieces, int64_t count)
{
    int64_t first = 1;
    while (first < count && !adjoin(&pieces[first - 1], &pieces[first]))
        first++;
    if (first == count)
        return false;
    int64_t merged = 1, first_length = 0, length = 1;
    bool equal_before = true, equal_after = true;
    for (int64_t i = 1; i < count; i++) {
        equal_before &= alike(pieces, &pieces[i]);
        if (adjoin(&pieces[i - 1], &pieces[i])) {
            length++;
            continue;
        }
        first_length = first_length ? first_length : length;
        equal_after &= length == first_length;
        length = 1;
        merged++;
    }
    equal_after &= first_length == 0 || length == first_length;
    return !equal_before || equal_after || merged <= count / ENTRY_COST;
}

fs_piece_t fs_draft_join(fs_draft_t *draft, fs_piece_t *pieces, int64_t count)
{
    if (draft->status != FARSIDE_OK)
        return (fs_piece_t){0};
    draft->shared_nodes = draft->node_count;
    if (worth_merging(pieces, count))
        count = merge_runs(pieces, count);
    return compress(draft, pieces, count);
}
