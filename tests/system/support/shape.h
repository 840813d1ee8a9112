/* Random nested datatypes, each with its naive model: the list of its pieces, in order. */
#ifndef SYSTEM_SHAPE_H
#define SYSTEM_SHAPE_H

#include "element.h"

typedef struct {
    int64_t offset;
    int64_t bytes;
} piece_t;

/* `count` copies of `type`. */
typedef struct {
    const farside_type_t *type;
    farside_type_t *owned; /* The same, unless it is predefined or has been freed. */
    int64_t count;
    piece_t *pieces;
    int64_t piece_count;
    int64_t piece_room;
    int64_t low; /* The data lies in [low, high). */
    int64_t high;
} shape_t;

/* `count` copies of a predefined type. */
shape_t shape_plain(farside_element_t element, int64_t count);

/*
 * A shape with `bytes` of data, made of `element` or, for FARSIDE_ELEMENT_MIXED, of any. No byte is
 * in it twice. It spans at most `room` bytes, which a plain shape of that size must fit in.
 */
shape_t shape_random(random_t *random, farside_element_t element, int64_t bytes, int64_t room);

/* Frees the datatype and keeps the model. */
void shape_drop_type(shape_t *shape);
void shape_free(shape_t *shape);

/* `lowest` points at the shape's lowest byte. */
void shape_pack(const shape_t *shape, const void *lowest, void *packed);
void shape_unpack(const shape_t *shape, void *lowest, const void *packed);

#endif
