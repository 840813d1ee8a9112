/* Latency, rate and bandwidth of put, get and accumulate, over a sweep of sizes. */
#include "catalog.h"
#include "reference.h"
#include "stream.h"
#include "timing.h"

/* A batch stops growing here, so that large messages are measured from the caches as well. */
enum { BATCH_BYTES = 4 << 20 };

enum { SINGLES, BATCHES, REFERENCE, TIMINGS };

static void measure_size(bench_t *bench, operation_t operation, int64_t bytes)
{
    const options_t *options = &bench->options;
    int64_t extent = all_contiguous(options) ? bytes : bytes * options->stride;
    int64_t batch = clamp(BATCH_BYTES / extent, 1, options->batch);
    stream_t stream;
    stream_open(&stream, bench, operation, bytes, batch);
    reference_t reference =
        reference_create(bench, stream.layouts, reads_target(operation) ? TARGET : ORIGIN, batch,
                         accumulates(operation));
    timing_t timings[TIMINGS] = {[SINGLES] = {.run = stream_run_singles, .arg = &stream},
                                 [BATCHES] = {.run = stream_run_batches, .arg = &stream},
                                 [REFERENCE] = {.run = reference_run, .arg = &reference}};
    measure(bench, timings, TIMINGS);
    const char *route = window_route(&stream.window);
    reference_destroy(&reference);
    stream_close(&stream);

    double millions = 1e-6 * (double)(batch * bench->pairs);
    double rate = millions / timings[BATCHES].seconds;
    double reference_rate = millions / timings[REFERENCE].seconds;
    cell_t row[] = {
        NUMBER_CELL("bytes", "Size", bytes, 0),
        NUMBER_CELL("latency_us", "Latency (us)", 1e6 * timings[SINGLES].seconds, 3),
        NUMBER_CELL("rate_mops", "Rate (M/s)", rate, 4),
        NUMBER_CELL("bandwidth_mbs", "Bandwidth (MB/s)", rate * (double)bytes, 1),
        NUMBER_CELL("reference_mbs", reference.heading, reference_rate * (double)bytes, 1),
        NUMBER_CELL("of_reference", "Ratio", rate / reference_rate, 2),
        TEXT_CELL("route", "Route", route),
        TEXT_CELL("reference", NULL, reference.name),
        NUMBER_CELL("reference_us", NULL, 1e6 * timings[REFERENCE].seconds / (double)batch, 3),
        NUMBER_CELL("batch", NULL, batch, 0),
        NUMBER_CELL("messages", NULL, timings[SINGLES].messages, 2)};
    report_row(&bench->report, row, COUNT_OF(row));
}

void run_transfer(bench_t *bench, int operation)
{
    const options_t *options = &bench->options;
    int64_t first = all_contiguous(options) ? 8 : options->block;
    sizes_t sizes = sizes_or(options, first, 4 << 20, on_tour(options) ? 64 : 2);
    for (int i = 0; i < sizes.count; i++)
        measure_size(bench, operation, sizes.bytes[i]);
}
