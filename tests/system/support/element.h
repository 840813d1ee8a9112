/* A naive model of elements and operations. It works on packed elements: pairs have no padding. */
#ifndef SYSTEM_ELEMENT_H
#define SYSTEM_ELEMENT_H

#include <farside/farside.h>

#include "random.h"

enum {
    FIRST_ELEMENT = FARSIDE_ELEMENT_BYTE,
    ELEMENT_END = FARSIDE_ELEMENT_FLOAT16_COMPLEX + 1,
    OP_END = FARSIDE_OP_NO_OP + 1
};

typedef enum {
    OPAQUE,
    SIGNED,
    UNSIGNED,
    LOGICAL,
    BINARY,
    EXTENDED,
    QUAD,
    HALF,
    BRAIN
} scalar_kind_t;

typedef struct {
    scalar_kind_t kind;
    int bytes;
} scalar_t;

typedef struct {
    scalar_t first;
    scalar_t second;   /* The imaginary part or the index; zero bytes if there is none. */
    int second_offset; /* In memory. */
    bool is_pair;
} element_t;

const element_t *element_of(farside_element_t element);
int64_t element_bytes(farside_element_t element);
bool element_takes(farside_element_t element, farside_op_t op);

/* Whether every byte counts; a long double has some that do not. */
bool element_is_dense(farside_element_t element);

/* Integers take any value. Reals are small and whole, so only 16-bit ones get rounded. */
void elements_randomize(random_t *random, farside_element_t element, void *packed, int64_t count);

void elements_combine(farside_element_t element, farside_op_t op, void *target, const void *origin,
                      int64_t count);

/* The index of the first element whose values differ, or `count`. */
int64_t elements_agree(farside_element_t element, const void *left, const void *right,
                       int64_t count);

#endif
