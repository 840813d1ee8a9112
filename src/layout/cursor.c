#include "layout/cursor.h"

static int64_t entry_start(const fs_entry_t *entries, int64_t index)
{
    return index ? entries[index - 1].end : 0;
}

/* Which part holds `position`, which then counts from that part's start. */
FS_INLINE int64_t find_part(const fs_body_t *body, const fs_node_t *node, int64_t *position)
{
    if (*position == 0)
        return 0;
    if (fs_node_is_uniform(node)) {
        int64_t index = *position / node->unit;
        *position %= node->unit;
        return index;
    }
    const fs_entry_t *entries = fs_node_table(body, node);
    int64_t low = 0, high = node->count - 1;
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (entries[middle].end > *position)
            high = middle;
        else
            low = middle + 1;
    }
    *position -= entry_start(entries, low);
    return low;
}

FS_INLINE void enter_equal_runs(fs_cursor_t *cursor, const fs_node_t *node, char *base,
                                int64_t index, int64_t position)
{
    char *run;
    if (node->kind == FS_NODE_STRIDE) {
        cursor->offset = NULL;
        cursor->base = run = fs_offset(base, fs_stride_offset(index, node->stride));
    } else {
        cursor->offset = (const int32_t *)fs_node_table(cursor->body, node) + index;
        cursor->base = base;
        run = fs_offset(base, *cursor->offset);
    }
    cursor->stride = node->stride;
    cursor->length = node->unit;
    cursor->at = fs_offset(run, position);
    cursor->left = node->unit - position;
    cursor->later =
        node->count == INT64_MAX ? INT64_MAX - node->unit : (node->count - 1 - index) * node->unit;
}

FS_INLINE void enter_entry(fs_cursor_t *cursor, const fs_node_t *node, char *base, int64_t index,
                           int64_t position)
{
    const fs_entry_t *entries = fs_node_table(cursor->body, node), *entry = entries + index;
    fs_cursor_enter_run(cursor, fs_offset(fs_offset(base, entry->offset), position),
                        entry->end - entry_start(entries, index) - position);
    if (node->kind == FS_NODE_RUNS) {
        cursor->base = base;
        cursor->entry = entry;
        cursor->later = entries[node->count - 1].end - entry->end;
    }
}

FS_INLINE void enter_part(fs_cursor_t *cursor, const fs_node_t *node, char *base, int64_t index,
                          int64_t position)
{
    for (;; index = find_part(cursor->body, node, &position)) {
        uint32_t child = node->child;
        int64_t offset;
        if (fs_node_is_uniform(node)) {
            if (!child) {
                enter_equal_runs(cursor, node, base, index, position);
                return;
            }
            cursor->levels[cursor->depth++] = (fs_level_t){node, index, base};
            offset = node->kind == FS_NODE_STRIDE
                         ? fs_stride_offset(index, node->stride)
                         : ((const int32_t *)fs_node_table(cursor->body, node))[index];
        } else {
            const fs_entry_t *entries = fs_node_table(cursor->body, node);
            child = 0;
            if (node->kind == FS_NODE_MIX) {
                cursor->levels[cursor->depth++] = (fs_level_t){node, index, base};
                child = fs_mix_children(entries, node->count)[index];
            }
            if (!child) {
                enter_entry(cursor, node, base, index, position);
                return;
            }
            offset = entries[index].offset;
        }
        base = fs_offset(base, offset);
        node -= child;
    }
}

void fs_cursor_descend(fs_cursor_t *cursor, const fs_node_t *node, char *base, int64_t position)
{
    int64_t index = find_part(cursor->body, node, &position);
    enter_part(cursor, node, base, index, position);
}

void fs_cursor_next_series(fs_cursor_t *cursor)
{
    while (cursor->depth > 0) {
        const fs_level_t *level = &cursor->levels[--cursor->depth];
        if (level->index + 1 < level->node->count) {
            enter_part(cursor, level->node, level->base, level->index + 1, 0);
            return;
        }
    }
}

bool fs_type_walk(const farside_type_t *type, int64_t position, int64_t bytes,
                  fs_runs_visitor_t visit, void *arg)
{
    if (bytes <= 0)
        return true;
    fs_cursor_t cursor;
    fs_cursor_start(&cursor, (fs_view_t){NULL, type}, position);
    for (;;) {
        fs_runs_t runs = {(intptr_t)cursor.at, fs_min(cursor.left, bytes), 1, 0};
        if (cursor.length && runs.length == cursor.length && !cursor.offset)
            runs.count = fs_min(cursor.left + cursor.later, bytes) / runs.length;
        runs.stride = runs.count > 1 ? cursor.stride : runs.length;
        if (!visit(arg, &runs))
            return false;
        bytes -= runs.count * runs.length;
        if (bytes == 0)
            return true;
        if (runs.count > 1)
            fs_cursor_pass_equal(&cursor, runs.count);
        else
            fs_cursor_pass(&cursor, runs.length);
    }
}
