/* Where the bytes of one message lie, and what they should hold. */
#ifndef FS_BENCH_LAYOUT_H
#define FS_BENCH_LAYOUT_H

#include "buffer.h"

typedef struct layout {
    int64_t blocks;
    int64_t block; /* its bytes */
    int64_t stride;
    int64_t *offsets; /* of each block; null if they are `stride` bytes apart */
    int64_t extent;   /* from one message to the next */
    /* For farside. */
    int64_t count;
    const farside_type_t *type;
    farside_type_t *derived;
} layout_t;

/* `bytes` is a whole number of blocks, if it has any, and a block one of elements. */
layout_t layout_create(const options_t *options, layout_kind_t kind, int64_t bytes,
                       farside_element_t element);
void layout_destroy(layout_t *layout);

static inline int64_t layout_offset(const layout_t *layout, int64_t block)
{
    return layout->offsets ? layout->offsets[block] : block * layout->stride;
}

/* A stream of bytes that any rank can work out. */
typedef struct content {
    int seed;
    bool doubles;     /* whole numbers, so that sums are exact; otherwise random bits */
    int64_t multiple; /* of those numbers: the sum of so many copies */
} content_t;

/* Messages `first` to `last` - 1 of a buffer. */
typedef struct messages {
    const buffer_t *buffer;
    const layout_t *layout;
    int64_t first;
    int64_t last;
} messages_t;

/* Writes the content to the blocks, and a mark to the gaps. */
void messages_fill(const bench_t *bench, messages_t messages, content_t content);

/* Ends the run unless the blocks hold the content and the gaps their mark. */
void messages_check(const bench_t *bench, messages_t messages, content_t content, const char *what);

#endif
