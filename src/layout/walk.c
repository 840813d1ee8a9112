/* Two streams in step: their runs are matched up, as many at a time as a kernel can take. */
#include <string.h>

#include "base/bytes.h"
#include "layout/cursor.h"
#include "layout/kernel.h"

/* The bytes ahead of a cursor that can be seen as runs of `length`, which fits in its run. */
FS_INLINE int64_t reach(const fs_cursor_t *cursor, int64_t length)
{
    return cursor->length == length ? length + cursor->later : cursor->left;
}

FS_INLINE fs_lane_t lane_of(const fs_cursor_t *cursor, int64_t length)
{
    if (cursor->length != length)
        return (fs_lane_t){cursor->at, length, NULL};
    return (fs_lane_t){cursor->base, cursor->offset ? 0 : cursor->stride, cursor->offset};
}

FS_INLINE void pass_runs(fs_cursor_t *cursor, int64_t length, int64_t count)
{
    if (cursor->length == length)
        fs_cursor_pass_equal(cursor, count);
    else
        fs_cursor_pass(cursor, length * count);
}

FS_INLINE void move_run(char *to, const char *from, int64_t length)
{
    if (length < 8 || length > 16) {
        memmove(to, from, length);
        return;
    }
    uint64_t head, tail;
    memcpy(&head, from, sizeof head);
    memcpy(&tail, from + length - sizeof tail, sizeof tail);
    memcpy(to, &head, sizeof head);
    memcpy(to + length - sizeof tail, &tail, sizeof tail);
}

FS_INLINE void apply_to_run(fs_kernel_t kernel, bool copying, char *to, char *from, int64_t length)
{
    if (copying)
        move_run(to, from, length);
    else
        kernel(&(fs_lane_t){.base = to}, &(fs_lane_t){.base = from}, length, 1);
}

/*
 * A tile is a short series that a stride repeats, as in an array of structs. Tiles are done column
 * by column, so that each call of the kernel has many runs, and few enough for the cache.
 */
enum { WIDEST_TILE = 16, FEWEST_TILES = 4, MOST_TILES = 128 };

/* The stride, if the cursor is at the start of a tile. */
FS_INLINE fs_level_t *tiling(fs_cursor_t *cursor)
{
    if (cursor->depth == 0)
        return NULL;
    fs_level_t *level = &cursor->levels[cursor->depth - 1];
    const fs_node_t *node = level->node;
    bool tiled = cursor->left + cursor->later == node->unit && node->kind == FS_NODE_STRIDE &&
                 (node - node->child)->count <= WIDEST_TILE;
    return tiled ? level : NULL;
}

/* One side of a tiled step: its own tiles, or a long run that is cut to match the other side's. */
typedef struct tiles {
    fs_level_t *level;
    int64_t count;
    int64_t stride;
} tiles_t;

static tiles_t tiles_of(fs_cursor_t *cursor, int64_t size)
{
    fs_level_t *level = tiling(cursor);
    if (level && level->node->unit == size)
        return (tiles_t){level, level->node->count - level->index, level->node->stride};
    return (tiles_t){NULL, cursor->left / size, size};
}

/* Returns the bytes that it did; none, if the sides do not match. */
static FS_NOINLINE int64_t zip_tiles(fs_kernel_t kernel, fs_cursor_t *to, fs_cursor_t *from,
                                     int64_t size, int64_t bytes)
{
    tiles_t ours = tiles_of(to, size), theirs = tiles_of(from, size);
    int64_t count = fs_min(fs_min(ours.count, theirs.count), fs_min(bytes / size, MOST_TILES));
    if (count < FEWEST_TILES)
        return 0;
    /* Leaving the first tile then leads to the one after the last. */
    if (ours.level)
        ours.level->index += count - 1;
    if (theirs.level)
        theirs.level->index += count - 1;
    for (int64_t done = 0, length; done < size; done += length) {
        length = fs_min(to->left, from->left);
        kernel(&(fs_lane_t){to->at, ours.stride, NULL}, &(fs_lane_t){from->at, theirs.stride, NULL},
               length, count);
        fs_cursor_pass(to, length);
        fs_cursor_pass(from, length);
    }
    if (!ours.level || !theirs.level)
        fs_cursor_pass(ours.level ? from : to, (count - 1) * size);
    return count * size;
}

FS_INLINE int64_t try_tiles(fs_kernel_t kernel, fs_cursor_t *to, fs_cursor_t *from, int64_t bytes)
{
    const fs_level_t *level = tiling(to);
    if (!level && !(level = tiling(from)))
        return 0;
    int64_t size = level->node->unit;
    return size <= bytes / FEWEST_TILES ? zip_tiles(kernel, to, from, size, bytes) : 0;
}

/* Runs of unequal lengths to or from one long run, short of the end of either. */
FS_INLINE int64_t zip_entries(fs_kernel_t kernel, bool copying, fs_cursor_t *table,
                              fs_cursor_t *run, bool to_table, int64_t bytes)
{
    const fs_entry_t *entry = table->entry;
    int64_t start = entry->end - table->left, done = 0;
    int64_t limit = fs_min(fs_min(table->left + table->later, run->left), bytes);
    char *base = table->base, *plain = run->at, *at = table->at;
    for (int64_t end; (end = entry->end - start) < limit; done = end) {
        char *other = fs_offset(plain, done);
        apply_to_run(kernel, copying, to_table ? at : other, to_table ? other : at, end - done);
        at = fs_offset(base, (++entry)->offset);
    }
    table->later -= entry->end - table->entry->end;
    table->left = entry->end - start - done;
    table->entry = entry;
    table->at = at;
    fs_cursor_pass(run, done);
    return done;
}

FS_INLINE bool has_entries(const fs_cursor_t *cursor)
{
    return cursor->length == 0 && cursor->later > 0;
}

/* The same between two tables, for as long as their lengths agree. */
FS_INLINE int64_t zip_tables(fs_kernel_t kernel, bool copying, fs_cursor_t *to, fs_cursor_t *from,
                             int64_t bytes)
{
    int64_t done = 0, limit = fs_min(to->left + fs_min(to->later, from->later), bytes);
    while (to->left == from->left && done + to->left < limit) {
        apply_to_run(kernel, copying, to->at, from->at, to->left);
        done += to->left;
        fs_cursor_next_entry(to);
        fs_cursor_next_entry(from);
    }
    return done;
}

FS_INLINE void zip(fs_kernel_t kernel, bool copying, fs_view_t to_view, int64_t to_position,
                   fs_view_t from_view, int64_t from_position, int64_t bytes)
{
    fs_cursor_t to, from;
    fs_cursor_start(&to, to_view, to_position);
    fs_cursor_start(&from, from_view, from_position);
    for (;;) {
        int64_t tiled = try_tiles(kernel, &to, &from, bytes);
        if (tiled) {
            if ((bytes -= tiled) == 0)
                return;
            continue;
        }
        if (has_entries(&to) && to.left < from.left)
            bytes -= zip_entries(kernel, copying, &to, &from, true, bytes);
        else if (has_entries(&from) && from.left < to.left)
            bytes -= zip_entries(kernel, copying, &from, &to, false, bytes);
        else if (has_entries(&to) && has_entries(&from))
            bytes -= zip_tables(kernel, copying, &to, &from, bytes);

        int64_t length = fs_min(fs_min(to.left, from.left), bytes);
        int64_t ahead = fs_min(fs_min(reach(&to, length), reach(&from, length)), bytes);
        if (ahead - length < length) {
            apply_to_run(kernel, copying, to.at, from.at, length);
            if ((bytes -= length) == 0)
                return;
            fs_cursor_pass(&to, length);
            fs_cursor_pass(&from, length);
        } else {
            int64_t count = (uint64_t)ahead / (uint64_t)length;
            fs_lane_t to_lane = lane_of(&to, length), from_lane = lane_of(&from, length);
            kernel(&to_lane, &from_lane, length, count);
            if ((bytes -= length * count) == 0)
                return;
            pass_runs(&to, length, count);
            pass_runs(&from, length, count);
        }
    }
}

void fs_kernels_copy(const fs_kernels_t *kernels, fs_view_t to, int64_t to_position, fs_view_t from,
                     int64_t from_position, int64_t bytes)
{
    if (bytes > 0)
        zip(kernels->copy, true, to, to_position, from, from_position, bytes);
}

void fs_copy_long(void *to, const void *from, size_t bytes)
{
    fs_kernels_best()->copy(&(fs_lane_t){.base = to}, &(fs_lane_t){.base = (char *)from},
                            (int64_t)bytes, 1);
}

void fs_copy_received(void *to, const void *from, size_t bytes)
{
    fs_kernels_best()->copy_received(to, from, (int64_t)bytes);
}

void fs_view_copy(fs_view_t to, int64_t to_position, fs_view_t from, int64_t from_position,
                  int64_t bytes)
{
    if (!fs_view_is_dense(to) || !fs_view_is_dense(from))
        fs_kernels_copy(fs_kernels_best(), to, to_position, from, from_position, bytes);
    else if (bytes > 0)
        fs_copy_bytes(fs_view_address(to, to_position), fs_view_address(from, from_position),
                      bytes);
}

static bool has_whole_elements(fs_view_t view, farside_element_t element)
{
    return fs_view_is_dense(view) || (view.type->whole_elements && view.type->element == element);
}

/* Elements that lie in several runs are put together first. */
static FS_NOINLINE void reduce_split(const fs_kernels_t *kernels, fs_kernel_t kernel,
                                     fs_view_t target, int64_t target_position, fs_view_t origin,
                                     int64_t origin_position, int64_t bytes, int64_t element_bytes)
{
    char ours[2048], theirs[sizeof ours];
    fs_view_t our_view = {ours, NULL}, their_view = {theirs, NULL};
    int64_t most = sizeof ours - sizeof ours % element_bytes;
    for (int64_t done = 0, length; done < bytes; done += length) {
        length = fs_min(most, bytes - done);
        fs_kernels_copy(kernels, our_view, 0, target, target_position + done, length);
        fs_kernels_copy(kernels, their_view, 0, origin, origin_position + done, length);
        apply_to_run(kernel, false, ours, theirs, length);
        fs_kernels_copy(kernels, target, target_position + done, our_view, 0, length);
    }
}

FS_INLINE fs_kernel_t reduction(const fs_kernels_t *kernels, farside_op_t op,
                                farside_element_t element)
{
    if (op == FARSIDE_OP_REPLACE && fs_element_is_word(element) && fs_element_bytes[element] > 1)
        return kernels->replace[fs_element_bytes[element] / 4];
    fs_kernel_t kernel = kernels->reduce[element][op];
    return kernel ? kernel : fs_kernels_portable.reduce[element][op];
}

void fs_kernels_reduce(const fs_kernels_t *kernels, fs_view_t target, int64_t target_position,
                       fs_view_t origin, int64_t origin_position, int64_t bytes, farside_op_t op,
                       farside_element_t element)
{
    fs_kernel_t kernel = reduction(kernels, op, element);
    if (!kernel && op == FARSIDE_OP_REPLACE)
        fs_kernels_copy(kernels, target, target_position, origin, origin_position, bytes);
    if (!kernel || bytes <= 0)
        return;
    if (has_whole_elements(target, element) && has_whole_elements(origin, element))
        zip(kernel, false, target, target_position, origin, origin_position, bytes);
    else
        reduce_split(kernels, kernel, target, target_position, origin, origin_position, bytes,
                     fs_element_bytes[element]);
}

void fs_view_reduce(fs_view_t target, int64_t target_position, fs_view_t origin,
                    int64_t origin_position, int64_t bytes, farside_op_t op,
                    farside_element_t element)
{
    const fs_kernels_t *kernels = fs_kernels_best();
    fs_kernel_t kernel = reduction(kernels, op, element);
    if (kernel && bytes > 0 && fs_view_is_dense(target) && fs_view_is_dense(origin))
        apply_to_run(kernel, false, fs_view_address(target, target_position),
                     fs_view_address(origin, origin_position), bytes);
    else
        fs_kernels_reduce(kernels, target, target_position, origin, origin_position, bytes, op,
                          element);
}
