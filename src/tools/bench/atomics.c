/* Single-word atomics. Each adds one to a word, so every fetched value is known in advance. */
#include <stdlib.h>

#include "buffer.h"
#include "catalog.h"
#include "timing.h"

typedef struct counters {
    const bench_t *bench;
    bool swaps; /* compare_and_swap in place of fetch_and_op */
    farside_win_t *win;
    int64_t disp;
    int64_t words;
    uint64_t *fetched;
    uint64_t value; /* of every word */
} counters_t;

static void count_up(void *arg, int64_t iterations)
{
    counters_t *counters = arg;
    const bench_t *bench = counters->bench;
    const uint64_t one = 1;
    uint64_t value = counters->value;
    counters->value += (uint64_t)iterations;
    for (; bench->is_origin && value < counters->value; value++) {
        uint64_t next = value + 1;
        for (int64_t i = 0; i < counters->words; i++) {
            int64_t disp = counters->disp + 8 * i;
            if (counters->swaps)
                must(farside_compare_and_swap(counters->win, &next, &value, &counters->fetched[i],
                                              FARSIDE_ELEMENT_UINT64, bench->partner, disp));
            else
                must(farside_fetch_and_op(counters->win, &one, &counters->fetched[i],
                                          FARSIDE_ELEMENT_UINT64, bench->partner, disp,
                                          FARSIDE_OP_SUM));
        }
        must(farside_win_flush(counters->win, bench->partner));
        for (int64_t i = 0; i < counters->words; i++)
            expect_word(bench, "a fetched value", counters->fetched[i], value);
    }
}

static void measure_atomic(bench_t *bench, const char *name, bool swaps)
{
    int64_t batch = bench->options.batch;
    window_t window = window_create(bench, 8 * (1 + batch), word_hints(bench));
    counters_t single = {.bench = bench,
                         .swaps = swaps,
                         .win = window.win,
                         .disp = window.at_partner,
                         .words = 1,
                         .fetched = allocate((size_t)batch, sizeof(uint64_t))};
    counters_t many = single;
    many.disp += 8;
    many.words = batch;

    timing_t timings[] = {{.run = count_up, .arg = &single}, {.run = count_up, .arg = &many}};
    must(farside_win_lock_all(window.win, 0));
    measure(bench, timings, COUNT_OF(timings));
    must(farside_win_unlock_all(window.win));
    window_settle(bench, &window);
    for (int64_t i = 0; bench->is_target && i <= batch; i++)
        expect_word(bench, "a counter", window_word(bench, &window, i),
                    i ? many.value : single.value);
    const char *route = window_route(&window);
    window_destroy(bench, &window);
    free(single.fetched);

    double rate = 1e-6 * (double)(batch * bench->pairs) / timings[1].seconds;
    cell_t row[] = {TEXT_CELL("name", "Operation", name),
                    NUMBER_CELL("latency_us", "Latency (us)", 1e6 * timings[0].seconds, 3),
                    NUMBER_CELL("rate_mops", "Rate (M/s)", rate, 3),
                    NUMBER_CELL("messages", "Messages", timings[0].messages, 2),
                    TEXT_CELL("route", "Route", route)};
    report_row(&bench->report, row, COUNT_OF(row));
}

void run_atomics(bench_t *bench, int variant)
{
    (void)variant;
    measure_atomic(bench, "fetch_and_op", false);
    measure_atomic(bench, "compare_and_swap", true);
}
