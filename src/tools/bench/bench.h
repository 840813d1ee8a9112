/* One rank's view of a run: its role, and how it meets the others. */
#ifndef FS_BENCH_BENCH_H
#define FS_BENCH_BENCH_H

#include <farside/farside.h>

#include "../tool.h"
#include "options.h"
#include "report.h"

typedef struct bench {
    options_t options;
    const farside_group_t *group;
    farside_context_t *context;
    struct device *device; /* null unless the options name device memory */
    report_t report;
    int rank;
    int ranks;
    /* Origin i works on target i + pairs. A lone rank is both; an odd one out is neither. */
    int pairs;
    int partner;
    bool is_origin;
    bool is_target;
} bench_t;

void bench_start(bench_t *bench, const options_t *options, const farside_group_t *group);
void bench_finish(bench_t *bench);

/* Collective. A rank serves its windows while it waits in these. */
void barrier(const bench_t *bench);
void allgather(const bench_t *bench, const void *mine, void *all, size_t bytes);
double largest_of_all(const bench_t *bench, double mine);
double sum_of_all(const bench_t *bench, double mine);

_Noreturn void die_of_word(const bench_t *bench, const char *what, uint64_t found,
                           uint64_t expected);

static inline void expect_word(const bench_t *bench, const char *what, uint64_t found,
                               uint64_t expected)
{
    if (found != expected)
        die_of_word(bench, what, found, expected);
}

/* The finaliser of SplitMix64: a bijection that looks random, and maps only zero to zero. */
static inline uint64_t scramble(uint64_t x)
{
    x = (x ^ (x >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    x = (x ^ (x >> 27)) * UINT64_C(0x94d049bb133111eb);
    return x ^ (x >> 31);
}

static inline int64_t clamp(int64_t value, int64_t least, int64_t most)
{
    if (value > most)
        value = most;
    return value < least ? least : value;
}

#endif
