/*
 * A program is a list of rounds, each a heading and then the steps that ranks take in it. It stays
 * legal whichever steps or rounds are left out, which is what lets it shrink.
 *
 * A rank's part of a window is a row of slots. A private slot has one origin. The guarded one has
 * whoever holds the lock, or one origin for each active epoch. All add to the counters at once.
 */
#ifndef SIM_PROGRAM_H
#define SIM_PROGRAM_H

#include <stdio.h>

#include "element.h"
#include "setup.h"

enum { PRIVATE_SLOTS = 3, GUARDED_SLOT = PRIVATE_SLOTS, COUNTER_SLOT, SLOTS };
enum { COUNTERS = 4, MOST_STEPS = 4096 };

typedef enum step_kind {
    /* Headings. */
    CREATE,
    FREE,
    FENCE,
    PSCW,
    LOCKS,
    HANDOVER, /* one access, whose target waits for its notification while the epoch is open */
    REATTACH,
    INSPECT, /* each target compares all of its memory, and stores to it */
    /* Steps. */
    ACCESS,
    REFUSED, /* a call that must fail */
    COMPUTE,
    STOP,
    KILL
} step_kind_t;

typedef enum call { PUT, GET, ACCUMULATE, GET_ACCUMULATE, FETCH_AND_OP, SWAP, LOAD, STORE } call_t;

/* What becomes of an operation's request. */
typedef enum form { NO_REQUEST, WAITED, TESTED, CALLED_BACK, KEPT, DROPPED } form_t;

/* What follows an operation under a lock. */
typedef enum flush { NO_FLUSH, FLUSH, FLUSH_ALL, FLUSH_LOCAL, FLUSH_LOCAL_ALL } flush_t;

typedef enum refusal { BAD_RANK, BAD_RANGE, BAD_SIZE, BAD_OP, BAD_EPOCH, REFUSALS } refusal_t;

/* World ranks: `count` of them, `stride` apart from `first` on, and round the end. */
typedef struct members {
    int first;
    int count;
    int stride;
} members_t;

typedef struct step {
    step_kind_t kind;
    int number;    /* in the program as it was generated */
    uint64_t seed; /* for the details: data, datatypes, assertions */
    int window;    /* the number of its CREATE */
    int rank;
    int target;
    int slot;

    /* CREATE */
    farside_flavor_t flavor;
    members_t members;
    uint64_t hints;
    uint64_t flags;

    /* Epochs */
    bool nocheck;
    int lock_all_odds; /* one rank in so many takes lock_all; zero for none */

    /* REATTACH */
    bool stops_origin;
    bool attaches;

    /* ACCESS */
    call_t call;
    farside_element_t element;
    farside_op_t op;
    form_t form;
    flush_t flush;
    bool typed;
    bool notifies;
    bool exclusive;
    int repeats;

    refusal_t refusal;
    int64_t bytes; /* of an access, or of a window's slots */
    int64_t delay; /* before a stop or a death */
    int64_t time;  /* for which it computes or is stopped */
} step_t;

typedef struct program {
    setup_t setup;
    int count;
    step_t steps[MOST_STEPS];
} program_t;

static inline bool is_heading(const step_t *step)
{
    return step->kind < ACCESS;
}

static inline int member_at(const members_t *members, int index, int ranks)
{
    return (members->first + index * members->stride) % ranks;
}

/* A number below `limit` that depends only on the step and on `whom`. */
static inline int64_t step_choice(const step_t *step, int64_t whom, int64_t limit)
{
    random_t random = random_stream(step->seed, whom);
    return random_below(&random, limit);
}

void program_generate(program_t *program, uint64_t seed, const options_t *options);
void program_print(const program_t *program, FILE *stream);

#endif
