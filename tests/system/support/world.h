/* What a rank knows while it runs a case, and how ranks coordinate without using windows. */
#ifndef SYSTEM_WORLD_H
#define SYSTEM_WORLD_H

#include <stdatomic.h>
#include <sys/types.h>

#include "check.h"
#include "setup.h"

enum { MAX_RANKS = 8 };

/* The ways in which a window gets its memory. "Mapped" memory comes from farside_alloc(). */
typedef enum {
    CREATE_HEAP,
    CREATE_MAPPED,
    ALLOCATE,
    SHARED,
    DYNAMIC_HEAP,
    DYNAMIC_MAPPED,
    FLAVORS
} flavor_t;

/* Memory that all ranks and their parent share. */
typedef struct {
    _Atomic int position; /* The case that is running. */
    _Atomic int finished; /* Ranks that came to their end, or died on purpose. */
    struct {
        pid_t pid;
        _Atomic int step;
        size_t address_bytes;
        uint8_t address[FARSIDE_MAX_ADDRESS_BYTES];
    } ranks[MAX_RANKS];
    _Alignas(64) uint8_t scratch[256 * MIB]; /* For a case's own use; its contents are undefined. */
} board_t;

typedef struct {
    int rank;
    int size;
    int next; /* The neighbours in a ring. */
    int previous;
    unsigned setup;
    flavor_t flavor;
    uint64_t seed;
    int64_t seconds; /* How long a soak lasts. */
    farside_context_t *context;
    farside_group_t group;
    const farside_group_t *launched;
    board_t *board;
} world_t;

extern world_t world;

/* Enters the set-up as one rank of `group`, and makes the context. */
void world_join(const farside_group_t *group);

/* Replaces the context, to use other options or settings. Collective. */
void world_renew_context(const farside_context_options_t *options);

/* Changes a variable for the rest of the process's life, and renews the context. Collective. */
void world_set(const char *name, const char *value);

static inline bool with(unsigned words)
{
    return world.setup & words;
}

/* Under "hosts", the lower half of the ranks is on host 0. */
int host_of(int rank);

/* These call farside only under manual progress. */
void barrier(void);
void allgather(const void *mine, void *all, size_t bytes);
void pass_time(int milliseconds);

/* One-way signals that also work once a rank has died. Steps rise, from zero in each case. */
void reach_step(int step);
void await_step(int rank, int step);

int64_t now_ms(void);

#endif
