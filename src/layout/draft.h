/*
 * A type under construction. The first failure sticks, and later steps then yield empty pieces, so
 * a constructor checks once, when it finishes. A small draft allocates nothing but the type.
 */
#ifndef FS_LAYOUT_DRAFT_H
#define FS_LAYOUT_DRAFT_H

#include "layout/body.h"

/* Some data, whose first byte in type-map order is at `offset`. */
typedef struct fs_piece {
    int64_t offset;
    int64_t size;
    int64_t node; /* counted from one; zero for a run */
} fs_piece_t;

typedef struct fs_draft {
    farside_status_t status;
    fs_node_t *nodes;
    int64_t node_count;
    int64_t node_capacity;
    int64_t shared_nodes; /* so many may have several parents, and must not change */
    char *tables;
    size_t table_bytes;
    size_t table_capacity;
    fs_node_t few_nodes[8];
} fs_draft_t;

/* MPI's lower and upper bound, which need not be where the data is. */
typedef struct fs_bounds {
    int64_t lower;
    int64_t upper;
    bool set;
} fs_bounds_t;

static inline void fs_draft_init(fs_draft_t *draft)
{
    draft->status = FARSIDE_OK;
    draft->nodes = draft->few_nodes;
    draft->node_count = draft->shared_nodes = 0;
    draft->node_capacity = FS_COUNT_OF(draft->few_nodes);
    draft->tables = NULL;
    draft->table_bytes = draft->table_capacity = 0;
}

/* `status` is FARSIDE_ERR_OVERFLOW or FARSIDE_ERR_NO_MEMORY. */
FS_COLD void fs_draft_fail(fs_draft_t *draft, farside_status_t status);

static inline int64_t fs_draft_add(fs_draft_t *draft, int64_t a, int64_t b)
{
    int64_t sum;
    if (FS_UNLIKELY(__builtin_add_overflow(a, b, &sum)))
        fs_draft_fail(draft, FARSIDE_ERR_OVERFLOW);
    return sum;
}

static inline int64_t fs_draft_subtract(fs_draft_t *draft, int64_t a, int64_t b)
{
    int64_t difference;
    if (FS_UNLIKELY(__builtin_sub_overflow(a, b, &difference)))
        fs_draft_fail(draft, FARSIDE_ERR_OVERFLOW);
    return difference;
}

static inline int64_t fs_draft_multiply(fs_draft_t *draft, int64_t a, int64_t b)
{
    int64_t product;
    if (FS_UNLIKELY(__builtin_mul_overflow(a, b, &product)))
        fs_draft_fail(draft, FARSIDE_ERR_OVERFLOW);
    return product;
}

/* Appends a node, the draft's last, and returns its zeroed table; null after a failure. */
void *fs_draft_table_node(fs_draft_t *draft, fs_node_kind_t kind, int64_t count, int64_t unit,
                          int64_t child);

/* The parts of the next two that need nodes. */
int64_t fs_draft_import_nodes(fs_draft_t *draft, const farside_type_t *type);
int64_t fs_draft_stride_node(fs_draft_t *draft, int64_t child, int64_t unit, int64_t count,
                             int64_t stride);

/* One copy of `type`. */
static inline fs_piece_t fs_draft_import(fs_draft_t *draft, const farside_type_t *type)
{
    return (fs_piece_t){type->body->first, type->size,
                        type->one_run ? 0 : fs_draft_import_nodes(draft, type)};
}

/* The same for a type whose root is a mix, as that root's parts in place of the root itself. */
void fs_draft_import_parts(fs_draft_t *draft, const farside_type_t *type, fs_piece_t *parts);

/* `count` copies of `piece`, `stride` apart. */
static inline fs_piece_t fs_draft_repeat(fs_draft_t *draft, fs_piece_t piece, int64_t count,
                                         int64_t stride)
{
    int64_t size = fs_draft_multiply(draft, piece.size, count);
    if (size == 0)
        return (fs_piece_t){0};
    if (count > 1 && (piece.node || stride != piece.size))
        piece.node = fs_draft_stride_node(draft, piece.node, piece.size, count, stride);
    piece.size = size;
    return piece;
}

/*
 * One or more pieces in a row, with their regular patterns found; they get changed. None is empty,
 * and the caller has checked that their total size and the distances between them fit.
 */
fs_piece_t fs_draft_join(fs_draft_t *draft, fs_piece_t *pieces, int64_t count);

/* Ends the draft, whatever the outcome. `root` is its latest piece. */
farside_status_t fs_draft_finish(fs_draft_t *draft, const fs_piece_t *root,
                                 const fs_bounds_t *bounds, farside_element_t element,
                                 farside_type_t **type);

#endif
