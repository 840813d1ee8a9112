#include "stream.h"

#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline))

/* One operation; `stream` is a copy in the caller's frame, which no call can change. */
INLINE farside_status_t issue(const stream_t *stream, operation_t operation, bool typed, int rank,
                              int64_t message)
{
    const layout_t *here = &stream->layouts[ORIGIN];
    const layout_t *there = &stream->layouts[TARGET];
    farside_win_t *win = stream->window.win;
    char *origin = stream->origin.data + message * here->extent;
    int64_t disp = stream->window.at_partner + message * there->extent;
    farside_request_t **request = &stream->requests[message];
    switch (operation) {
    case PUT:
        return typed ? farside_put(win, origin, here->count, here->type, rank, disp, there->count,
                                   there->type)
                     : farside_put_bytes(win, origin, stream->bytes, rank, disp);
    case GET:
        return typed ? farside_get(win, origin, here->count, here->type, rank, disp, there->count,
                                   there->type)
                     : farside_get_bytes(win, origin, stream->bytes, rank, disp);
    case RPUT:
        return typed ? farside_rput(win, origin, here->count, here->type, rank, disp, there->count,
                                    there->type, request)
                     : farside_rput_bytes(win, origin, stream->bytes, rank, disp, request);
    case RGET:
        return typed ? farside_rget(win, origin, here->count, here->type, rank, disp, there->count,
                                    there->type, request)
                     : farside_rget_bytes(win, origin, stream->bytes, rank, disp, request);
    case ACCUMULATE:
        return farside_accumulate(win, origin, here->count, here->type, rank, disp, there->count,
                                  there->type, FARSIDE_OP_SUM);
    default:
        return farside_get_accumulate(
            win, origin, here->count, here->type, stream->result.data + message * here->extent,
            here->count, here->type, rank, disp, there->count, there->type, FARSIDE_OP_SUM);
    }
}

/* Inlined with a constant operation: a small put takes less time than choosing among them. */
INLINE void repeat(const stream_t *shared, operation_t operation, int64_t messages,
                   int64_t iterations)
{
    const stream_t stream = *shared;
    int rank = stream.bench->partner;
    for (int64_t i = 0; i < iterations; i++) {
        for (int64_t message = 0; message < messages; message++)
            must(issue(&stream, operation, stream.typed, rank, message));
        if (operation == RPUT || operation == RGET)
            for (int64_t message = 0; message < messages; message++)
                must(farside_request_wait(stream.requests[message]));
        if (operation != RGET)
            must(farside_win_flush(stream.window.win, rank));
    }
}

static void run(const stream_t *stream, int64_t messages, int64_t iterations)
{
    if (!stream->bench->is_origin)
        return;
    switch (stream->operation) {
    case PUT:
        repeat(stream, PUT, messages, iterations);
        break;
    case GET:
        repeat(stream, GET, messages, iterations);
        break;
    case RPUT:
        repeat(stream, RPUT, messages, iterations);
        break;
    case RGET:
        repeat(stream, RGET, messages, iterations);
        break;
    case ACCUMULATE:
        repeat(stream, ACCUMULATE, messages, iterations);
        break;
    case GET_ACCUMULATE:
        repeat(stream, GET_ACCUMULATE, messages, iterations);
        break;
    }
}

void stream_run_singles(void *arg, int64_t iterations)
{
    stream_t *stream = arg;
    run(stream, 1, iterations);
    stream->singles += iterations;
}

void stream_run_batches(void *arg, int64_t iterations)
{
    stream_t *stream = arg;
    run(stream, stream->messages, iterations);
    stream->batches += iterations;
}

/* What a pair moves, `multiple` times over. With zero it is what a destination starts with. */
static content_t content_of(const stream_t *stream, int64_t multiple)
{
    const bench_t *bench = stream->bench;
    int pair = bench->is_origin ? bench->rank : bench->partner;
    return (content_t){pair, accumulates(stream->operation) || multiple == 0, multiple};
}

static void fill(const stream_t *stream, const buffer_t *buffer, side_t side, bool is_source)
{
    if (buffer->bytes)
        messages_fill(stream->bench,
                      (messages_t){buffer, &stream->layouts[side], 0, stream->messages},
                      content_of(stream, is_source));
}

void stream_open(stream_t *stream, const bench_t *bench, operation_t operation, int64_t bytes,
                 int64_t messages)
{
    const options_t *options = &bench->options;
    *stream = (stream_t){.bench = bench,
                         .operation = operation,
                         .typed = options->typed || !all_contiguous(options),
                         .bytes = bytes,
                         .messages = messages,
                         .requests = allocate((size_t)messages, sizeof *stream->requests)};
    bool of_doubles = bytes % 8 == 0 && (all_contiguous(options) || options->block % 8 == 0);
    for (side_t side = ORIGIN; side < SIDES; side++)
        stream->layouts[side] =
            layout_create(options, options->layout[side], bytes,
                          of_doubles ? FARSIDE_ELEMENT_DOUBLE : FARSIDE_ELEMENT_BYTE);

    int64_t here = bench->is_origin ? messages * stream->layouts[ORIGIN].extent : 0;
    int64_t there = bench->is_target ? messages * stream->layouts[TARGET].extent : 0;
    stream->origin = buffer_create(bench, options->memory[ORIGIN], here);
    if (operation == GET_ACCUMULATE)
        stream->result = buffer_create(bench, options->memory[ORIGIN], here);
    stream->window = window_create(bench, there, 0);
    fill(stream, &stream->origin, ORIGIN, !reads_target(operation));
    fill(stream, &stream->result, ORIGIN, false);
    fill(stream, &stream->window.memory, TARGET, reads_target(operation));
    window_settle(bench, &stream->window);
    if (bench->is_origin)
        must(farside_win_lock(stream->window.win, FARSIDE_LOCK_SHARED, bench->partner, 0));
}

/* The buffer holds what all but the last `behind` operations on each message have brought. */
static void check(const stream_t *stream, const buffer_t *buffer, side_t side, int64_t behind,
                  const char *what)
{
    if (!buffer->bytes)
        return;
    const layout_t *layout = &stream->layouts[side];
    messages_check(stream->bench, (messages_t){buffer, layout, 0, 1},
                   content_of(stream, stream->singles + stream->batches - behind), what);
    if (stream->batches)
        messages_check(stream->bench, (messages_t){buffer, layout, 1, stream->messages},
                       content_of(stream, stream->batches - behind), what);
}

void stream_close(stream_t *stream)
{
    const bench_t *bench = stream->bench;
    /* Before the unlock, which would make up for a flush or a wait that returned early. */
    window_settle(bench, &stream->window);
    if (reads_target(stream->operation))
        check(stream, &stream->origin, ORIGIN, 0, "the origin's buffer");
    else
        check(stream, &stream->window.memory, TARGET, 0, "the window");
    check(stream, &stream->result, ORIGIN, 1, "the fetched values");
    barrier(bench);

    if (bench->is_origin)
        must(farside_win_unlock(stream->window.win, bench->partner));
    window_destroy(bench, &stream->window);
    buffer_destroy(bench, &stream->origin);
    buffer_destroy(bench, &stream->result);
    for (side_t side = ORIGIN; side < SIDES; side++)
        layout_destroy(&stream->layouts[side]);
    free(stream->requests);
}
