/*
 * The normal form of a datatype, which is its wire form too: a header, tables, then nodes.
 * Children precede their parents, and the last node is the root. With no nodes it is one run.
 */
#ifndef FS_LAYOUT_BODY_H
#define FS_LAYOUT_BODY_H

#include "base/status.h"
#include "layout/type.h"

typedef struct fs_body {
    int64_t size;
    int64_t first; /* the offset of the root */
    int64_t lower_bound;
    int64_t extent;
    uint32_t element;
    uint32_t nodes;
} fs_body_t;

typedef enum fs_node_kind {
    FS_NODE_STRIDE, /* equal parts at equal distances */
    FS_NODE_LIST,   /* equal parts; the table has an int32_t offset for each */
    FS_NODE_RUNS,   /* runs of any length; the table has an fs_entry_t for each */
    FS_NODE_MIX,    /* any parts; the table has those entries, then a uint32_t child for each */
    FS_NODE_KINDS
} fs_node_kind_t;

/* A sequence of parts. A child is named by how many nodes back it lies; zero is a plain run. */
typedef struct fs_node {
    uint32_t kind;
    uint32_t child; /* of equal parts */
    int64_t count;
    int64_t unit; /* the data in each of equal parts */
    union {
        int64_t stride;
        int64_t table; /* in bytes past the header; tables are in the order of their nodes */
    };
} fs_node_t;

typedef struct fs_entry {
    int64_t offset;
    int64_t end; /* the node's data up to and including this part */
} fs_entry_t;

static inline bool fs_node_is_uniform(const fs_node_t *node)
{
    return node->kind <= FS_NODE_LIST;
}

static inline size_t fs_table_bytes(uint32_t kind, int64_t count)
{
    static const uint8_t each[FS_NODE_KINDS] = {
        [FS_NODE_LIST] = sizeof(int32_t),
        [FS_NODE_RUNS] = sizeof(fs_entry_t),
        [FS_NODE_MIX] = sizeof(fs_entry_t) + sizeof(uint32_t),
    };
    return fs_align_up(each[kind] * (size_t)count, sizeof(int64_t));
}

static inline const void *fs_node_table(const fs_body_t *body, const fs_node_t *node)
{
    return (const char *)(body + 1) + node->table;
}

static inline const uint32_t *fs_mix_children(const fs_entry_t *entries, int64_t count)
{
    return (const uint32_t *)(entries + count);
}

static inline const fs_node_t *fs_type_nodes(const farside_type_t *type)
{
    return type->stream - type->body->nodes;
}

/* Of a type that has nodes. */
static inline const fs_node_t *fs_type_root(const farside_type_t *type)
{
    return type->stream - 1;
}

static inline size_t fs_type_table_bytes(const farside_type_t *type)
{
    return type->body_bytes - sizeof(fs_body_t) - type->body->nodes * sizeof(fs_node_t);
}

/* Whether parts `stride` apart simply carry on where `node` stops. */
static inline bool fs_node_continues(const fs_node_t *node, int64_t stride)
{
    int64_t reach;
    return node->kind == FS_NODE_STRIDE &&
           !__builtin_mul_overflow(node->count, node->stride, &reach) && reach == stride;
}

static inline void fs_list_extremes(const int32_t *offsets, int64_t count, int64_t *lowest,
                                    int64_t *highest)
{
    int32_t low = offsets[0], high = offsets[0];
    for (int64_t i = 1; i < count; i++) {
        low = offsets[i] < low ? offsets[i] : low;
        high = offsets[i] > high ? offsets[i] : high;
    }
    *lowest = low;
    *highest = high;
}

/* A type with room for a body, which the caller fills in before it seals the type. */
farside_status_t fs_type_allocate(size_t body_bytes, farside_type_t **type, fs_body_t **body);

/* Checks the body and derives every measure from it. On failure the type is freed. */
farside_status_t fs_type_seal(farside_type_t *type);

#endif
