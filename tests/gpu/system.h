/* The system tests' harness, with memory from a real or fake GPU. */
#ifndef GPU_TEST_SYSTEM_H
#define GPU_TEST_SYSTEM_H

#include "runtime.h"
#include "support/harness.h"

extern const memory_t memory_of[KINDS];

/* Starts the driver in this rank, on device `rank` modulo their number. Cases begin with it. */
void join_gpu(void);

/* A created window, or a dynamic one, of zeroed memory of that kind. */
window_t open_on(kind_t kind, flavor_t flavor, int64_t bytes);

/* `count` words of that kind: `first`, `first + step`, and so on. */
int64_t *series_on(kind_t kind, int64_t count, int64_t first, int64_t step);
int64_t read_word(const void *memory, int64_t index);
void check_series_on(const void *memory, int64_t count, int64_t first, int64_t step);

extern const suite_t pairings_suite;
extern const suite_t operations_suite;
extern const suite_t driver_suite;

#endif
