#include "timing.h"

#include <stdlib.h>

#include "clock.h"

enum { SAMPLES = 7, FEWEST_SAMPLES = 3, MANY_ITERATIONS = 16 };

typedef struct series {
    int64_t iterations;
    double seconds[SAMPLES];
} series_t;

static uint64_t messages_sent(const bench_t *bench)
{
    farside_stats_t stats = {.struct_size = sizeof stats};
    must(farside_context_stats(bench->context, &stats));
    return stats.frames_sent;
}

static double take_sample(bench_t *bench, timing_t *timing, int64_t iterations)
{
    report_progress(&bench->report);
    barrier(bench);
    /* Refills the caches, and lines up ranks that left the barrier at different times. */
    if (iterations >= MANY_ITERATIONS)
        timing->run(timing->arg, 1);
    uint64_t messages = messages_sent(bench);
    double start = seconds_now();
    timing->run(timing->arg, iterations);
    double seconds = seconds_now() - start;
    timing->messages = (double)(messages_sent(bench) - messages) / (double)iterations;
    return largest_of_all(bench, seconds);
}

/* How many iterations fill one sample. */
static int64_t calibrate(bench_t *bench, timing_t *timing)
{
    take_sample(bench, timing, 1); /* pays for connections and page faults */
    if (bench->options.iterations)
        return bench->options.iterations;
    double wanted = bench->options.seconds / SAMPLES;
    for (int64_t iterations = 1;; iterations *= 4) {
        double seconds = take_sample(bench, timing, iterations);
        if (seconds > wanted / 4 || iterations > INT32_MAX)
            return clamp((int64_t)((double)iterations * wanted / seconds), 1, 4 * iterations);
    }
}

static int compare_numbers(const void *a, const void *b)
{
    double x = *(const double *)a;
    double y = *(const double *)b;
    return (x > y) - (x < y);
}

void measure(bench_t *bench, timing_t *timings, int count)
{
    series_t *series = allocate((size_t)count, sizeof *series);
    for (int i = 0; i < count; i++)
        series[i].iterations = calibrate(bench, &timings[i]);

    int most = bench->options.iterations ? 1 : SAMPLES;
    int taken = 0;
    for (double left = 4 * count * bench->options.seconds;
         taken < most && (taken < FEWEST_SAMPLES || left > 0); taken++) {
        for (int i = 0; i < count; i++) {
            series[i].seconds[taken] = take_sample(bench, &timings[i], series[i].iterations);
            left -= series[i].seconds[taken];
        }
    }
    for (int i = 0; i < count; i++) {
        qsort(series[i].seconds, (size_t)taken, sizeof(double), compare_numbers);
        timings[i].seconds = series[i].seconds[taken / 2] / (double)series[i].iterations;
    }
    free(series);
}
