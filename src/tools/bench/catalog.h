/* The benchmarks. */
#ifndef FS_BENCH_CATALOG_H
#define FS_BENCH_CATALOG_H

#include "bench.h"

/* The options that a benchmark heeds, and what it asks of the sizes. */
enum {
    TAKES_WINDOW = 1 << 0,
    TAKES_LAYOUT = 1 << 1,
    TAKES_DEVICE = 1 << 2,
    NEEDS_DOUBLES = 1 << 3,
    NEEDS_SQUARES = 1 << 4
};

typedef struct benchmark {
    const char *name;
    const char *summary;
    /* Collective; it writes the rows of one table. */
    void (*run)(bench_t *bench, int variant);
    int variant;
    unsigned traits;
} benchmark_t;

/* Up to a null name. */
extern const benchmark_t catalog[];

/* Exits if the options name a benchmark that does not exist, or do not suit one. */
void catalog_check(const options_t *options);

/* Runs the benchmarks that the options name, or the tour. */
void catalog_run(bench_t *bench);

void run_transfer(bench_t *bench, int operation);
void run_atomics(bench_t *bench, int variant);
void run_sync(bench_t *bench, int variant);
void run_busy(bench_t *bench, int variant);
void run_notify(bench_t *bench, int variant);
void run_creation(bench_t *bench, int variant);
void run_gups(bench_t *bench, int variant);
void run_hash(bench_t *bench, int variant);
void run_transpose(bench_t *bench, int variant);
void run_scaling(bench_t *bench, int variant);
void run_footprint(bench_t *bench, int variant);
void run_peers(bench_t *bench, int variant);
void run_threads(bench_t *bench, int variant);

/* The order of the square matrix of complex doubles that fills `bytes`; zero if there is none. */
int64_t transpose_order(int64_t bytes);

/* The options' sizes; or else `first`, and each `factor` times the one before, up to `last`. */
typedef struct sizes {
    int64_t bytes[MOST_SIZES];
    int count;
} sizes_t;

sizes_t sizes_or(const options_t *options, int64_t first, int64_t last, int64_t factor);

#endif
