/* A random exchange, and the naive model that it is checked against. All calls use `world`. */
#ifndef EXCHANGE_SCENARIO_H
#define EXCHANGE_SCENARIO_H

#include "support/harness.h"
#include "support/shape.h"

/* One buffer of a rank. Each block has a stretch of it to itself. */
typedef struct {
    const memory_t *memory;
    char *buffer;
    int64_t bytes;
    shape_t shapes[MAX_RANKS];
    farside_exchange_block_t blocks[MAX_RANKS];
} side_t;

typedef struct {
    uint64_t seed; /* The same on all ranks. */
    int run;
    side_t send;
    side_t receive;
    farside_exchange_t *plan;
} scenario_t;

/* Blocks of 8 to `most_bytes` bytes; if `sparse`, a third of them are empty. Local. */
scenario_t scenario_describe(uint64_t seed, int64_t most_bytes, bool sparse, const memory_t *send,
                             const memory_t *receive);

/* Collective. The datatypes are freed at once. */
void scenario_plan(scenario_t *scenario, uint64_t flags);

/* farside_exchange_create() on the scenario's buffers and blocks, as they are now. */
farside_status_t scenario_create(scenario_t *scenario, uint64_t flags);

/* Fills the send buffer with the next run's data, and the receive buffer with a marker. */
void scenario_load(scenario_t *scenario);

/* Every byte of the receive buffer, gaps too, must be as after the run, or as before it. */
void scenario_check(const scenario_t *scenario);
void scenario_check_untouched(const scenario_t *scenario);

/* Loads, runs and checks, with no synchronisation between the ranks. */
void scenario_run(scenario_t *scenario, int runs);

/* The plan must have that back end on all ranks, for a reason that contains `reason`. */
void scenario_expect(const scenario_t *scenario, const char *backend, const char *reason);

/* Collective if there is a plan. */
void scenario_end(scenario_t *scenario);

#endif
