/* The constructors that take lists of blocks. */
#include <stdlib.h>

#include "base/map.h"
#include "layout/construct.h"
#include "layout/plain.h"
#include "layout/reduce.h"

/* From this depth on, a struct takes in the parts of its main block and gets no deeper. */
enum { OPENING_DEPTH = 4 };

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
    int64_t opened; /* the block whose parts become pieces, or -1 */
    fs_piece_t *pieces;
    int64_t piece_count;
    int64_t size; /* of all pieces, and their extreme offsets */
    int64_t lowest;
    int64_t highest;
} assembly_t;

static farside_status_t check_blocks(const blocks_t *blocks, farside_type_t **type)
{
    if (!type)
        return fs_null_argument("the pointer to the new type");
    if (blocks->one_inner && !blocks->inners[0])
        return fs_null_argument("the inner type");
    if (blocks->count < 0)
        return fs_negative_argument("the count", blocks->count);
    if (blocks->one_length && blocks->lengths[0] < 0)
        return fs_negative_argument("the block length", blocks->lengths[0]);
    if (blocks->count > 0 && (!blocks->offsets || !blocks->lengths || !blocks->inners))
        return fs_null_argument("the array of offsets, lengths or types");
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
    fs_piece_t piece = fs_draft_import(&assembly->draft, inner);
    if (piece.node &&
        fs_map_put(&assembly->roots, (uintptr_t)inner, (void *)(intptr_t)piece.node) != FARSIDE_OK)
        fs_draft_fail(&assembly->draft, FARSIDE_ERR_NO_MEMORY);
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
    shape->bounds = fs_bounds_repeat(draft, fs_bounds_of(inner), length, inner->extent);
    draft->shared_nodes = draft->node_count;
    return shape;
}

/* Adds `count` blocks of one shape. Only the outermost two can overflow or move the bounds. */
FS_INLINE void add_blocks(assembly_t *assembly, const shape_t *shape, const int64_t *offsets,
                          int64_t count)
{
    fs_draft_t *draft = &assembly->draft;
    fs_piece_t piece = shape->piece, *pieces = assembly->pieces + assembly->piece_count;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    for (int64_t i = 0; i < count; i++) {
        lowest = fs_min(lowest, offsets[i]);
        highest = fs_max(highest, offsets[i]);
        pieces[i] = (fs_piece_t){(int64_t)((uint64_t)piece.offset + (uint64_t)offsets[i]),
                                 piece.size, piece.node};
    }
    if (shape->bounds.set) {
        fs_bounds_t *all = &assembly->bounds;
        all->lower = fs_min(all->lower, fs_draft_add(draft, shape->bounds.lower, lowest));
        all->upper = fs_max(all->upper, fs_draft_add(draft, shape->bounds.upper, highest));
        all->set = true;
    }
    if (piece.size == 0)
        return;
    assembly->size =
        fs_draft_add(draft, assembly->size, fs_draft_multiply(draft, piece.size, count));
    assembly->lowest = fs_min(assembly->lowest, fs_draft_add(draft, piece.offset, lowest));
    assembly->highest = fs_max(assembly->highest, fs_draft_add(draft, piece.offset, highest));
    if (shape->inner->element != assembly->element)
        assembly->element = assembly->piece_count ? FARSIDE_ELEMENT_MIXED : shape->inner->element;
    assembly->piece_count += count;
}

/*
 * The block that has most of the data, if it is one copy of a deep mix. With that one opened, each
 * further level at least doubles the size, so a struct can be grown field by field without end.
 */
static int64_t block_to_open(const blocks_t *blocks)
{
    int64_t found = -1, found_size = 0;
    double total = 0;
    for (int64_t i = 0; i < blocks->count && !blocks->one_inner; i++) {
        const farside_type_t *inner = blocks->inners[i];
        total += (double)inner->size * (double)blocks->lengths[i];
        if (inner->depth >= OPENING_DEPTH && blocks->lengths[i] == 1 && inner->size > found_size &&
            fs_type_root(inner)->kind == FS_NODE_MIX) {
            found = i;
            found_size = inner->size;
        }
    }
    return 2 * (double)found_size > total ? found : -1;
}

static void add_opened_block(assembly_t *assembly, const farside_type_t *inner, int64_t offset)
{
    fs_piece_t *parts = assembly->pieces + assembly->piece_count;
    fs_draft_import_parts(&assembly->draft, inner, parts);
    shape_t shape = {inner, 1, .bounds = fs_bounds_of(inner)};
    for (int64_t i = 0; i < fs_type_root(inner)->count; i++) {
        shape.piece = parts[i];
        add_blocks(assembly, &shape, &offset, 1);
    }
}

static fs_piece_t assemble(assembly_t *assembly, const blocks_t *blocks)
{
    int64_t alike = blocks->one_length ? blocks->count : 1;
    for (int64_t i = 0; i < blocks->count; i += alike) {
        const farside_type_t *inner = blocks->inners[blocks->one_inner ? 0 : i];
        int64_t length = blocks->lengths[i];
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): check_blocks saw every type. */
        if (length == 0 || (inner->size == 0 && !inner->bounded))
            continue;
        if (blocks->lengths_in_bytes)
            length /= fs_element_bytes[inner->element];
        if (i == assembly->opened)
            add_opened_block(assembly, inner, blocks->offsets[i]);
        else
            add_blocks(assembly, shape_of(assembly, inner, length), blocks->offsets + i, alike);
    }
    if (!assembly->bounds.set)
        assembly->bounds = (fs_bounds_t){0};
    if (assembly->piece_count == 0)
        return (fs_piece_t){0};
    fs_draft_subtract(&assembly->draft, assembly->highest, assembly->lowest);
    return fs_draft_join(&assembly->draft, assembly->pieces, assembly->piece_count);
}

static bool make_plain(const blocks_t *blocks, farside_type_t **type)
{
    if (!blocks->one_inner || blocks->lengths_in_bytes || blocks->count == 0)
        return false;
    for (int64_t i = 1; i < blocks->count && !blocks->one_length; i++)
        if (blocks->lengths[i] != blocks->lengths[0])
            return false;
    return fs_make_plain_list(blocks->count, blocks->lengths[0], blocks->offsets, blocks->inners[0],
                              type);
}

static farside_status_t make_blocks(const blocks_t *blocks, farside_type_t **type)
{
    farside_status_t status = check_blocks(blocks, type);
    if (status != FARSIDE_OK || make_plain(blocks, type))
        return status;
    fs_piece_t few[64];
    assembly_t assembly = {
        .bounds = {INT64_MAX, INT64_MIN, false},
        .element =
            blocks->one_inner || blocks->count ? blocks->inners[0]->element : FARSIDE_ELEMENT_BYTE,
        .opened = block_to_open(blocks),
        .pieces = few,
        .lowest = INT64_MAX,
        .highest = INT64_MIN,
    };
    int64_t room = blocks->count;
    if (assembly.opened >= 0)
        room += fs_type_root(blocks->inners[assembly.opened])->count;
    if (room > (int64_t)FS_COUNT_OF(few)) {
        size_t bytes;
        if (__builtin_mul_overflow(room, sizeof *few, &bytes) || !(assembly.pieces = malloc(bytes)))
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
