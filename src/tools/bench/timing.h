/* How long things take. */
#ifndef FS_BENCH_TIMING_H
#define FS_BENCH_TIMING_H

#include "bench.h"

typedef struct timing {
    /* Called on every rank with the same count. A rank with no part in it just returns. */
    void (*run)(void *arg, int64_t iterations);
    void *arg;
    /* Results, for one iteration. */
    double seconds;  /* on the slowest rank; the median of several samples */
    double messages; /* that this rank sent */
} timing_t;

/* Collective. The timings' samples alternate, so that a change in the machine's mood hits all. */
void measure(bench_t *bench, timing_t *timings, int count);

#endif
