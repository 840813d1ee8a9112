/*
 * What a run must do, by MPI and by docs/guarantees.md. All ranks share it, outside the library.
 * An operation changes the model when it is issued; the program's rules make that order the real
 * one. Ranks are world ranks throughout, unless they are called a member's.
 */
#ifndef SIM_MODEL_H
#define SIM_MODEL_H

#include "check.h"
#include "host.h"
#include "program.h"

enum { EVERYONE = -1, NOBODY = -2, MOST_HELD = 4, MOST_COUNTED = 8192 };

typedef struct slot {
    uint8_t *memory; /* null until its rank has it */
    uint8_t *model;
    int64_t bytes;
    int round;         /* that used it last */
    uint64_t notified; /* its counter has its number */
    bool detached;
    bool unknown; /* since a death has cut an operation short */
    bool in_heap; /* from farside_alloc */
} slot_t;

/* What an operation has fetched from a counter. */
typedef struct sighting {
    const struct actor *actor;
    int64_t operation;
    int64_t value;
} sighting_t;

/* One member's share of a window. */
typedef struct part {
    farside_win_t *win;
    seat_t seat;
    bool targeted; /* by some step; others may expose nothing */
    int64_t bytes;
    int64_t disp_unit;
    uint8_t *allocation; /* of a created window */
    slot_t slots[SLOTS];

    int writer; /* who has its lock for sure, or NOBODY */
    int readers;
    bool orphaned; /* the victim has asked for it, and even its unlock may die with it */
    bool refused;  /* to somebody, for that reason */

    int64_t confirmed[COUNTERS]; /* additions that are known to be complete */
    sighting_t latest[COUNTERS];
    uint8_t *fetched; /* for each counter and value, whether an addition has seen it */
} part_t;

typedef struct window {
    const step_t *step;
    int size;
    int *member_of; /* by world rank; negative for outsiders */
    host_t **hosts;
    part_t *parts;
    struct gather *gathers;
    bool freed;           /* these two while the run is planned */
    struct round *latest; /* round that has used it */
} window_t;

typedef struct round {
    int index;
    const step_t *heading;
    const step_t *steps;
    int step_count;
    window_t *window;
    int absent;                   /* the rank that has died in an earlier round, or NOBODY */
    struct round *previous_epoch; /* on its window, unless a barrier lies between */
    bool has_barrier;
    latch_t entered; /* by all living ranks, if it has a barrier */
    latch_t halfway; /* these three by the members */
    latch_t issued;
    latch_t left;
    latch_t offered; /* these two in a handover */
    latch_t taken;
    bool hands_over;
} round_t;

typedef struct hold {
    int target;
    bool exclusive;
    bool certain; /* and counted in its part; until then the lock may only have been asked for */
} hold_t;

/* A thread of a rank, in one round. */
typedef struct actor {
    int rank;
    int thread;
    host_t *host;
    round_t *round;
    window_t *window;
    farside_win_t *win;
    bool locks_all;
    bool shares_epoch; /* with other threads */
    bool failed;       /* a call has reported the death */
    hold_t holds[MOST_HELD];
    int hold_count;
    fs_list_t operations; /* not yet complete at their targets, oldest first */
} actor_t;

typedef struct rank {
    host_t host;
    actor_t actors[MOST_THREADS];
} rank_t;

typedef struct world {
    const setup_t *setup;
    rank_t *ranks;
    round_t *rounds;
    int round_count;
    latch_t started;
    latch_t ended;
    int64_t operations; /* issued so far */
    bool ends_together;
    int victim;           /* who is to die, or NOBODY */
    round_t *fatal_round; /* in which */
    int64_t death_time;   /* zero until then */
    int64_t deadline;     /* by which some call must return */
} world_t;

extern world_t world;

static inline part_t *part_of(const window_t *window, int rank)
{
    return &window->parts[window->member_of[rank]];
}

static inline bool is_member(const window_t *window, int rank)
{
    return rank >= 0 && window->member_of[rank] >= 0;
}

static inline bool has_hint(const window_t *window, uint64_t hint)
{
    return window->step->hints & hint;
}

static inline bool has_flag(const window_t *window, uint64_t flag)
{
    return window->step->flags & flag;
}

static inline bool is_passive(const round_t *round)
{
    return round->heading->kind == LOCKS || round->heading->kind == HANDOVER;
}

/* plan.c: fills in the world, with the barriers that make the program legal. */
void plan(const program_t *program);

/* windows.c: rounds that make, change, compare and free windows. */
void window_create(actor_t *actor);
void window_reattach(actor_t *actor);
void window_inspect(actor_t *actor);
void window_free(actor_t *actor);
void slot_compare(const window_t *window, int rank, int index);
void slot_refill(slot_t *slot, random_t *random);

/* Its own slots that no later round has used yet. */
void part_compare(const actor_t *actor);

/* epochs.c */
void epoch_fence(actor_t *actor);
void epoch_pscw(actor_t *actor);
void epoch_locks(actor_t *actor);
void epoch_handover(actor_t *actor);

/* locks.c. Each returns false if a death has made it fail. */
bool lock_for(actor_t *actor, const step_t *step);
bool lock_make_certain(actor_t *actor, int target);
bool lock_is_exclusive(actor_t *actor, int target);
bool flush(actor_t *actor, flush_t kind, int target);
void unlock_each(actor_t *actor);
void locks_forget(actor_t *actor);

/* access.c. The first returns false if the step had to be left out. */
bool access_perform(actor_t *actor, const step_t *step);
void access_refuse(actor_t *actor, const step_t *step);

/* run.c */
void mishap_start(const step_t *step);

#endif
