/* Memory of any kind, and windows over it. */
#ifndef FS_BENCH_BUFFER_H
#define FS_BENCH_BUFFER_H

#include "bench.h"

typedef struct buffer {
    char *data;
    int64_t bytes;
    memory_kind_t kind;
} buffer_t;

/* It starts on a page, with undefined contents. Zero bytes give a null one. */
buffer_t buffer_create(const bench_t *bench, memory_kind_t kind, int64_t bytes);
void buffer_destroy(const bench_t *bench, buffer_t *buffer);

/* The contents where the CPU can reach them: in place, or a copy that unmapping writes back. */
char *buffer_map(const bench_t *bench, const buffer_t *buffer);
void buffer_unmap(const bench_t *bench, const buffer_t *buffer, char *contents, bool changed);

void buffer_clear(const bench_t *bench, const buffer_t *buffer);

typedef struct window {
    farside_win_t *win;
    farside_flavor_t flavor;
    buffer_t memory;
    int64_t *starts; /* each rank's first displacement; the unit is one byte */
    int64_t at_partner;
} window_t;

/* Collective: a window of zeros, of the flavour and the target's memory that the options name. */
window_t window_create(const bench_t *bench, int64_t bytes, uint64_t hints);
void window_destroy(const bench_t *bench, window_t *window);

/* Collective: what every rank stored or completed before it can be read by all after it. */
void window_settle(const bench_t *bench, const window_t *window);

/* One 64-bit word of this rank's part. */
uint64_t window_word(const bench_t *bench, const window_t *window, int64_t index);

/* The name of the route that has carried most of this rank's operations. */
const char *window_route(const window_t *window);

/* The hints for a window on which all accumulates are single words. */
static inline uint64_t word_hints(const bench_t *bench)
{
    return bench->options.word_atomics ? FARSIDE_HINT_WORD_ATOMICS : 0;
}

#endif
