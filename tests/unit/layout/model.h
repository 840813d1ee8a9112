/* Random datatypes, each beside a naive model of it: the offset of every byte, in order. */
#ifndef FS_TESTS_MODEL_H
#define FS_TESTS_MODEL_H

#include "allocations.h"
#include "layout/kernel.h"
#include "unit.h"

typedef struct model {
    farside_type_t *type;
    int64_t *offsets;
    int64_t size;
    int64_t lower;
    int64_t upper;
    bool bounded;
} model_t;

/* With FARSIDE_ELEMENT_MIXED, any elements. Its bytes may overlap, and it may be empty. */
model_t model_random(uint64_t *seed, farside_element_t element, int depth);
void model_free(model_t *model);

static inline int64_t model_offset(const model_t *model, int64_t position)
{
    return model->offsets[position % model->size] +
           position / model->size * (model->upper - model->lower);
}

/* Random memory that holds part of a stream and no more, so that sanitizers see a stray access. */
typedef struct arena {
    char *memory;
    char *expected; /* starts as a copy */
    int64_t bytes;
    int64_t lowest; /* the offset at which both start */
    bool overlaps;  /* some byte is in the stream twice */
    fs_view_t view;
} arena_t;

arena_t arena_open(uint64_t *seed, const model_t *model, int64_t position, int64_t bytes);
void arena_close(arena_t *arena);

extern const fs_kernels_t wide_kernels;

/* The sets that this processor can run; null after the last. */
const fs_kernels_t *kernel_set(int index);

#endif
