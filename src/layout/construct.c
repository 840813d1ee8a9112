/* The public constructors. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/map.h"
#include "layout/draft.h"
#include "layout/reduce.h"

static FS_COLD farside_status_t null_argument(const char *what)
{
    return FS_FAIL(FARSIDE_ERR_ARG, "%s is null", what);
}

static FS_COLD farside_status_t negative(const char *what, int64_t value)
{
    return FS_FAIL(FARSIDE_ERR_ARG, "%s is negative (%" PRId64 ")", what, value);
}

FS_INLINE farside_status_t check_handles(const farside_type_t *inner, farside_type_t **type)
{
    if (!type)
        return null_argument("the pointer to the new type");
    return inner ? FARSIDE_OK : null_argument("the inner type");
}

static fs_bounds_t bounds_of(const farside_type_t *type)
{
    return (fs_bounds_t){type->lower_bound, type->lower_bound + type->extent, type->bounded};
}

FS_INLINE fs_bounds_t repeat_bounds(fs_draft_t *draft, fs_bounds_t bounds, int64_t count,
                                    int64_t stride)
{
    if (count == 0 || !bounds.set)
        return (fs_bounds_t){0};
    int64_t last = fs_draft_multiply(draft, count - 1, stride);
    return (fs_bounds_t){fs_draft_add(draft, bounds.lower, fs_min(last, 0)),
                         fs_draft_add(draft, bounds.upper, fs_max(last, 0)), true};
}

static farside_status_t make_vector(int64_t count, int64_t length, int64_t stride,
                                    const farside_type_t *inner, farside_type_t **type)
{
    farside_status_t status = check_handles(inner, type);
    if (status != FARSIDE_OK)
        return status;
    if (count < 0 || length < 0)
        return count < 0 ? negative("the count", count) : negative("the block length", length);
    if (count == 0)
        length = 0;
    fs_draft_t draft;
    fs_draft_init(&draft);
    fs_piece_t piece = fs_draft_import(&draft, inner);
    piece = fs_draft_repeat(&draft, piece, length, inner->extent);
    piece = fs_draft_repeat(&draft, piece, count, stride);
    fs_bounds_t bounds = repeat_bounds(&draft, bounds_of(inner), length, inner->extent);
    bounds = repeat_bounds(&draft, bounds, count, stride);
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
    return fs_return(__func__, make_vector(count, block_length, stride_bytes, inner, type));
}

static farside_status_t check_box(int dimensions, const int64_t *sizes, const int64_t *subsizes,
                                  const int64_t *starts, farside_order_t order)
{
    if (dimensions < 1)
        return FS_FAIL(FARSIDE_ERR_ARG, "an array cannot have %d dimensions", dimensions);
    if (!sizes || !subsizes || !starts)
        return null_argument("the array of sizes, subsizes or starts");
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

/* The arguments of the constructors that take lists. */
typedef struct blocks {
    int64_t count;
    const int64_t *offsets;
    const int64_t *lengths;
    const farside_type_t *const *inners;
    bool one_length;
    bool one_inner;
    bool lengths_in_bytes;
} blocks_t;

/* A block at offset zero. Equal blocks share their nodes, which also lets patterns be seen. */
typedef struct shape {
    const farside_type_t *inner;
    int64_t length;
    fs_piece_t piece;
    fs_bounds_t bounds;
} shape_t;

typedef struct assembly {
    fs_draft_t draft;
    fs_map_t roots; /* of the inner types that were imported, by their address */
    shape_t shapes[16];
    fs_bounds_t bounds;
    farside_element_t element;
    fs_piece_t *pieces;
    int64_t piece_count;
} assembly_t;

static farside_status_t check_blocks(const blocks_t *blocks, farside_type_t **type)
{
    if (!type)
        return null_argument("the pointer to the new type");
    if (blocks->one_inner && !blocks->inners[0])
        return null_argument("the inner type");
    if (blocks->count < 0)
        return negative("the count", blocks->count);
    if (blocks->one_length && blocks->lengths[0] < 0)
        return negative("the block length", blocks->lengths[0]);
    if (blocks->count > 0 && (!blocks->offsets || !blocks->lengths || !blocks->inners))
        return null_argument("the array of offsets, lengths or types");
    for (int64_t i = 0; i < blocks->count && !blocks->one_length; i++) {
        int64_t length = blocks->lengths[i];
        if (length < 0 || (blocks->lengths_in_bytes && length % blocks->inners[0]->size != 0))
            return FS_FAIL(FARSIDE_ERR_ARG, "the length of block %" PRId64 " (%" PRId64 ") is %s",
                           i, length, length < 0 ? "negative" : "not a whole number of elements");
        if (!blocks->one_inner && !blocks->inners[i])
            return FS_FAIL(FARSIDE_ERR_ARG, "the type of block %" PRId64 " is null", i);
    }
    return FARSIDE_OK;
}

static fs_piece_t import_once(assembly_t *assembly, const farside_type_t *inner)
{
    if (inner->one_run)
        return fs_draft_import(&assembly->draft, inner);
    int64_t root = (intptr_t)fs_map_find(&assembly->roots, (uintptr_t)inner);
    if (root)
        return (fs_piece_t){inner->body->first, inner->size, root};
    if (fs_map_reserve(&assembly->roots) != FARSIDE_OK)
        fs_draft_fail(&assembly->draft, FARSIDE_ERR_NO_MEMORY);
    fs_piece_t piece = fs_draft_import(&assembly->draft, inner);
    if (piece.node)
        fs_map_add(&assembly->roots, (uintptr_t)inner, (void *)(intptr_t)piece.node);
    assembly->draft.shared_nodes = assembly->draft.node_count;
    return piece;
}

static const shape_t *shape_of(assembly_t *assembly, const farside_type_t *inner, int64_t length)
{
    size_t slot = ((uintptr_t)inner / sizeof *inner + length) % FS_COUNT_OF(assembly->shapes);
    shape_t *shape = &assembly->shapes[slot];
    if (shape->inner == inner && shape->length == length)
        return shape;
    fs_draft_t *draft = &assembly->draft;
    shape->inner = inner;
    shape->length = length;
    shape->piece = fs_draft_repeat(draft, import_once(assembly, inner), length, inner->extent);
    shape->bounds = repeat_bounds(draft, bounds_of(inner), length, inner->extent);
    draft->shared_nodes = draft->node_count;
    return shape;
}

FS_INLINE void add_block(assembly_t *assembly, const shape_t *shape, int64_t offset)
{
    fs_draft_t *draft = &assembly->draft;
    if (shape->bounds.set) {
        fs_bounds_t *all = &assembly->bounds;
        all->lower = fs_min(all->lower, fs_draft_add(draft, shape->bounds.lower, offset));
        all->upper = fs_max(all->upper, fs_draft_add(draft, shape->bounds.upper, offset));
        all->set = true;
    }
    if (shape->piece.size == 0)
        return;
    if (shape->inner->element != assembly->element)
        assembly->element = assembly->piece_count ? FARSIDE_ELEMENT_MIXED : shape->inner->element;
    fs_piece_t *piece = &assembly->pieces[assembly->piece_count++];
    *piece = shape->piece;
    piece->offset = fs_draft_add(draft, piece->offset, offset);
}

static fs_piece_t assemble(assembly_t *assembly, const blocks_t *blocks)
{
    const shape_t *shape = NULL;
    for (int64_t i = 0; i < blocks->count; i++) {
        const farside_type_t *inner = blocks->inners[blocks->one_inner ? 0 : i];
        int64_t length = blocks->lengths[blocks->one_length ? 0 : i];
        if (length == 0)
            continue;
        if (!shape || !blocks->one_length)
            shape =
                shape_of(assembly, inner, blocks->lengths_in_bytes ? length / inner->size : length);
        add_block(assembly, shape, blocks->offsets[i]);
    }
    if (!assembly->bounds.set)
        assembly->bounds = (fs_bounds_t){0};
    return fs_draft_join(&assembly->draft, assembly->pieces, assembly->piece_count);
}

static farside_status_t make_blocks(const blocks_t *blocks, farside_type_t **type)
{
    farside_status_t status = check_blocks(blocks, type);
    if (status != FARSIDE_OK)
        return status;
    fs_piece_t few[64];
    assembly_t assembly = {
        .bounds = {INT64_MAX, INT64_MIN, false},
        .element =
            blocks->one_inner || blocks->count ? blocks->inners[0]->element : FARSIDE_ELEMENT_BYTE,
        .pieces = few,
    };
    if (blocks->count > (int64_t)FS_COUNT_OF(few)) {
        size_t bytes;
        if (__builtin_mul_overflow(blocks->count, sizeof *few, &bytes) ||
            !(assembly.pieces = malloc(bytes)))
            return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for %" PRId64 " blocks",
                           blocks->count);
    }
    fs_draft_init(&assembly.draft);
    fs_piece_t root = assemble(&assembly, blocks);
    if (assembly.pieces != few)
        free(assembly.pieces);
    fs_map_destroy(&assembly.roots);
    return fs_draft_finish(&assembly.draft, &root, &assembly.bounds, assembly.element, type);
}

farside_status_t farside_type_indexed(int64_t count, const int64_t *block_lengths,
                                      const int64_t *offsets_bytes, const farside_type_t *inner,
                                      farside_type_t **type)
{
    blocks_t blocks = {count, offsets_bytes, block_lengths, &inner, .one_inner = true};
    return fs_return(__func__, make_blocks(&blocks, type));
}

farside_status_t farside_type_indexed_block(int64_t count, int64_t block_length,
                                            const int64_t *offsets_bytes,
                                            const farside_type_t *inner, farside_type_t **type)
{
    blocks_t blocks = {count,  offsets_bytes,      &block_length,
                       &inner, .one_length = true, .one_inner = true};
    return fs_return(__func__, make_blocks(&blocks, type));
}

farside_status_t farside_type_struct(int64_t count, const int64_t *block_lengths,
                                     const int64_t *offsets_bytes,
                                     const farside_type_t *const *inners, farside_type_t **type)
{
    blocks_t blocks = {count, offsets_bytes, block_lengths, .inners = inners};
    return fs_return(__func__, make_blocks(&blocks, type));
}

farside_status_t farside_type_runs(int64_t count, const int64_t *offsets_bytes,
                                   const int64_t *lengths_bytes, farside_element_t element,
                                   farside_type_t **type)
{
    const farside_type_t *inner = farside_type_of(element);
    if (!inner || !inner->dense)
        return fs_return(__func__, FS_FAIL(FARSIDE_ERR_TYPE,
                                           "runs need one kind of element without padding, not %s",
                                           fs_element_name(element)));
    blocks_t blocks = {count,  offsets_bytes,     lengths_bytes,
                       &inner, .one_inner = true, .lengths_in_bytes = true};
    return fs_return(__func__, make_blocks(&blocks, type));
}
