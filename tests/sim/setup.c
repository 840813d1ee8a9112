#include "setup.h"

#include "files.h"

static int choose_ranks(random_t *random)
{
    if (one_in(random, 50000))
        return 129 + (int)random_below(random, MOST_PROCESSES - 128);
    if (one_in(random, 500))
        return 17 + (int)random_below(random, 112);
    if (one_in(random, 25))
        return 7 + (int)random_below(random, 10);
    return (int)CHOOSE(random, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6);
}

static machine_t choose_machine(random_t *random, int ranks)
{
    enum { FULL_HOST = 64 };
    machine_t chosen = {.processes = ranks};
    int most = (int)fs_min(ranks, FULL_HOST);
    chosen.per_host = (int)CHOOSE(random, 1, 1, 1, 2, (most + 1) / 2, most);
    if (ranks == MOST_PROCESSES)
        chosen.per_host = FULL_HOST;
    chosen.processors = one_in(random, 5) ? 1 : FULL_HOST;
    chosen.l2_bytes = CHOOSE(random, 64 << 10, 256 << 10, 2 << 20);
    chosen.step_time = CHOOSE(random, 10, 30, 100);
    chosen.longest_turn = (int)CHOOSE(random, 16, 100, 100, 1000, 1000, 1000);
    chosen.longest_pause = CHOOSE(random, 0, 10, 10, 100, 1000) * FS_MICROSECOND;
    chosen.wake_time = CHOOSE(random, 1, 5, 30, 200) * FS_MICROSECOND;
    chosen.watchful_time = ranks <= 4 && one_in(random, 4) ? FS_MILLISECOND : 0;
    chosen.late_timers = one_in(random, 2);
    chosen.refuses_cma = one_in(random, 5);
    return chosen;
}

static void choose_network(random_t *random, setup_t *setup)
{
    fake_network_t *network = &setup->network;
    *network = (fake_network_t){.processes = setup->ranks, .per_host = setup->machine.per_host};
    network->hardware = !one_in(random, 4);
    network->relaxed = one_in(random, 2);
    network->has_shared_memory = !one_in(random, 10);
    network->has_cma = network->has_shared_memory && !one_in(random, 10);
    network->latency = CHOOSE(random, 1, 1, 5, 25) * FS_MICROSECOND;
    network->bytes_per_microsecond = CHOOSE(random, 1000, 12000, 50000);
    network->gap = CHOOSE(random, 10, 200);
    network->jitter = CHOOSE(random, 0, 5, 50, 50, 500, 500) * FS_MICROSECOND;
    network->reorders = !one_in(random, 4);
    network->retry_time = CHOOSE(random, 1, 50, 1000) * FS_MILLISECOND;
    network->queue_depth = (int)CHOOSE(random, 2, 16, 256);
    network->refusal_odds = network->hardware ? (int)CHOOSE(random, 0, 0, 0, 0, 0, 0, 1, 2, 5) : 0;
    setup->cards = network->hardware && one_in(random, 3) ? 2 : 1;
    setup->ucx_version = (unsigned)CHOOSE(random, 13, 15, 17, 19, 22);
    setup->software_cards = one_in(random, 4);
    setup->splits_lanes = one_in(random, 2);
    network->lag = CHOOSE(random, 1, 500, 5000) * FS_MICROSECOND;
}

static const char *choose_routes(random_t *random)
{
    static const char *const routes[] = {"FARSIDE_ROUTES=frames", "FARSIDE_ROUTES=direct,frames",
                                         "FARSIDE_ROUTES=rdma,frames", "FARSIDE_ROUTES=rdma",
                                         "FARSIDE_ROUTES=direct,rdma"};
    return one_in(random, 3) ? routes[random_below(random, FS_COUNT_OF(routes))]
                             : "FARSIDE_ROUTES=direct,rdma,frames";
}

static void choose_settings(random_t *random, setup_t *setup)
{
    static const char *const unusual[] = {"FARSIDE_FRAME_SIZE=4KiB",   "FARSIDE_RING_SIZE=64KiB",
                                          "FARSIDE_BOUNCE_SIZE=4KiB",  "FARSIDE_BOUNCE_TOTAL=8KiB",
                                          "FARSIDE_PEER_MEMORY=64KiB", "FARSIDE_RDMA_RUN=16",
                                          "FARSIDE_EAGER_RANKS=1",     "FARSIDE_HELPER_NAP=100us"};
    const char **next = setup->machine.environment, *routes = choose_routes(random);
    *next++ = "FARSIDE_GPU=off";
    *next++ = routes;
    for (size_t i = 0; i < FS_COUNT_OF(unusual); i++)
        if (one_in(random, 4))
            *next++ = unusual[i];
    setup->may_use_rdma =
        strstr(routes, "rdma") && (setup->network.hardware || !strstr(routes, "frames"));
}

setup_t setup_choose(uint64_t seed, const options_t *options)
{
    random_t random = random_stream(seed, 0);
    setup_t setup = {.seed = seed, .ranks = choose_ranks(&random)};
    if (options->ranks)
        setup.ranks = options->ranks;
    setup.threads = (int)CHOOSE(&random, 1, 1, 1, 1, 2, MOST_THREADS);
    setup.manual_odds = (int)CHOOSE(&random, 0, 0, 0, 1, 2);
    setup.looks_up = one_in(&random, 4);
    setup.machine = choose_machine(&random, setup.ranks);
    choose_network(&random, &setup);
    choose_settings(&random, &setup);
    setup.machine.has_xpmem = one_in(&random, 4);
    return setup;
}

static int this_process(void)
{
    return this_thread->process->index;
}

static void stir(int process)
{
    process_stir(&processes[process]);
}

void setup_start(const setup_t *setup)
{
    static fake_network_t network;
    machine_start(&setup->machine, random_stream(setup->seed, 1).state);
    network = setup->network;
    network.this_process = this_process;
    network.open_event = event_file_open;
    network.close_event = sim_close;
    network.set_event = event_file_set;
    network.stir = stir;
    fake_ucp_reset();
    fake_ucp.seed = random_stream(setup->seed, 2).state;
    fake_ucp.minor_version = setup->ucx_version;
    fake_ucp.resource = !network.hardware       ? "tcp/eth0"
                        : setup->software_cards ? "rc_verbs/rxe0:1"
                                                : "rc_mlx5/mlx5_0:1";
    if (setup->cards > 1)
        fake_ucp.second_resource = setup->software_cards ? "rc_verbs/rxe1:1" : "rc_mlx5/mlx5_1:1";
    fake_ucp.splits_lanes = setup->splits_lanes;
    fake_network_start(&network);
}
