#include "layout/draft.h"

#include <stdlib.h>
#include <string.h>

void fs_draft_fail(fs_draft_t *draft, farside_status_t status)
{
    if (draft->status != FARSIDE_OK)
        return;
    draft->status = FS_FAIL(status, status == FARSIDE_ERR_OVERFLOW
                                        ? "the type's size or bounds do not fit in 64 bits"
                                        : "no memory to build the type");
}

static FS_COLD void grow_nodes(fs_draft_t *draft, int64_t needed)
{
    int64_t capacity = fs_max(needed, 2 * draft->node_capacity);
    bool on_heap = draft->nodes != draft->few_nodes;
    fs_node_t *nodes = NULL;
    if (capacity < UINT32_MAX)
        nodes = realloc(on_heap ? draft->nodes : NULL, capacity * sizeof *nodes);
    if (!nodes) {
        fs_draft_fail(draft, FARSIDE_ERR_NO_MEMORY);
        return;
    }
    if (!on_heap)
        memcpy(nodes, draft->few_nodes, draft->node_count * sizeof *nodes);
    draft->nodes = nodes;
    draft->node_capacity = capacity;
}

FS_INLINE fs_node_t *more_nodes(fs_draft_t *draft, int64_t count)
{
    if (FS_UNLIKELY(draft->node_count + count > draft->node_capacity))
        grow_nodes(draft, draft->node_count + count);
    if (FS_UNLIKELY(draft->status != FARSIDE_OK))
        return NULL;
    draft->node_count += count;
    return draft->nodes + draft->node_count - count;
}

static char *more_table(fs_draft_t *draft, size_t bytes)
{
    size_t needed = draft->table_bytes + bytes;
    if (needed > draft->table_capacity) {
        size_t capacity = fs_max(needed, 2 * draft->table_capacity);
        char *tables = realloc(draft->tables, capacity);
        if (!tables) {
            fs_draft_fail(draft, FARSIDE_ERR_NO_MEMORY);
            return NULL;
        }
        draft->tables = tables;
        draft->table_capacity = capacity;
    }
    draft->table_bytes = needed;
    return draft->tables + needed - bytes;
}

/* How the draft's last node names `child`. */
static uint32_t distance_to(const fs_draft_t *draft, int64_t child)
{
    return child ? (uint32_t)(draft->node_count - child) : 0;
}

void *fs_draft_table_node(fs_draft_t *draft, fs_node_kind_t kind, int64_t count, int64_t unit,
                          int64_t child)
{
    fs_node_t *node = more_nodes(draft, 1);
    if (!node)
        return NULL;
    *node = (fs_node_t){kind, distance_to(draft, child), count, unit, {draft->table_bytes}};
    size_t bytes = fs_table_bytes(kind, count);
    char *table = more_table(draft, bytes);
    return table ? memset(table, 0, bytes) : NULL;
}

int64_t fs_draft_import_nodes(fs_draft_t *draft, const farside_type_t *type)
{
    int64_t count = type->body->nodes, table_start = draft->table_bytes;
    fs_node_t *nodes = more_nodes(draft, count);
    if (!nodes)
        return 0;
    const fs_node_t *theirs = fs_type_nodes(type);
    for (int64_t i = 0; i < count; i++) {
        nodes[i] = theirs[i];
        if (nodes[i].kind != FS_NODE_STRIDE)
            nodes[i].table += table_start;
    }
    size_t table_bytes = fs_type_table_bytes(type);
    char *tables = table_bytes ? more_table(draft, table_bytes) : NULL;
    if (tables)
        memcpy(tables, type->body + 1, table_bytes);
    return draft->node_count;
}

void fs_draft_import_parts(fs_draft_t *draft, const farside_type_t *type, fs_piece_t *parts)
{
    const fs_node_t *root = fs_type_root(type);
    const fs_entry_t *entries = fs_node_table(type->body, root);
    const uint32_t *children = fs_mix_children(entries, root->count);
    int64_t node = fs_draft_import_nodes(draft, type);
    for (int64_t i = 0; i < root->count; i++)
        parts[i] = (fs_piece_t){fs_draft_add(draft, type->body->first, entries[i].offset),
                                entries[i].end - (i ? entries[i - 1].end : 0),
                                children[i] ? node - children[i] : 0};
    if (draft->status != FARSIDE_OK)
        return;
    draft->shared_nodes = --draft->node_count;
    draft->table_bytes -= fs_table_bytes(FS_NODE_MIX, root->count);
}

int64_t fs_draft_stride_node(fs_draft_t *draft, int64_t child, int64_t unit, int64_t count,
                             int64_t stride)
{
    if (FS_UNLIKELY(draft->status != FARSIDE_OK))
        return 0;
    if (child && fs_node_continues(&draft->nodes[child - 1], stride)) {
        fs_node_t *inner = &draft->nodes[child - 1];
        count *= inner->count; /* no more than the size, which the caller has checked */
        if (child == draft->node_count && child > draft->shared_nodes) {
            inner->count = count;
            return child;
        }
        unit = inner->unit;
        stride = inner->stride;
        child = inner->child ? child - inner->child : 0;
    }
    fs_node_t *node = more_nodes(draft, 1);
    if (!node)
        return 0;
    *node = (fs_node_t){FS_NODE_STRIDE, distance_to(draft, child), count, unit, {stride}};
    return draft->node_count;
}

FS_INLINE farside_status_t make_type(const fs_draft_t *draft, fs_body_t header, bool bounded,
                                     farside_type_t **type)
{
    size_t table_bytes = header.nodes ? draft->table_bytes : 0;
    farside_type_t *made;
    fs_body_t *body;
    farside_status_t status = fs_type_allocate(
        sizeof header + table_bytes + header.nodes * sizeof(fs_node_t), &made, &body);
    if (status != FARSIDE_OK)
        return status;
    *body = header;
    if (table_bytes)
        memcpy(body + 1, draft->tables, table_bytes);
    memcpy((char *)(body + 1) + table_bytes, draft->nodes, header.nodes * sizeof(fs_node_t));
    made->bounded = bounded;
    status = fs_type_seal(made);
    if (status == FARSIDE_OK)
        *type = made;
    return status;
}

farside_status_t fs_draft_finish(fs_draft_t *draft, const fs_piece_t *root,
                                 const fs_bounds_t *bounds, farside_element_t element,
                                 farside_type_t **type)
{
    fs_body_t header = {
        .size = root->size,
        .first = root->size ? root->offset : 0,
        .lower_bound = bounds->lower,
        .extent = fs_draft_subtract(draft, bounds->upper, bounds->lower),
        .element = element,
        .nodes = (uint32_t)root->node,
    };
    farside_status_t status = draft->status;
    if (status == FARSIDE_OK)
        status = make_type(draft, header, bounds->set, type);
    if (draft->nodes != draft->few_nodes)
        free(draft->nodes);
    if (draft->tables)
        free(draft->tables);
    return status;
}
