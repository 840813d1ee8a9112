/* Windows of the current flavour, zeroed, with displacements in bytes. */
#ifndef SYSTEM_WINDOW_H
#define SYSTEM_WINDOW_H

#include "world.h"

/* Where buffers come from, and how the CPU reaches them. Copies are complete on return. */
typedef struct {
    void *(*allocate)(int64_t bytes);
    void (*release)(void *memory);
    void (*write)(void *memory, const void *host, int64_t bytes);
    void (*read)(void *host, const void *memory, int64_t bytes);
} memory_t;

extern const memory_t heap_memory;
extern const memory_t mapped_memory;

#define BYTE FARSIDE_TYPE(BYTE)
#define WORD FARSIDE_TYPE(INT64)

typedef struct {
    int64_t bytes;
    uint64_t hints;
    uint64_t flags;
    int64_t counters;
    const memory_t *memory; /* If set, created and dynamic windows expose this kind. */
} window_spec_t;

typedef struct {
    farside_win_t *win;
    void *base;
    int64_t at[MAX_RANKS];  /* The displacement of each rank's first byte. */
    const memory_t *memory; /* Null if the window allocated it. */
} window_t;

/* All of these are collective. The locked forms stay in an epoch of lock_all. */
window_t open_as(window_spec_t spec);
window_t open_window(int64_t bytes);
window_t open_locked(int64_t bytes);
void close_window(window_t *w);
void close_locked(window_t *w);

/* Under lock_all: completes all ranks' operations, and makes them and local stores visible. */
void settle(const window_t *w);

/* After a barrier, makes what has been completed visible to local loads. */
void meet(const window_t *w);

bool is_dynamic(void);

/* The route that the set-up and the flavour call for, for contiguous data. */
farside_route_t expected_route(int rank);

farside_stats_t stats_of(const window_t *w);
farside_traffic_t traffic_of(const window_t *w, farside_route_t route);

/* Operations on the 64-bit word number `word` of a rank, under a lock. Those that fetch, flush. */
void put_word(const window_t *w, const int64_t *value, int rank, int64_t word);
int64_t get_word(const window_t *w, int rank, int64_t word);
int64_t fetch_word(const window_t *w, int64_t operand, int rank, int64_t word, farside_op_t op);

/* Takes a lock, and returns only when it has been granted. */
void hold_lock(const window_t *w, farside_lock_kind_t kind, int rank);

static inline int64_t *words_of(const window_t *w)
{
    return w->base;
}

/* `count` words from malloc: `first`, `first + step`, and so on. */
int64_t *series(int64_t count, int64_t first, int64_t step);

/* `count` elements, `step` elements apart. */
farside_type_t *strided(int64_t count, int64_t step, const farside_type_t *element);

#endif
