/* Threads of rank 0 accumulate, each on a target of its own, while the targets sleep. */
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "buffer.h"
#include "catalog.h"
#include "clock.h"

enum { SAMPLES = 5, NAP_MICROSECONDS = 20000 };

typedef struct worker {
    pthread_t thread;
    const window_t *window;
    int target;
    int64_t batch;
    double seconds;
    uint64_t added; /* in all samples */
    double rate;
} worker_t;

static void *add_for_a_while(void *arg)
{
    worker_t *worker = arg;
    const window_t *window = worker->window;
    const farside_type_t *word = FARSIDE_TYPE(UINT64);
    const uint64_t one = 1;
    uint64_t count = 0;
    double start = seconds_now(), elapsed;
    do {
        for (int64_t i = 0; i < worker->batch; i++, count++)
            must(farside_accumulate(window->win, &one, 1, word, worker->target,
                                    window->starts[worker->target], 1, word, FARSIDE_OP_SUM));
        must(farside_win_flush(window->win, worker->target));
        elapsed = seconds_now() - start;
    } while (elapsed < worker->seconds);
    worker->added += count;
    worker->rate = (double)count / elapsed;
    return NULL;
}

/* The rank may be pinned to one core, so its threads get all that the system allows. */
static double run_workers(worker_t *workers, int count)
{
    cpu_set_t everywhere;
    CPU_ZERO(&everywhere);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        CPU_SET(cpu, &everywhere);
    pthread_attr_t unpinned;
    pthread_attr_init(&unpinned);
    pthread_attr_setaffinity_np(&unpinned, sizeof everywhere, &everywhere);
    for (int i = 0; i < count; i++)
        if (pthread_create(&workers[i].thread, &unpinned, add_for_a_while, &workers[i]) != 0)
            die(EXIT_FAILURE, "cannot start thread %d", i);
    pthread_attr_destroy(&unpinned);
    double rate = 0;
    for (int i = 0; i < count; i++) {
        pthread_join(workers[i].thread, NULL);
        rate += workers[i].rate;
    }
    return rate;
}

/* The targets sleep until their counter says that the sample is over. */
static double take_sample(bench_t *bench, const window_t *window, worker_t *workers, int count)
{
    const farside_type_t *word = FARSIDE_TYPE(UINT64);
    report_progress(&bench->report);
    barrier(bench);
    double rate = bench->rank == 0 ? run_workers(workers, count) : 0;
    for (int rank = 1; bench->rank == 0 && rank < bench->ranks; rank++)
        must(farside_put_notify(window->win, NULL, 0, word, rank, window->starts[rank], 0, word, 0,
                                NULL));
    for (uint64_t over = bench->rank == 0; !over;) {
        usleep(NAP_MICROSECONDS);
        must(farside_notify_reset(window->win, 0, &over));
    }
    return sum_of_all(bench, rate);
}

static void measure_threads(bench_t *bench, const window_t *window, worker_t *workers, int targets)
{
    double alone = 0;
    for (int count = 1, last = 0; last < targets;
         count = (int)clamp(2 * (int64_t)count, 0, targets)) {
        double best = 0;
        for (int sample = 0; sample < SAMPLES; sample++) {
            double rate = take_sample(bench, window, workers, count);
            best = rate > best ? rate : best;
        }
        alone = count == 1 ? best : alone;
        cell_t row[] = {NUMBER_CELL("threads", "Threads", last = count, 0),
                        NUMBER_CELL("rate_mops", "Rate (M/s)", best / 1e6, 3),
                        NUMBER_CELL("of_one", "Ratio", best / alone, 2),
                        TEXT_CELL("route", "Route", window_route(window))};
        report_row(&bench->report, row, COUNT_OF(row));
    }
}

void run_threads(bench_t *bench, int variant)
{
    (void)variant;
    farside_context_t *single = bench->context;
    farside_context_options_t options = {sizeof options, .flags = FARSIDE_CONTEXT_THREADS,
                                         .job_size = bench->ranks};
    must(farside_context_create(&options, &bench->context));
    window_t window = window_create(bench, 8, 0);
    int targets = bench->ranks > 1 ? bench->ranks - 1 : 1;
    worker_t *workers = allocate((size_t)targets, sizeof *workers);
    for (int i = 0; i < targets; i++)
        workers[i] = (worker_t){.window = &window,
                                .target = (i + 1) % bench->ranks,
                                .batch = bench->options.batch,
                                .seconds = bench->options.seconds};
    must(farside_win_lock_all(window.win, 0));
    measure_threads(bench, &window, workers, targets);
    must(farside_win_unlock_all(window.win));
    window_settle(bench, &window);
    uint64_t added = 0;
    for (int i = 0; i < targets; i++)
        added += workers[i].added;
    expect_word(bench, "the sum of the targets' counters",
                (uint64_t)sum_of_all(bench, (double)window_word(bench, &window, 0)),
                (uint64_t)sum_of_all(bench, (double)added));
    window_destroy(bench, &window);
    must(farside_context_destroy(bench->context));
    bench->context = single;
    free(workers);
}
