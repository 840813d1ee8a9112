#include "layout/plain.h"

#include <stdlib.h>

#include "layout/body.h"

enum {
    SHORTEST_LIST = 16,
    LONGEST_LIST = 1024, /* a longer one is worth searching for patterns */
    LONGEST_BLOCK = 1 << 20,
    REACH = 1 << 30
};

static bool is_plain(const farside_type_t *inner)
{
    return inner->dense && !inner->counted;
}

/* Fills in a type whose one node has runs that cover [lower, upper) from `first`. */
FS_INLINE void finish(farside_type_t *type, fs_body_t *body, fs_node_t node, int64_t first,
                      int64_t lower, int64_t upper, farside_element_t element)
{
    *body = (fs_body_t){node.count * node.unit, first, first + lower, upper - lower, element, 1};
    fs_node_t *stream = (fs_node_t *)type->stream;
    stream[-1] = node;
    stream[0] = (fs_node_t){FS_NODE_STRIDE, 1, INT64_MAX, body->size, {body->extent}};
    type->size = body->size;
    type->extent = body->extent;
    type->lower_bound = type->true_lower = first + lower;
    type->true_upper = first + upper;
    type->runs = node.count;
    type->depth = 1;
    type->element = element;
    type->one_run = type->dense = false;
    type->whole_elements = true;
}

bool fs_make_plain_vector(int64_t count, int64_t length, int64_t stride,
                          const farside_type_t *inner, farside_type_t **type)
{
    fs_body_t *body;
    if (!is_plain(inner) || count < 2 || length < 1 ||
        (uint64_t)(count | length | stride) > INT32_MAX || stride <= length * inner->size ||
        fs_type_allocate(sizeof *body + sizeof(fs_node_t), type, &body) != FARSIDE_OK)
        return false;
    int64_t unit = length * inner->size;
    finish(*type, body, (fs_node_t){FS_NODE_STRIDE, 0, count, unit, {stride}}, 0, 0,
           (count - 1) * stride + unit, inner->element);
    return true;
}

/* These two loops have no branches, so that they are vectorised. */
static bool tabulate(int32_t *restrict table, const int64_t *offsets, int64_t count)
{
    uint64_t first = (uint64_t)offsets[0], far = 0;
    for (int64_t i = 0; i < count; i++) {
        uint64_t distance = (uint64_t)offsets[i] - first;
        far |= distance + REACH;
        table[i] = (int32_t)distance;
    }
    return far < 2 * (uint64_t)REACH;
}

/* Strides and runs that touch have better forms, which the general way finds. */
static bool is_irregular(const int32_t *table, int32_t count, int32_t unit)
{
    int32_t even = 0, touching = 0;
    for (int32_t i = 2; i < count; i++) {
        even += table[i] - table[i - 1] == table[i - 1] - table[i - 2];
        touching += table[i] - table[i - 1] == unit;
    }
    return even < count / 4 * 3 && touching < count / 4;
}

bool fs_make_plain_list(int64_t count, int64_t length, const int64_t *offsets,
                        const farside_type_t *inner, farside_type_t **type)
{
    farside_type_t *made;
    fs_body_t *body;
    if (!is_plain(inner) || count < SHORTEST_LIST || count > LONGEST_LIST || length < 1 ||
        length > LONGEST_BLOCK || offsets[0] > INT64_MAX / 2 || offsets[0] < INT64_MIN / 2 ||
        fs_type_allocate(sizeof *body + fs_table_bytes(FS_NODE_LIST, count) + sizeof(fs_node_t),
                         &made, &body) != FARSIDE_OK)
        return false;
    int32_t *table = (int32_t *)(body + 1);
    int64_t unit = length * inner->size, lowest, highest;
    table[(count - 1) | 1] = 0; /* the padding, if there is any */
    if (!tabulate(table, offsets, count) || !is_irregular(table, (int32_t)count, (int32_t)unit)) {
        free(made);
        return false;
    }
    fs_list_extremes(table, count, &lowest, &highest);
    finish(made, body, (fs_node_t){FS_NODE_LIST, 0, count, unit, {0}}, offsets[0], lowest,
           highest + unit, inner->element);
    *type = made;
    return true;
}
