/* An origin's buffer: a datatype's bytes among others, all of which the model knows. */
#ifndef SIM_BUFFER_H
#define SIM_BUFFER_H

#include "shape.h"

/* Zeroed, there is none. */
typedef struct buffer {
    shape_t shape;
    uint8_t *memory;
    uint8_t *expected;
    int64_t bytes;
    int64_t lead;               /* the bytes before the shape's lowest */
    farside_context_t *context; /* if the memory is from farside_alloc */
} buffer_t;

/* It takes the shape over. That holds `packed`, if it is given. */
buffer_t buffer_make(random_t *random, shape_t shape, const void *packed,
                     farside_context_t *context);

void *buffer_address(const buffer_t *buffer);

/* The shape is to hold this once the operation is complete. */
void buffer_expect(buffer_t *buffer, const void *packed);

/* What the shape holds now. The caller frees it. */
void *buffer_pack(const buffer_t *buffer, const uint8_t *memory);

void buffer_compare(const buffer_t *buffer, const char *what);

/* It is spoiled first, for whoever still reads it. */
void buffer_free(buffer_t *buffer);

#endif
