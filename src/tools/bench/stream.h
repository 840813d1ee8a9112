/* Messages of one size between each origin and its target, with the data to prove they arrived. */
#ifndef FS_BENCH_STREAM_H
#define FS_BENCH_STREAM_H

#include "layout.h"

typedef enum operation { PUT, GET, RPUT, RGET, ACCUMULATE, GET_ACCUMULATE } operation_t;

typedef struct stream {
    const bench_t *bench;
    operation_t operation;
    bool typed;
    int64_t bytes;
    int64_t messages; /* each has its own place on both sides */
    layout_t layouts[SIDES];
    buffer_t origin;
    buffer_t result;
    window_t window;
    farside_request_t **requests;
    /* Iterations so far. */
    int64_t singles;
    int64_t batches;
} stream_t;

/* Collective. Layouts, memory and the window's flavour follow the options. */
void stream_open(stream_t *stream, const bench_t *bench, operation_t operation, int64_t bytes,
                 int64_t messages);
/* Collective. It checks what has been moved. */
void stream_close(stream_t *stream);

/* For a timing_t: an iteration is the first message and a flush; or all messages and a flush. */
void stream_run_singles(void *arg, int64_t iterations);
void stream_run_batches(void *arg, int64_t iterations);

static inline bool reads_target(operation_t operation)
{
    return operation == GET || operation == RGET;
}

static inline bool accumulates(operation_t operation)
{
    return operation == ACCUMULATE || operation == GET_ACCUMULATE;
}

#endif
