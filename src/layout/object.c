/* The lifetime of a type, and the predefined ones. */
#include "layout/type.h"

#include <stdlib.h>
#include <string.h>

#include "base/sized.h"
#include "layout/body.h"
#include "layout/element.h"

typedef struct plain_body {
    fs_body_t header;
    fs_node_t stream;
} plain_body_t;

#define PLAIN_BODY(NAME, text, packed, padded) \
    [FARSIDE_ELEMENT_##NAME] = { \
        {.size = (packed), .extent = (padded), .element = FARSIDE_ELEMENT_##NAME}, \
        {.kind = FS_NODE_STRIDE, .count = INT64_MAX, .unit = (packed), .stride = (padded)}},

static const plain_body_t plain_bodies[FS_ELEMENT_COUNT] = {FS_ELEMENTS(PLAIN_BODY)};

#define PLAIN_TYPE(NAME, text, packed, padded) \
    [FARSIDE_ELEMENT_##NAME] = {.size = (packed), \
                                .extent = (padded), \
                                .true_upper = (packed), \
                                .runs = 1, \
                                .element = FARSIDE_ELEMENT_##NAME, \
                                .one_run = true, \
                                .dense = (int64_t)(packed) - (int64_t)(padded) == 0, \
                                .whole_elements = true, \
                                .bounded = true, \
                                .body = &plain_bodies[FARSIDE_ELEMENT_##NAME].header, \
                                .body_bytes = sizeof(fs_body_t), \
                                .stream = &plain_bodies[FARSIDE_ELEMENT_##NAME].stream},

static const farside_type_t plain_types[FS_ELEMENT_COUNT] = {FS_ELEMENTS(PLAIN_TYPE)};

/* The one element with a gap inside. */
enum {
    SHORT_INT_SIZE = sizeof(short) + sizeof(int),
    SHORT_INT_EXTENT = FS_PAIR_EXTENT(short, int),
};

static const struct {
    fs_body_t header;
    fs_entry_t entries[2];
    fs_node_t nodes[2];
} short_int_body = {
    {SHORT_INT_SIZE, 0, 0, SHORT_INT_EXTENT, FARSIDE_ELEMENT_SHORT_INT, 1},
    {{0, sizeof(short)}, {SHORT_INT_EXTENT - sizeof(int), SHORT_INT_SIZE}},
    {{.kind = FS_NODE_RUNS, .count = 2},
     {FS_NODE_STRIDE, 1, INT64_MAX, SHORT_INT_SIZE, {.stride = SHORT_INT_EXTENT}}},
};

static const farside_type_t short_int_type = {
    .size = SHORT_INT_SIZE,
    .extent = SHORT_INT_EXTENT,
    .true_upper = SHORT_INT_EXTENT,
    .runs = 2,
    .depth = 1,
    .element = FARSIDE_ELEMENT_SHORT_INT,
    .bounded = true,
    .body = &short_int_body.header,
    .body_bytes = sizeof short_int_body - sizeof(fs_node_t),
    .stream = &short_int_body.nodes[1],
};

const farside_type_t *farside_type_of(farside_element_t element)
{
    if (element == FARSIDE_ELEMENT_MIXED || (unsigned)element >= FS_ELEMENT_COUNT)
        return NULL;
    return element == FARSIDE_ELEMENT_SHORT_INT ? &short_int_type : &plain_types[element];
}

farside_status_t fs_type_allocate(size_t body_bytes, farside_type_t **type, fs_body_t **body)
{
    farside_type_t *made = malloc(sizeof *made + body_bytes + sizeof(fs_node_t));
    if (!made)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a datatype of %zu bytes", body_bytes);
    *body = (fs_body_t *)(made + 1);
    made->body = *body;
    made->body_bytes = body_bytes;
    made->stream = (const fs_node_t *)((char *)*body + body_bytes);
    made->bounded = true;
    made->counted = true;
    atomic_init(&made->references, 1);
    *type = made;
    return FARSIDE_OK;
}

void fs_type_retain(const farside_type_t *type)
{
    if (type && type->counted)
        atomic_fetch_add_explicit(&((farside_type_t *)type)->references, 1, memory_order_relaxed);
}

void fs_type_release(const farside_type_t *type)
{
    if (!type || !type->counted)
        return;
    farside_type_t *ours = (farside_type_t *)type;
    /* A sole owner races with nobody, and skips the locked instruction. */
    if (atomic_load_explicit(&ours->references, memory_order_acquire) == 1 ||
        atomic_fetch_sub_explicit(&ours->references, 1, memory_order_acq_rel) == 1)
        free(ours);
}

farside_status_t farside_type_free(farside_type_t *type)
{
    fs_type_release(type);
    return FARSIDE_OK;
}

farside_status_t farside_type_query(const farside_type_t *type, farside_type_info_t *info)
{
    if (!type)
        return fs_return(__func__, FS_FAIL(FARSIDE_ERR_ARG, "the type is null"));
    farside_type_info_t ours = {
        .size = type->size,
        .lower_bound = type->lower_bound,
        .extent = type->extent,
        .true_lower_bound = type->true_lower,
        .true_extent = type->true_upper - type->true_lower,
        .element = type->element,
    };
    return fs_return(__func__, fs_sized_write(info, &ours, sizeof ours, "type info"));
}

const void *fs_type_encoding(const farside_type_t *type, size_t *bytes)
{
    *bytes = type->body_bytes;
    return type->body;
}

farside_status_t fs_type_decode(const void *encoding, size_t bytes, farside_type_t **type)
{
    if (bytes < sizeof(fs_body_t) || bytes % sizeof(int64_t) != 0)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "no datatype's description has %zu bytes", bytes);
    farside_type_t *made;
    fs_body_t *body;
    farside_status_t status = fs_type_allocate(bytes, &made, &body);
    if (status != FARSIDE_OK)
        return status;
    /* The copy is what gets checked, since the sender may still be able to change the original. */
    memcpy(body, encoding, bytes);
    status = fs_type_seal(made);
    if (status == FARSIDE_OK)
        *type = made;
    else if (status != FARSIDE_ERR_NO_MEMORY)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "bad datatype: %s", farside_last_error());
    return status;
}
