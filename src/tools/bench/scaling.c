/*
 * Does cost grow with the work alone? Each row does the same work twice: in ten small pieces, and
 * in one large one. Where it can, both touch the same amount of memory, so that caches favour
 * neither.
 */
#include <stdlib.h>

#include "catalog.h"
#include "stream.h"
#include "timing.h"

enum { SMALL, LARGE, SCALES, FACTOR = 10 };

/* Seconds are for the whole of the work. */
static void report_scaling(bench_t *bench, const char *name, int64_t small, double small_seconds,
                           double large_seconds)
{
    double nanoseconds = 1e9 / (double)(FACTOR * small);
    cell_t row[] = {TEXT_CELL("name", "Unit", name),
                    NUMBER_CELL("small", "Small", small, 0),
                    NUMBER_CELL("large", "Large", FACTOR * small, 0),
                    NUMBER_CELL("small_ns", "Each, small (ns)", nanoseconds * small_seconds, 3),
                    NUMBER_CELL("large_ns", "Each, large (ns)", nanoseconds * large_seconds, 3),
                    NUMBER_CELL("growth", "Growth", large_seconds / small_seconds, 2)};
    report_row(&bench->report, row, COUNT_OF(row));
}

/* One message of ten times the size, or a batch of ten. */
static void scale_message(bench_t *bench, const char *name, layout_kind_t layout, int64_t units,
                          int64_t unit_bytes)
{
    bench->options.layout[TARGET] = layout;
    stream_t streams[SCALES];
    stream_open(&streams[SMALL], bench, PUT, units * unit_bytes, FACTOR);
    stream_open(&streams[LARGE], bench, PUT, FACTOR * units * unit_bytes, 1);
    timing_t timings[SCALES] = {{.run = stream_run_batches, .arg = &streams[SMALL]},
                                {.run = stream_run_batches, .arg = &streams[LARGE]}};
    measure(bench, timings, SCALES);
    stream_close(&streams[SMALL]);
    stream_close(&streams[LARGE]);
    bench->options.layout[TARGET] = LAYOUT_CONTIGUOUS;
    report_scaling(bench, name, units, timings[SMALL].seconds, timings[LARGE].seconds);
}

static void scale_batch(bench_t *bench, const char *name, operation_t operation, int64_t count)
{
    stream_t streams[SCALES];
    stream_open(&streams[SMALL], bench, operation, 8, count);
    stream_open(&streams[LARGE], bench, operation, 8, FACTOR * count);
    timing_t timings[SCALES] = {{.run = stream_run_batches, .arg = &streams[SMALL]},
                                {.run = stream_run_batches, .arg = &streams[LARGE]}};
    measure(bench, timings, SCALES);
    stream_close(&streams[SMALL]);
    stream_close(&streams[LARGE]);
    report_scaling(bench, name, count, FACTOR * timings[SMALL].seconds, timings[LARGE].seconds);
}

/* Objects that are all made, then each used once, then all freed. */
typedef struct crowd {
    const bench_t *bench;
    int64_t count;
    uint64_t stamp; /* differs in each iteration */
} crowd_t;

static void cycle_windows(void *arg, int64_t iterations)
{
    crowd_t *crowd = arg;
    const bench_t *bench = crowd->bench;
    window_t *windows = allocate((size_t)crowd->count, sizeof *windows);
    for (; iterations > 0; iterations--, crowd->stamp += (uint64_t)crowd->count) {
        for (int64_t i = 0; i < crowd->count; i++)
            windows[i] = window_create(bench, 8, 0);
        for (int64_t i = 0; bench->is_origin && i < crowd->count; i++) {
            uint64_t word = crowd->stamp + (uint64_t)i;
            must(farside_win_lock(windows[i].win, FARSIDE_LOCK_SHARED, bench->partner, 0));
            must(
                farside_put_bytes(windows[i].win, &word, 8, bench->partner, windows[i].at_partner));
            must(farside_win_unlock(windows[i].win, bench->partner));
        }
        for (int64_t i = 0; i < crowd->count; i++) {
            window_settle(bench, &windows[i]);
            if (bench->is_target)
                expect_word(bench, "the word in a window", window_word(bench, &windows[i], 0),
                            crowd->stamp + (uint64_t)i);
            window_destroy(bench, &windows[i]);
        }
    }
    free(windows);
}

/* Visits 0 to count - 1 out of order, since a sorted order would flatter a list. */
static int64_t shuffled(const crowd_t *crowd, int64_t i)
{
    const int64_t prime = 7919;
    return i * prime % crowd->count;
}

/* Every second word of the target's buffer is a region of its own. */
static void use_regions(const crowd_t *crowd, const window_t *window, uint64_t *words,
                        int64_t at_partner)
{
    const bench_t *bench = crowd->bench;
    for (int64_t i = 0; bench->is_target && i < crowd->count; i++)
        must(farside_win_attach(window->win, &words[2 * shuffled(crowd, i)], 8));
    window_settle(bench, window);
    if (bench->is_origin) {
        must(farside_win_lock(window->win, FARSIDE_LOCK_SHARED, bench->partner, 0));
        for (int64_t i = 0; i < crowd->count; i++) {
            words[2 * i + 1] = crowd->stamp + (uint64_t)i;
            must(farside_put_bytes(window->win, &words[2 * i + 1], 8, bench->partner,
                                   at_partner + 16 * i));
        }
        must(farside_win_unlock(window->win, bench->partner));
    }
    window_settle(bench, window);
    for (int64_t i = 0; bench->is_target && i < crowd->count; i++) {
        int64_t region = shuffled(crowd, i);
        expect_word(bench, "the word in a region", words[2 * region],
                    crowd->stamp + (uint64_t)region);
        must(farside_win_detach(window->win, &words[2 * region]));
    }
}

static void cycle_attachments(void *arg, int64_t iterations)
{
    crowd_t *crowd = arg;
    const bench_t *bench = crowd->bench;
    window_t window = window_create(bench, 0, 0);
    buffer_t buffer = buffer_create(bench, bench->options.memory[TARGET], 16 * crowd->count);
    int64_t address = (int64_t)(intptr_t)buffer.data;
    allgather(bench, &address, window.starts, sizeof address);
    for (; iterations > 0; iterations--, crowd->stamp += (uint64_t)crowd->count)
        use_regions(crowd, &window, (void *)buffer.data, window.starts[bench->partner]);
    window_destroy(bench, &window);
    buffer_destroy(bench, &buffer);
}

static void scale_crowd(bench_t *bench, const char *name, void (*cycle)(void *, int64_t),
                        int64_t count)
{
    crowd_t crowds[SCALES] = {{bench, count, 1}, {bench, FACTOR * count, UINT32_MAX}};
    timing_t timings[SCALES] = {{.run = cycle, .arg = &crowds[SMALL]},
                                {.run = cycle, .arg = &crowds[LARGE]}};
    measure(bench, timings, SCALES);
    report_scaling(bench, name, count, FACTOR * timings[SMALL].seconds, timings[LARGE].seconds);
}

void run_scaling(bench_t *bench, int variant)
{
    (void)variant;
    const options_t given = bench->options;
    bench->options.layout[ORIGIN] = bench->options.layout[TARGET] = LAYOUT_CONTIGUOUS;
    scale_message(bench, "bytes", LAYOUT_CONTIGUOUS, 1 << 20, 1);
    scale_message(bench, "strided_blocks", LAYOUT_STRIDED, 10000, given.block);
    scale_message(bench, "indexed_blocks", LAYOUT_INDEXED, 10000, given.block);
    scale_batch(bench, "puts_in_flight", PUT, 10000);
    scale_batch(bench, "rgets_in_flight", RGET, 10000);
    scale_crowd(bench, "live_windows", cycle_windows, 100);
    bench->options.flavor = FARSIDE_FLAVOR_DYNAMIC;
    scale_crowd(bench, "attachments", cycle_attachments, 1000);
    bench->options = given;
}
