/* What a rank holds, and what an idle poll costs it, as more and more of its peers are in use. */
#include <stdlib.h>

#include "buffer.h"
#include "catalog.h"
#include "clock.h"
#include "usage.h"

enum { WORDS = 8192, ROUNDS = 4, SETTLING_POLLS = 8192, POLLS_PER_SAMPLE = 7, SAMPLES = 200 };

/* Shared pages count in proportion, so the sum over the ranks is what the host pays. */
static double own_mib(const char *label)
{
    return usage_mib("/proc/self/smaps_rollup", label);
}

/* A function of its own, for profilers. */
__attribute__((noinline)) void poll_idly(const bench_t *bench);

void poll_idly(const bench_t *bench)
{
    must(farside_progress(bench->context, NULL));
}

/* The quickest of many short samples, since the others include yields of the core. */
static double idle_poll_seconds(const bench_t *bench)
{
    double best = 1;
    for (int i = 0; i < SETTLING_POLLS; i++)
        must(farside_progress(bench->context, NULL));
    barrier(bench);
    for (int sample = 0; sample < SAMPLES; sample++) {
        double start = seconds_now();
        for (int i = 0; i < POLLS_PER_SAMPLE; i++)
            poll_idly(bench);
        double seconds = seconds_now() - start;
        best = seconds < best ? seconds : best;
    }
    return best / POLLS_PER_SAMPLE;
}

/* Noncontiguous, so that on private memory it all goes through the queues. */
static void add_to_peers(const bench_t *bench, const window_t *window, const uint64_t *ones,
                         int peers)
{
    farside_type_t *spaced;
    must(farside_type_vector(WORDS, 1, 16, FARSIDE_TYPE(UINT64), &spaced));
    must(farside_win_lock_all(window->win, 0));
    for (int step = 0; step < ROUNDS * peers; step++) {
        int rank = (bench->rank + 1 + step % peers) % bench->ranks;
        must(farside_accumulate(window->win, ones, WORDS, FARSIDE_TYPE(UINT64), rank,
                                window->starts[rank], 1, spaced, FARSIDE_OP_SUM));
    }
    must(farside_win_unlock_all(window->win));
    must(farside_type_free(spaced));
    window_settle(bench, window);
}

static void report_usage(bench_t *bench, int peers)
{
    double poll = idle_poll_seconds(bench);
    barrier(bench);
    double shared = own_mib("Pss_Shmem:"), private = own_mib("Pss_Anon:");
    double descriptors = largest_of_all(bench, usage_descriptors());
    shared = sum_of_all(bench, shared) / bench->ranks;
    private = sum_of_all(bench, private) / bench->ranks;
    poll = sum_of_all(bench, poll) / bench->ranks;
    cell_t row[] = {NUMBER_CELL("peers", "Peers in use", peers, 0),
                    NUMBER_CELL("shared_mib", "Shared (MiB)", shared, 2),
                    NUMBER_CELL("private_mib", "Private (MiB)", private, 2),
                    NUMBER_CELL("descriptors", "Descriptors", descriptors, 0),
                    NUMBER_CELL("poll_ns", "Idle poll (ns)", 1e9 * poll, 1)};
    report_row(&bench->report, row, COUNT_OF(row));
}

void run_peers(bench_t *bench, int variant)
{
    (void)variant;
    uint64_t *ones = allocate(WORDS, sizeof *ones), sum = 0;
    for (int i = 0; i < WORDS; i++)
        ones[i] = 1;
    window_t window = window_create(bench, (int64_t)16 * WORDS, 0);
    int all = bench->ranks > 1 ? bench->ranks - 1 : 1;
    for (int peers = 1, last = 0; last < all; peers = (int)clamp(4 * peers + 3, 0, all)) {
        report_progress(&bench->report);
        add_to_peers(bench, &window, ones, peers);
        sum += (uint64_t)ROUNDS * (uint64_t)peers;
        for (int64_t i = 0; i < WORDS; i++)
            expect_word(bench, "a sum from the peers", window_word(bench, &window, 2 * i), sum);
        report_usage(bench, last = peers);
    }
    window_destroy(bench, &window);
    free(ones);
}
