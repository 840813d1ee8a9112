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

FS_INLINE void apply_to_run(fs_kernel_t kernel, bool copying, char *to, char *from, int64_t length)
{
    if (copying)
        fs_copy_bytes(to, from, length);
    else
        kernel(&(fs_lane_t){.base = to}, &(fs_lane_t){.base = from}, length, 1);
}

FS_INLINE void zip(fs_kernel_t kernel, bool copying, fs_view_t to_view, int64_t to_position,
                   fs_view_t from_view, int64_t from_position, int64_t bytes)
{
    fs_cursor_t to, from;
    fs_cursor_start(&to, to_view, to_position);
    fs_cursor_start(&from, from_view, from_position);
    for (;;) {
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
    fs_kernel_t kernel = kernels->reduce[element][op];
    return kernel ? kernel : fs_kernels_portable.reduce[element][op];
}

void fs_kernels_reduce(const fs_kernels_t *kernels, fs_view_t target, int64_t target_position,
                       fs_view_t origin, int64_t origin_position, int64_t bytes, farside_op_t op,
                       farside_element_t element)
{
    if (op == FARSIDE_OP_REPLACE) {
        fs_kernels_copy(kernels, target, target_position, origin, origin_position, bytes);
        return;
    }
    fs_kernel_t kernel = reduction(kernels, op, element);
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
