/* The cluster that a seed stands for: its hosts, its network, and the library's settings. */
#ifndef SIM_SETUP_H
#define SIM_SETUP_H

#include "fake_ucp.h"
#include "scheduler.h"

enum { MOST_THREADS = 3 };

/* What the command line can change about a seed. */
typedef struct options {
    int ranks; /* zero leaves it to the seed */
} options_t;

typedef struct setup {
    uint64_t seed;
    int ranks;
    int threads;     /* of the application, in each rank */
    int manual_odds; /* one rank in so many has no helper thread; zero for none */
    bool looks_up;   /* the host offers farside_group_t::lookup */
    bool may_use_rdma;
    int cards;
    bool software_cards; /* their reads can split a word */
    bool splits_lanes;
    unsigned ucx_version;
    machine_t machine;
    fake_network_t network;
} setup_t;

setup_t setup_choose(uint64_t seed, const options_t *options);

/* Starts the machine and the network anew. */
void setup_start(const setup_t *setup);

/* One of the arguments, which are integers. */
#define CHOOSE(random, ...) \
    ((const int64_t[]){__VA_ARGS__})[random_below(random, sizeof((const int64_t[]){__VA_ARGS__}) / \
                                                              sizeof(int64_t))]

#endif
