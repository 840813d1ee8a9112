/* Measuring a body. Ours and a peer's pass through the same checks, so nothing here trusts it. */
#include <stdlib.h>

#include "layout/body.h"
#include "layout/reduce.h"

/* Of a node or a run, with offsets from its own origin. */
typedef struct measure {
    int64_t size;
    int64_t lower;
    int64_t upper;
    int64_t runs; /* never above size, so it cannot overflow first */
    int64_t depth;
} measure_t;

typedef struct survey {
    const fs_body_t *body;
    size_t table_bytes;
    size_t table_used;
    uint64_t element_bytes;
    bool whole_elements;
} survey_t;

static FS_COLD farside_status_t malformed(const char *what)
{
    return FS_FAIL(FARSIDE_ERR_PROTOCOL, "%s", what);
}

static FS_COLD farside_status_t too_large(void)
{
    return FS_FAIL(FARSIDE_ERR_OVERFLOW, "the type's size or bounds do not fit in 64 bits");
}

/* Measures a part of node number `index`, whose measure will go to `own`. */
FS_INLINE bool measure_part(survey_t *survey, const measure_t *own, uint32_t index, uint32_t child,
                            int64_t size, measure_t *part)
{
    if (child == 0) {
        *part = (measure_t){.size = size, .upper = size, .runs = 1};
        uint64_t each = survey->element_bytes;
        if (each & (each - 1) ? (uint64_t)size % each : (uint64_t)size & (each - 1))
            survey->whole_elements = false;
        return size > 0;
    }
    if (child > index)
        return false;
    *part = *(own - child);
    return part->size == size;
}

static bool claim_table(survey_t *survey, const fs_node_t *node)
{
    size_t left = survey->table_bytes - survey->table_used;
    if ((uint64_t)node->table != survey->table_used || (uint64_t)node->count > left)
        return false;
    size_t bytes = fs_table_bytes(node->kind, node->count);
    survey->table_used += bytes;
    return bytes <= left;
}

FS_INLINE farside_status_t measure_uniform(survey_t *survey, const fs_node_t *node, uint32_t index,
                                           measure_t *own)
{
    measure_t part;
    if (!measure_part(survey, own, index, node->child, node->unit, &part))
        return malformed("a node disagrees with its child");
    int64_t lowest, highest;
    if (node->kind == FS_NODE_STRIDE) {
        int64_t last;
        if (__builtin_mul_overflow(node->count - 1, node->stride, &last))
            return too_large();
        lowest = fs_min(last, 0);
        highest = fs_max(last, 0);
    } else {
        fs_list_extremes(fs_node_table(survey->body, node), node->count, &lowest, &highest);
    }
    if (__builtin_mul_overflow(part.size, node->count, &own->size) ||
        __builtin_add_overflow(part.lower, lowest, &own->lower) ||
        __builtin_add_overflow(part.upper, highest, &own->upper))
        return too_large();
    own->runs = part.runs * node->count;
    own->depth = part.depth + 1;
    return FARSIDE_OK;
}

static farside_status_t measure_entries(survey_t *survey, const fs_node_t *node, uint32_t index,
                                        measure_t *own)
{
    const fs_entry_t *entries = fs_node_table(survey->body, node);
    const uint32_t *children = fs_mix_children(entries, node->count);
    measure_t all = {.lower = INT64_MAX, .upper = INT64_MIN};
    for (int64_t i = 0; i < node->count; i++) {
        measure_t part;
        uint32_t child = node->kind == FS_NODE_MIX ? children[i] : 0;
        if (entries[i].end <= all.size ||
            !measure_part(survey, own, index, child, entries[i].end - all.size, &part))
            return malformed("an entry disagrees with its child");
        if (__builtin_add_overflow(part.lower, entries[i].offset, &part.lower) ||
            __builtin_add_overflow(part.upper, entries[i].offset, &part.upper))
            return too_large();
        all.size = entries[i].end;
        all.lower = fs_min(all.lower, part.lower);
        all.upper = fs_max(all.upper, part.upper);
        all.runs += part.runs;
        all.depth = fs_max(all.depth, part.depth + 1);
    }
    *own = all;
    return FARSIDE_OK;
}

FS_INLINE farside_status_t measure_node(survey_t *survey, const fs_node_t *node, uint32_t index,
                                        measure_t *own)
{
    if (node->kind >= FS_NODE_KINDS || node->count < 1)
        return malformed("a node has an unknown kind or no parts");
    if (node->kind != FS_NODE_STRIDE && !claim_table(survey, node))
        return malformed("a node's table is out of place");
    farside_status_t status = fs_node_is_uniform(node) ? measure_uniform(survey, node, index, own)
                                                       : measure_entries(survey, node, index, own);
    if (status == FARSIDE_OK && own->depth > FARSIDE_MAX_TYPE_DEPTH)
        return FS_FAIL(FARSIDE_ERR_LIMIT, "the type is nested more than %d deep",
                       FARSIDE_MAX_TYPE_DEPTH);
    return status;
}

FS_INLINE farside_status_t measure_root(survey_t *survey, const fs_node_t *nodes, measure_t *root)
{
    uint32_t count = survey->body->nodes;
    measure_t few[16];
    measure_t *measures = count <= FS_COUNT_OF(few) ? few : malloc(count * sizeof *measures);
    if (!measures)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to check a datatype of %u nodes", count);
    farside_status_t status = FARSIDE_OK;
    for (uint32_t i = 0; i < count && status == FARSIDE_OK; i++)
        status = measure_node(survey, &nodes[i], i, &measures[i]);
    if (status == FARSIDE_OK &&
        !measure_part(survey, measures + count, count, count != 0, survey->body->size, root))
        status = malformed("its size is not that of its parts");
    if (measures != few)
        free(measures);
    return status;
}

FS_INLINE farside_status_t measure_type(farside_type_t *type)
{
    const fs_body_t *body = type->body;
    if (body->element >= FS_ELEMENT_COUNT ||
        body->nodes > (type->body_bytes - sizeof *body) / sizeof(fs_node_t))
        return malformed("its element or its number of nodes is out of range");
    survey_t survey = {body, fs_type_table_bytes(type), 0,
                       fs_max(fs_element_bytes[body->element], 1), true};
    measure_t root = {0};
    if (body->size != 0 || body->nodes != 0) {
        farside_status_t status = measure_root(&survey, fs_type_nodes(type), &root);
        if (status != FARSIDE_OK)
            return status;
    }
    if (survey.table_used != survey.table_bytes)
        return malformed("it has bytes to spare");
    if (!survey.whole_elements && (uint64_t)body->size % survey.element_bytes != 0)
        return malformed("its size is not a whole number of elements");
    int64_t unused;
    if (__builtin_add_overflow(root.lower, body->first, &type->true_lower) ||
        __builtin_add_overflow(root.upper, body->first, &type->true_upper) ||
        __builtin_sub_overflow(root.upper, root.lower, &unused) ||
        __builtin_add_overflow(body->lower_bound, body->extent, &unused))
        return too_large();
    type->size = body->size;
    type->extent = body->extent;
    type->lower_bound = body->lower_bound;
    type->runs = root.runs;
    type->depth = (uint8_t)root.depth;
    type->element = (farside_element_t)body->element;
    type->one_run = body->nodes == 0;
    type->dense = type->one_run && body->extent == body->size;
    type->whole_elements = survey.whole_elements;
    return FARSIDE_OK;
}

farside_status_t fs_type_seal(farside_type_t *type)
{
    farside_status_t status = measure_type(type);
    if (status != FARSIDE_OK) {
        free(type);
        return status;
    }
    fs_node_t *stream = (fs_node_t *)type->stream;
    const fs_node_t *root = stream - 1;
    if (!type->one_run && fs_node_continues(root, type->extent))
        *stream = (fs_node_t){FS_NODE_STRIDE,
                              root->child ? root->child + 1 : 0,
                              INT64_MAX,
                              root->unit,
                              {root->stride}};
    else
        *stream =
            (fs_node_t){FS_NODE_STRIDE, !type->one_run, INT64_MAX, type->size, {type->extent}};
    return FARSIDE_OK;
}
