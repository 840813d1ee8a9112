/* Plans over host memory. */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "scenario.h"

static scenario_t planned(uint64_t seed, int64_t most_bytes, bool sparse)
{
    scenario_t scenario =
        scenario_describe(world.seed + seed, most_bytes, sparse, &heap_memory,
                          world.flavor == CREATE_HEAP ? &heap_memory : &mapped_memory);
    scenario_plan(&scenario, 0);
    return scenario;
}

static void random_layouts(void)
{
    for (int seed = 0; seed < 12; seed++) {
        scenario_t scenario = planned(seed, seed < 11 ? 8 << seed : MIB, true);
        scenario_expect(&scenario, "rma", "host memory");
        scenario_run(&scenario, 2);
        scenario_end(&scenario);
    }
}

static void alone(void)
{
    random_layouts();
}

static void back_to_back(void)
{
    scenario_t scenario = planned(1, 256, true);
    scenario_run(&scenario, 200);
    scenario_end(&scenario);
}

/* Start waits for nobody, and nothing lands in a buffer whose owner has not started. */
static void late_rank_is_left_alone(void)
{
    scenario_t scenario = planned(2, 4 * KIB, false);
    for (int run = 1; run <= 2; run++) {
        bool done = false;
        scenario_load(&scenario);
        if (world.rank == 0) {
            for (int rank = 1; rank < world.size; rank++)
                await_step(rank, run);
            pass_time(20);
            scenario_check_untouched(&scenario);
        }
        OK(farside_exchange_start(scenario.plan));
        if (world.rank != 0) {
            OK(farside_exchange_test(scenario.plan, &done));
            CHECK(!done);
            reach_step(run);
        }
        while (!done)
            OK(farside_exchange_test(scenario.plan, &done));
        scenario_check(&scenario);
    }
    scenario_end(&scenario);
}

/* Rank 0 starts first, and then waits for something that the others do after their runs. */
static void early_rank_need_not_test(void)
{
    scenario_t scenario = planned(10, MIB, false);
    window_t w = open_locked(8);
    for (int run = 1; run <= 2; run++) {
        bool blocks_in_farside = run == 2;
        scenario_load(&scenario);
        if (world.rank == 0) {
            OK(farside_exchange_start(scenario.plan));
            reach_step(run);
            for (int rank = 1; rank < world.size && !blocks_in_farside; rank++)
                await_step(rank, run);
            if (blocks_in_farside)
                OK(farside_notify_wait(w.win, 0, (uint64_t)world.size - 1, FARSIDE_ANY_RANK));
            OK(farside_exchange_wait(scenario.plan));
        } else {
            await_step(0, run);
            OK(farside_exchange_run(scenario.plan));
            reach_step(run);
            if (blocks_in_farside)
                OK(farside_put_notify(w.win, NULL, 0, WORD, 0, 0, 0, WORD, 0, NULL));
        }
        scenario_check(&scenario);
    }
    close_locked(&w);
    scenario_end(&scenario);
}

/* The same, with no helper thread: rank 0 runs a host's loop. */
static void early_rank_sends_from_a_loop(void)
{
    scenario_t scenario = planned(11, MIB, false);
    window_t w = open_locked(8);
    scenario_load(&scenario);
    if (world.rank == 0) {
        OK(farside_exchange_start(scenario.plan));
        reach_step(1);
        for (uint64_t ended = 0; ended < (uint64_t)world.size - 1;) {
            OK(farside_progress(world.context, NULL));
            OK(farside_exchange_progress(world.context));
            OK(farside_notify_read(w.win, 0, &ended));
        }
        OK(farside_exchange_wait(scenario.plan));
    } else {
        await_step(0, 1);
        OK(farside_exchange_run(scenario.plan));
        OK(farside_put_notify(w.win, NULL, 0, WORD, 0, 0, 0, WORD, 0, NULL));
    }
    scenario_check(&scenario);
    close_locked(&w);
    scenario_end(&scenario);
}

/* Rank 2 has nothing to exchange and does not even start until the others have finished. */
static void no_barrier(void)
{
    int64_t mine = 0, theirs = 0;
    farside_exchange_block_t blocks[MAX_RANKS] = {0};
    bool idle = world.rank == 2;
    if (!idle)
        blocks[1 - world.rank] = (farside_exchange_block_t){0, 1, WORD};
    farside_exchange_t *plan;
    OK(farside_exchange_create(world.context, &world.group, idle ? NULL : &mine, blocks,
                               idle ? NULL : &theirs, blocks, NULL, &plan));
    for (int rank = 0; rank < 2 && idle; rank++)
        await_step(rank, 1);
    for (int run = 1; run <= 3; run++) {
        mine = 10 * run + world.rank;
        OK(farside_exchange_run(plan));
        CHECK_EQ(theirs, idle ? 0 : 10 * run + 1 - world.rank);
    }
    reach_step(1);
    OK(farside_exchange_free(plan));
}

static void absolute_addresses(void)
{
    int64_t mine = 100 + world.rank, theirs = 0;
    farside_exchange_block_t sends[MAX_RANKS] = {0}, receives[MAX_RANKS] = {0};
    sends[world.next] = (farside_exchange_block_t){(intptr_t)&mine, 1, WORD};
    receives[world.previous] = (farside_exchange_block_t){(intptr_t)&theirs, 8, BYTE};
    farside_exchange_t *plan;
    OK(farside_exchange_create(world.context, &world.group, NULL, sends, NULL, receives, NULL,
                               &plan));
    OK(farside_exchange_run(plan));
    CHECK_EQ(theirs, 100 + world.previous);
    OK(farside_exchange_free(plan));
}

/* Each rank owes data for both plans, and waits first for the one that its neighbour does not. */
static void waits_in_any_order(void)
{
    scenario_t scenarios[] = {planned(3, KIB, false), planned(4, KIB, false)};
    for (int i = 0; i < 2; i++) {
        scenario_load(&scenarios[i]);
        if (world.rank != i)
            await_step(i, i + 1);
        OK(farside_exchange_start(scenarios[i].plan));
        reach_step(i + 1);
    }
    for (int i = 0; i < 2; i++) {
        scenario_t *scenario = &scenarios[(i + world.rank + 1) % 2];
        OK(farside_exchange_wait(scenario->plan));
        scenario_check(scenario);
    }
    scenario_end(&scenarios[0]);
    scenario_end(&scenarios[1]);
}

static void *run_many(void *scenario)
{
    scenario_run(scenario, 50);
    return NULL;
}

static void a_plan_for_each_thread(void)
{
    scenario_t scenarios[] = {planned(5, KIB, false), planned(6, KIB, false)};
    pthread_t thread;
    CHECK_EQ(pthread_create(&thread, NULL, run_many, &scenarios[0]), 0);
    run_many(&scenarios[1]);
    CHECK_EQ(pthread_join(thread, NULL), 0);
    scenario_end(&scenarios[0]);
    scenario_end(&scenarios[1]);
}

/* Makes a plan of 16-byte blocks, but for those of rank 1 for rank 2, which are given. */
static farside_status_t create_with(farside_exchange_block_t send, farside_exchange_block_t receive)
{
    static int64_t from[2 * MAX_RANKS], to[2 * MAX_RANKS];
    farside_exchange_block_t sends[MAX_RANKS], receives[MAX_RANKS];
    for (int peer = 0; peer < MAX_RANKS; peer++)
        sends[peer] = receives[peer] = (farside_exchange_block_t){16 * peer, 2, WORD};
    if (world.rank == 1)
        sends[2] = send, receives[2] = receive;
    farside_exchange_t *plan = NULL;
    farside_status_t status = farside_exchange_create(world.context, &world.group, from, sends, to,
                                                      receives, NULL, &plan);
    CHECK_EQ(plan != NULL, status == FARSIDE_OK);
    if (plan)
        OK(farside_exchange_free(plan));
    return status;
}

#define BLOCK(...) ((farside_exchange_block_t){__VA_ARGS__})

static void mistakes_fail_on_all_ranks(void)
{
    farside_exchange_block_t right = {32, 2, WORD};
    FAILS(create_with(BLOCK(32, 1, WORD), right), FARSIDE_ERR_SIZE, "farside_exchange_create",
          "rank 1: it sends 8 bytes to rank 2, which expects 16");
    FAILS(create_with(BLOCK(0), right), FARSIDE_ERR_SIZE, "sends 0 bytes", "expects 16");
    FAILS(create_with(right, BLOCK(0)), FARSIDE_ERR_SIZE,
          "rank 2: it sends 16 bytes to rank 1, which expects 0");
    FAILS(create_with(BLOCK(32, -1, WORD), right), FARSIDE_ERR_ARG, "rank 1",
          "send block for rank 2", "-1");
    FAILS(create_with(right, BLOCK(32, 2, NULL)), FARSIDE_ERR_ARG, "receive block", "no type");
    FAILS(create_with(BLOCK(32, INT64_MAX, WORD), right), FARSIDE_ERR_OVERFLOW, "send block");
    FAILS(create_with(right, BLOCK(INT64_MIN + 8, 2, WORD)), FARSIDE_ERR_OVERFLOW, "receive");
    FAILS(create_with(right, BLOCK(24, 2, WORD)), FARSIDE_ERR_ARG,
          "receive block for rank 2 overlaps the receive block for rank 1");
    OK(create_with(BLOCK(0, 16, BYTE), right));
}

static void bad_arguments(void)
{
    scenario_t scenario = scenario_describe(7, KIB, false, &heap_memory, &heap_memory);
    bool odd_one = world.rank == 1;
    char *send = scenario.send.buffer, *receive = scenario.receive.buffer;
    const farside_exchange_block_t *sends = scenario.send.blocks,
                                   *receives = scenario.receive.blocks;
    farside_exchange_t *plan;
    FAILS(farside_exchange_create(world.context, NULL, send, sends, receive, receives, NULL, &plan),
          FARSIDE_ERR_ARG, "group");
    FAILS(farside_exchange_create(odd_one ? NULL : world.context, &world.group, send, sends,
                                  receive, receives, NULL, &plan),
          FARSIDE_ERR_ARG, "rank 1: context is null");
    FAILS(farside_exchange_create(world.context, &world.group, send, sends, receive,
                                  odd_one ? NULL : receives, NULL, &plan),
          FARSIDE_ERR_ARG, "rank 1: receive_blocks is null");
    FAILS(farside_exchange_create(world.context, &world.group, odd_one ? NULL : send, sends,
                                  receive, receives, NULL, &plan),
          FARSIDE_ERR_ARG, "rank 1", "buffer is null");
    FAILS(
        farside_exchange_create(world.context, &world.group, send, sends, send, sends, NULL, &plan),
        FARSIDE_ERR_ARG, "overlaps");
    FAILS(scenario_create(&scenario, odd_one ? 0x80 : 0), FARSIDE_ERR_ARG, "unknown flags: 0x80");
    FAILS(farside_exchange_run(NULL), FARSIDE_ERR_ARG, "farside_exchange_run", "null");
    FAILS(farside_exchange_progress(NULL), FARSIDE_ERR_ARG, "farside_exchange_progress", "null");
    scenario_end(&scenario);
}

static void calls_out_of_order(void)
{
    scenario_t scenario = planned(8, KIB, false);
    bool done;
    FAILS(farside_exchange_wait(scenario.plan), FARSIDE_ERR_SYNC, "no run");
    FAILS(farside_exchange_test(scenario.plan, &done), FARSIDE_ERR_SYNC, "no run");
    scenario_load(&scenario);
    OK(farside_exchange_start(scenario.plan));
    FAILS(farside_exchange_start(scenario.plan), FARSIDE_ERR_SYNC, "previous run");
    FAILS(farside_exchange_run(scenario.plan), FARSIDE_ERR_SYNC, "previous run");
    FAILS(farside_exchange_free(scenario.plan), FARSIDE_ERR_SYNC, "not waited");
    FAILS(farside_exchange_test(scenario.plan, NULL), FARSIDE_ERR_ARG, "done");
    OK(farside_exchange_wait(scenario.plan));
    scenario_check(&scenario);
    scenario_end(&scenario);
}

static void dead_rank_ends_the_wait(void)
{
    scenario_t scenario = planned(9, KIB, false);
    scenario_run(&scenario, 1);
    barrier();
    if (world.rank == 2)
        leave(SIGKILL);
    FAILS(farside_exchange_run(scenario.plan), FARSIDE_ERR_PEER_FAILED, "farside_exchange_run");
    FAILS(farside_exchange_start(scenario.plan), FARSIDE_ERR_PEER_FAILED, "farside_exchange_start");
    FAILS(farside_exchange_free(scenario.plan), FARSIDE_ERR_PEER_FAILED, "rank 2");
    scenario.plan = NULL;
    scenario_end(&scenario);
}

static const case_t cases[] = {
    CASE(alone, 1, BOTH_KINDS),
    CASE(random_layouts, 3, BOTH_KINDS),
    CASE(back_to_back, 3, BOTH_KINDS),
    CASE(late_rank_is_left_alone, 3, BOTH_KINDS),
    CASE(early_rank_need_not_test, 3, BOTH_KINDS, .except = WITH_MANUAL),
    CASE(early_rank_sends_from_a_loop, 3, BOTH_KINDS, .only = WITH_MANUAL),
    CASE(no_barrier, 3),
    CASE(absolute_addresses, 3),
    CASE(waits_in_any_order, 2, BOTH_KINDS),
    CASE(a_plan_for_each_thread, 2, BOTH_KINDS, .only = WITH_THREADS),
    CASE(mistakes_fail_on_all_ranks, 3),
    CASE(bad_arguments, 3),
    CASE(calls_out_of_order, 3),
    CASE(dead_rank_ends_the_wait, 3, MORTAL | BOTH_KINDS),
};
static SUITE(host, cases);

int main(int argc, char **argv)
{
    return harness_main((const suite_t *[]){&host_suite}, 1, argc, argv);
}
