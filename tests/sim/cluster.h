/* The simulation as a model of a cluster: fixed workloads, timed in virtual time. */
#ifndef SIM_CLUSTER_H
#define SIM_CLUSTER_H

#include "host.h"

enum { RANKS_PER_HOST = 64, STEPS = 8, WORKLOAD_WINDOWS = 3 };

/* One rank of a workload. Its windows start as zeros, and displacements count 8-byte words. */
typedef struct player {
    int rank;
    int ranks;
    farside_win_t *windows[WORKLOAD_WINDOWS];
    void *parts[WORKLOAD_WINDOWS];
    int64_t computed; /* nanoseconds so far */
    int64_t tally;    /* all ranks' add up to zero in the end, if the answers are right */
} player_t;

typedef struct workload {
    const char *name;
    int64_t words[WORKLOAD_WINDOWS]; /* of each rank's parts; zero for no window */
    bool locks_all;
    int64_t grain; /* the mean time for which a rank computes between its calls */
    /* Steps 0 to STEPS - 1 run twice, so that the second time all connections are there. */
    void (*step)(player_t *player, const struct workload *workload, int step);
    void (*begin)(player_t *player); /* these two may be null; barriers set them apart */
    void (*end)(player_t *player);
} workload_t;

extern const workload_t workloads[];
extern const int workload_count;

/* Prints a table of them all, with the card's routes and with frames alone. */
void cluster_report(int ranks);

#endif
