#include "bench.h"

#include <inttypes.h>
#include <stdlib.h>

static void serve_windows(void *context)
{
    must(farside_progress(context, NULL));
}

void bench_start(bench_t *bench, const options_t *options, const farside_group_t *group)
{
    *bench = (bench_t){.options = *options,
                       .group = group,
                       .rank = group->rank,
                       .ranks = group->size,
                       .pairs = group->size > 1 ? group->size / 2 : 1};
    int distance = bench->ranks / 2;
    bench->is_origin = bench->rank < bench->pairs;
    bench->is_target = bench->rank >= distance && bench->rank < distance + bench->pairs;
    bench->partner = bench->is_origin ? bench->rank + distance : bench->rank - distance;
    farside_context_options_t for_job = {sizeof for_job, .job_size = group->size};
    must(farside_context_create(&for_job, &bench->context));
    must(farside_launch_set_idle(group, serve_windows, bench->context));
}

void bench_finish(bench_t *bench)
{
    barrier(bench);
    must(farside_launch_set_idle(bench->group, NULL, NULL));
    must(farside_context_destroy(bench->context));
}

void barrier(const bench_t *bench)
{
    must(farside_launch_barrier(bench->group));
}

void allgather(const bench_t *bench, const void *mine, void *all, size_t bytes)
{
    must((farside_status_t)bench->group->allgather(bench->group->arg, mine, all, bytes));
}

static double *gather_numbers(const bench_t *bench, double mine)
{
    double *all = allocate((size_t)bench->ranks, sizeof *all);
    allgather(bench, &mine, all, sizeof mine);
    return all;
}

double largest_of_all(const bench_t *bench, double mine)
{
    double *all = gather_numbers(bench, mine);
    double largest = mine;
    for (int rank = 0; rank < bench->ranks; rank++)
        if (all[rank] > largest)
            largest = all[rank];
    free(all);
    return largest;
}

double sum_of_all(const bench_t *bench, double mine)
{
    double *all = gather_numbers(bench, mine);
    double sum = 0;
    for (int rank = 0; rank < bench->ranks; rank++)
        sum += all[rank];
    free(all);
    return sum;
}

void die_of_word(const bench_t *bench, const char *what, uint64_t found, uint64_t expected)
{
    die(EXIT_FAILURE, "WRONG DATA on rank %d: %s is %#" PRIx64 ", not %#" PRIx64, bench->rank, what,
        found, expected);
}
