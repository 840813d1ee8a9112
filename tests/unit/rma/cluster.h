/* A job on the fake ucp: each rank has a host and a context of its own. */
#ifndef FS_TESTS_CLUSTER_H
#define FS_TESTS_CLUSTER_H

#include <farside/farside.h>

#include "allocations.h"
#include "fake_ucp.h"
#include "fibers.h"
#include "unit.h"

#define BYTE FARSIDE_TYPE(BYTE)
#define INT64 FARSIDE_TYPE(INT64)

/* Values for fake_ucp.resource. */
#define VERBS "rc_mlx5/mlx5_0:1"
#define SOFT_ROCE "rc_verbs/rxe0:1"
#define TCP "tcp/lo"
#define SHARED_MEMORY "posix/memory" /* puts all ranks on one host */

typedef struct rank {
    int rank;
    farside_context_t *context;
    farside_group_t group;
    struct ucp_worker *worker; /* known once it has made progress */
    int64_t gathers;
    int64_t barriers;
    bool finished;
} rank_t;

extern rank_t ranks[MOST_FIBERS];

/* Resets the fake and the environment. A test may then change either. */
void cluster_reset(const char *resource, fake_timing_t timing);

/* Runs `body` on each rank, and fails if memory, descriptors or objects of ucp are left over. */
void cluster_run(int size, void (*body)(rank_t *self));

/* The same once for each timing, and for an old and a new UCX. */
void cluster_run_all(const char *resource, int size, void (*body)(rank_t *self));

void cluster_renew_context(rank_t *self);

/* It serves peers while it waits. */
void barrier(rank_t *self);

/* Lets some time pass while it serves peers. */
void serve(rank_t *self, int turns);

/* Zeroed words in a window that was made by farside_win_create. Displacements count words. */
typedef struct window {
    farside_win_t *win;
    int64_t *words;
} window_t;

window_t window_open(rank_t *self, int64_t words, uint64_t hints);
void window_close(window_t *window);

/* `count` runs of `length` words, `stride` words apart. */
farside_type_t *strided(int64_t count, int64_t length, int64_t stride);

#endif
