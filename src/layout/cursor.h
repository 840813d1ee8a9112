/*
 * A place in a view's stream. It moves through one series of runs at a time: those of a node whose
 * parts are all runs. The stream never ends; callers count the bytes.
 */
#ifndef FS_LAYOUT_CURSOR_H
#define FS_LAYOUT_CURSOR_H

#include "layout/body.h"
#include "layout/view.h"

typedef struct fs_level {
    const fs_node_t *node;
    int64_t index;
    char *base;
} fs_level_t;

typedef struct fs_cursor {
    char *at;
    int64_t left;   /* bytes from `at` to the end of its run */
    int64_t later;  /* bytes in the later runs of the series */
    int64_t length; /* of each run in the series; zero unless they are equal */
    char *base;     /* where tables count from; without one, the start of this run */
    int64_t stride;
    const int32_t *offset;   /* this run's, in a list; or null */
    const fs_entry_t *entry; /* this run's, if `length` is zero */

    const fs_body_t *body;
    int depth;
    fs_level_t levels[FARSIDE_MAX_TYPE_DEPTH + 1]; /* the nodes above the series */
} fs_cursor_t;

/* The offset of a stride's part. Only that of a part which nobody visits can wrap. */
static inline int64_t fs_stride_offset(int64_t index, int64_t stride)
{
    return (int64_t)((uint64_t)index * (uint64_t)stride);
}

static inline bool fs_view_is_dense(fs_view_t view)
{
    return !view.type || view.type->dense;
}

/* For a dense view. */
static inline char *fs_view_address(fs_view_t view, int64_t position)
{
    return fs_offset(fs_offset(view.base, position), view.type ? view.type->true_lower : 0);
}

/* Goes down from `node`, which lies at `base`, to the run that holds its byte `position`. */
void fs_cursor_descend(fs_cursor_t *cursor, const fs_node_t *node, char *base, int64_t position);

/* Goes to the start of the next series. */
void fs_cursor_next_series(fs_cursor_t *cursor);

static inline void fs_cursor_enter_run(fs_cursor_t *cursor, char *at, int64_t left)
{
    cursor->at = cursor->base = at;
    cursor->left = left;
    cursor->later = cursor->length = cursor->stride = 0;
    cursor->offset = NULL;
}

/* The view's type is not empty. */
FS_INLINE void fs_cursor_start(fs_cursor_t *cursor, fs_view_t view, int64_t position)
{
    cursor->depth = 0;
    if (fs_view_is_dense(view)) {
        fs_cursor_enter_run(cursor, fs_view_address(view, position), INT64_MAX);
        return;
    }
    cursor->body = view.type->body;
    fs_cursor_descend(cursor, view.type->stream, fs_offset(view.base, cursor->body->first),
                      position);
}

/* Passes `count` whole runs of equal length, or with a count of one, the rest of any such run. */
FS_INLINE void fs_cursor_pass_equal(fs_cursor_t *cursor, int64_t count)
{
    cursor->later -= count * cursor->length;
    if (cursor->later < 0) {
        fs_cursor_next_series(cursor);
        return;
    }
    if (cursor->offset) {
        cursor->offset += count;
        cursor->at = fs_offset(cursor->base, *cursor->offset);
    } else {
        cursor->at = cursor->base =
            fs_offset(cursor->base, fs_stride_offset(count, cursor->stride));
    }
    cursor->left = cursor->length;
}

FS_INLINE void fs_cursor_next_entry(fs_cursor_t *cursor)
{
    const fs_entry_t *entry = ++cursor->entry;
    cursor->at = fs_offset(cursor->base, entry->offset);
    cursor->left = entry->end - entry[-1].end;
    cursor->later -= cursor->left;
}

/* Passes bytes of the current run. */
FS_INLINE void fs_cursor_pass(fs_cursor_t *cursor, int64_t bytes)
{
    if (bytes < cursor->left) {
        cursor->at = fs_offset(cursor->at, bytes);
        cursor->left -= bytes;
    } else if (cursor->length) {
        fs_cursor_pass_equal(cursor, 1);
    } else if (cursor->later) {
        fs_cursor_next_entry(cursor);
    } else {
        fs_cursor_next_series(cursor);
    }
}

#endif
