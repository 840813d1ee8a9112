/* The constructors of types that a few numbers describe. */
#include "layout/construct.h"
#include "layout/plain.h"

FS_INLINE farside_status_t check_handles(const farside_type_t *inner, farside_type_t **type)
{
    if (!type)
        return fs_null_argument("the pointer to the new type");
    return inner ? FARSIDE_OK : fs_null_argument("the inner type");
}

static farside_status_t make_vector(int64_t count, int64_t length, int64_t stride,
                                    const farside_type_t *inner, farside_type_t **type)
{
    farside_status_t status = check_handles(inner, type);
    if (status != FARSIDE_OK)
        return status;
    if (count < 0 || length < 0)
        return count < 0 ? fs_negative_argument("the count", count)
                         : fs_negative_argument("the block length", length);
    if (count == 0)
        length = 0;
    fs_draft_t draft;
    fs_draft_init(&draft);
    fs_piece_t piece = fs_draft_import(&draft, inner);
    piece = fs_draft_repeat(&draft, piece, length, inner->extent);
    piece = fs_draft_repeat(&draft, piece, count, stride);
    fs_bounds_t bounds = fs_bounds_repeat(&draft, fs_bounds_of(inner), length, inner->extent);
    bounds = fs_bounds_repeat(&draft, bounds, count, stride);
    return fs_draft_finish(&draft, &piece, &bounds, inner->element, type);
}

farside_status_t farside_type_contiguous(int64_t count, const farside_type_t *inner,
                                         farside_type_t **type)
{
    return fs_return(__func__, make_vector(count, 1, inner ? inner->extent : 0, inner, type));
}

farside_status_t farside_type_vector(int64_t count, int64_t block_length, int64_t stride_bytes,
                                     const farside_type_t *inner, farside_type_t **type)
{
    if (inner && type && fs_make_plain_vector(count, block_length, stride_bytes, inner, type))
        return FARSIDE_OK;
    return fs_return(__func__, make_vector(count, block_length, stride_bytes, inner, type));
}

static farside_status_t check_box(int dimensions, const int64_t *sizes, const int64_t *subsizes,
                                  const int64_t *starts, farside_order_t order)
{
    if (dimensions < 1)
        return FS_FAIL(FARSIDE_ERR_ARG, "an array cannot have %d dimensions", dimensions);
    if (!sizes || !subsizes || !starts)
        return fs_null_argument("the array of sizes, subsizes or starts");
    if (order != FARSIDE_ORDER_C && order != FARSIDE_ORDER_FORTRAN)
        return FS_FAIL(FARSIDE_ERR_ARG, "the order %d is neither C nor Fortran", (int)order);
    for (int d = 0; d < dimensions; d++)
        if ((sizes[d] | subsizes[d] | starts[d]) < 0 || starts[d] > sizes[d] - subsizes[d])
            return FS_FAIL(FARSIDE_ERR_ARG,
                           "in dimension %d, %" PRId64 " elements from %" PRId64
                           " on do not lie within %" PRId64,
                           d, subsizes[d], starts[d], sizes[d]);
    return FARSIDE_OK;
}

farside_status_t farside_type_subarray(int dimensions, const int64_t *sizes,
                                       const int64_t *subsizes, const int64_t *starts,
                                       farside_order_t order, const farside_type_t *inner,
                                       farside_type_t **type)
{
    farside_status_t status = check_handles(inner, type);
    if (status == FARSIDE_OK)
        status = check_box(dimensions, sizes, subsizes, starts, order);
    if (status != FARSIDE_OK)
        return fs_return(__func__, status);
    fs_draft_t draft;
    fs_draft_init(&draft);
    fs_piece_t piece = fs_draft_import(&draft, inner);
    int64_t stride = inner->extent;
    for (int i = 0; i < dimensions; i++) {
        int d = order == FARSIDE_ORDER_C ? dimensions - 1 - i : i;
        piece = fs_draft_repeat(&draft, piece, subsizes[d], stride);
        piece.offset =
            fs_draft_add(&draft, piece.offset, fs_draft_multiply(&draft, starts[d], stride));
        stride = fs_draft_multiply(&draft, stride, sizes[d]);
    }
    fs_bounds_t bounds = {0, stride, true};
    return fs_return(__func__, fs_draft_finish(&draft, &piece, &bounds, inner->element, type));
}

farside_status_t farside_type_resized(const farside_type_t *inner, int64_t lower_bound,
                                      int64_t extent, farside_type_t **type)
{
    farside_status_t status = check_handles(inner, type);
    if (status != FARSIDE_OK)
        return fs_return(__func__, status);
    fs_draft_t draft;
    fs_draft_init(&draft);
    fs_piece_t piece = fs_draft_import(&draft, inner);
    fs_bounds_t bounds = {lower_bound, fs_draft_add(&draft, lower_bound, extent), true};
    return fs_return(__func__, fs_draft_finish(&draft, &piece, &bounds, inner->element, type));
}
