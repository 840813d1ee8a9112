/* Plans over device memory. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "fake_collective.h"
#include "runtime.h"
#include "scenario.h"

static const char *driver, *backend = "nccl", *fake_library, *hollow_library;
static fake_collective_t *fake;

static void *allocate(int64_t bytes)
{
    return runtime_alloc(DEVICE, bytes);
}

static void release(void *memory)
{
    runtime_free(DEVICE, memory);
}

static const memory_t device_memory = {allocate, release, runtime_copy, runtime_copy};

/* farside then finds `library` by its soname. */
static void set_up(int device, const char *library)
{
    const char *obstacle = runtime_load(driver);
    if (obstacle || (obstacle = runtime_start()))
        skip(obstacle);
    runtime_select(device);
    if (library) {
        void *handle = dlopen(library, RTLD_NOW);
        if (!handle)
            FAIL("%s", dlerror());
        fake = dlsym(handle, "fake_collective");
    }
    world_renew_context(NULL);
}

static scenario_t on_device(uint64_t seed, int64_t most_bytes, bool sparse)
{
    return scenario_describe(world.seed + seed, most_bytes, sparse, &device_memory, &device_memory);
}

static scenario_t planned(uint64_t seed)
{
    scenario_t scenario = on_device(seed, KIB, false);
    scenario_plan(&scenario, 0);
    scenario_expect(&scenario, backend, "a device to itself");
    return scenario;
}

/* Ends the scenario, whose plan must do without the library, and still work. */
static void expect_fallback(scenario_t scenario, uint64_t flags, const char *reason)
{
    scenario_plan(&scenario, flags);
    scenario_expect(&scenario, "rma", reason);
    CHECK(!fake || fake->communicators == 0);
    scenario_run(&scenario, 2);
    scenario_end(&scenario);
}

static void run_random_layouts(void)
{
    for (int seed = 0; seed < 10; seed++) {
        scenario_t scenario = on_device(seed, 64 << seed, true);
        scenario_plan(&scenario, 0);
        scenario_expect(&scenario, backend, "a device to itself");
        scenario_run(&scenario, 3);
        scenario_end(&scenario);
    }
}

static void random_layouts(void)
{
    set_up(world.rank, fake_library);
    run_random_layouts();
}

static void real(void)
{
    set_up(0, NULL);
    void *library = dlopen("libnccl.so.2", RTLD_NOW);
    if (!library)
        skip(dlerror());
    run_random_layouts();
}

static void one_group_for_each_run(void)
{
    set_up(world.rank, fake_library);
    scenario_t scenario = planned(1);
    int groups = fake->groups;
    scenario_run(&scenario, 5);
    CHECK_EQ(fake->groups - groups, 5);
    scenario_end(&scenario);
}

static void plans_share_a_communicator(void)
{
    set_up(world.rank, fake_library);
    scenario_t scenarios[] = {planned(2), planned(3)};
    CHECK_EQ(fake->communicators, 1);
    CHECK_EQ(fake->ids, world.rank == 0);
    for (int i = 0; i < 2; i++) {
        scenario_load(&scenarios[i]);
        OK(farside_exchange_start(scenarios[i].plan));
    }
    for (int i = 0; i < 2; i++) {
        scenario_t *scenario = &scenarios[(i + world.rank) % 2];
        OK(farside_exchange_wait(scenario->plan));
        scenario_check(scenario);
    }

    /* Rank 0 moves to another device, so this one cannot share. */
    runtime_select(world.rank ? world.rank : world.size);
    scenario_t other = planned(4);
    CHECK_EQ(fake->communicators, 2);
    scenario_run(&other, 1);
    scenario_end(&other);
    runtime_select(world.rank);

    scenario_end(&scenarios[0]);
    CHECK_EQ(fake->communicators, 1);
    scenario_run(&scenarios[1], 1);
    scenario_end(&scenarios[1]);
    CHECK_EQ(fake->communicators, 0);
}

static void start_both_and_wait(scenario_t *scenarios)
{
    for (int i = 0; i < 2; i++) {
        scenario_load(&scenarios[i]);
        OK(farside_exchange_start(scenarios[i].plan));
    }
    for (int i = 1; i >= 0; i--) {
        OK(farside_exchange_wait(scenarios[i].plan));
        scenario_check(&scenarios[i]);
    }
}

/* Rank 0 has two devices, so the others have two communicators on one. */
static void two_communicators_on_each_version(void)
{
    static const int versions[] = {21800, 21900, 22500, 22600, 22700};
    set_up(world.rank, fake_library);
    for (int i = 0; i < COUNT_OF(versions); i++) {
        fake->version = versions[i];
        scenario_t scenarios[2] = {planned(21)};
        runtime_select(world.rank ? world.rank : world.size);
        scenarios[1] = planned(22);
        runtime_select(world.rank);
        CHECK_EQ(fake->communicators, 2);
        start_both_and_wait(scenarios);
        scenario_end(&scenarios[0]);
        scenario_end(&scenarios[1]);
    }
}

static void *start_with_unread_error(void *scenario)
{
    if (!runtime.is_cuda)
        CHECK(RUNTIME_CALL("hipSetDevice", (int))(-1) != 0);
    OK(farside_exchange_start(((scenario_t *)scenario)->plan));
    return NULL;
}

/* The second plan has peers that the first did not connect. */
static void a_start_needs_no_peer_and_its_thread_may_end(void)
{
    set_up(world.rank, fake_library);
    scenario_t sparse = on_device(23, KIB, false);
    memset(sparse.send.blocks, 0, (size_t)world.size * sizeof *sparse.send.blocks);
    memset(sparse.receive.blocks, 0, (size_t)world.size * sizeof *sparse.receive.blocks);
    scenario_plan(&sparse, 0);
    scenario_t full = planned(24);
    scenario_load(&full);
    for (int turn = 0; turn < world.size; turn++) {
        pthread_t starter;
        if (turn == world.rank) {
            CHECK_EQ(pthread_create(&starter, NULL, start_with_unread_error, &full), 0);
            pthread_join(starter, NULL);
        }
        barrier();
    }
    OK(farside_exchange_wait(full.plan));
    scenario_check(&full);
    scenario_end(&full);
    scenario_end(&sparse);
}

/* Each rank in turn retires its plan and frees its buffers, while the later ones still have theirs.
 */
static void retire_in_turn(uint64_t flags)
{
    scenario_t scenario = on_device(25, 64 * KIB, false);
    scenario_plan(&scenario, FARSIDE_EXCHANGE_RETIRES | flags);
    scenario_run(&scenario, 3);
    for (int turn = 0; turn < world.size; turn++) {
        if (turn == world.rank) {
            OK(farside_exchange_retire(scenario.plan));
            scenario.plan = NULL;
            scenario_end(&scenario);
        }
        barrier();
    }
    world_renew_context(NULL);
    CHECK(!fake || fake->communicators == 0);
}

static void retired_with_a_communicator(void)
{
    set_up(world.rank, fake_library);
    retire_in_turn(0);
}

static void retired_with_puts(void)
{
    set_up(world.rank, NULL);
    retire_in_turn(FARSIDE_EXCHANGE_NO_COLLECTIVES);
}

static void shared_device(void)
{
    set_up(world.rank % 2, fake_library);
    expect_fallback(on_device(5, 64 * KIB, false), 0, "ranks 0 and 2 share a device");
    CHECK_EQ(fake->ids, 0);
}

static void buffers_elsewhere(void)
{
    set_up(world.rank, fake_library);
    const memory_t *odd = world.rank == 1 ? &heap_memory : &device_memory;
    expect_fallback(scenario_describe(6, KIB, false, odd, odd), 0,
                    "rank 1: its buffers are in host memory");
    expect_fallback(scenario_describe(7, KIB, false, odd, &device_memory), 0,
                    "rank 1: its buffers are not all on one device");
    expect_fallback(scenario_describe(8, KIB, false, &device_memory, odd), 0,
                    "rank 1: its buffers are not all on one device");

    scenario_t scenario = on_device(9, KIB, false);
    if (world.rank == 2) {
        release(scenario.send.buffer);
        runtime_select(world.size);
        scenario.send.buffer = allocate(scenario.send.bytes);
        runtime_select(world.rank);
    }
    expect_fallback(scenario, 0, "rank 2: its buffers are not all on one device");
}

static void turned_off_on_one_rank(void)
{
    set_up(world.rank, fake_library);
    expect_fallback(on_device(10, KIB, true), world.rank == 2 ? FARSIDE_EXCHANGE_NO_COLLECTIVES : 0,
                    "rank 2: the plan has FARSIDE_EXCHANGE_NO_COLLECTIVES");
    world_set("FARSIDE_COLLECTIVES", world.rank == 1 ? "off" : "on");
    expect_fallback(on_device(11, KIB, true), 0, "rank 1: FARSIDE_COLLECTIVES is off");
}

static void library_missing_on_one_rank(void)
{
    set_up(world.rank, world.rank == 1 ? hollow_library : fake_library);
    expect_fallback(on_device(12, KIB, false), 0, "rank 1: the library is too old");
}

static void set_up_fails(void)
{
    static const char *const calls[] = {"ncclGetUniqueId", "background", "ncclCommInitRank",
                                        "ncclGroupStart",  "ncclSend",   "ncclRecv",
                                        "ncclGroupEnd"};
    set_up(world.rank, fake_library);
    bool only_blocks = !dlsym(dlopen(fake_library, RTLD_NOW), "ncclCommInitRankConfig");
    for (int i = 0; i < COUNT_OF(calls); i++) {
        /* Such a library keeps the others waiting for one that fails to join or to connect. */
        bool all_fail = only_blocks && i >= 2;
        fake->failing = all_fail || world.rank == i % world.size ? calls[i] : NULL;
        expect_fallback(on_device(13, KIB, false), 0, calls[i]);
    }
    fake->failing = NULL;
    scenario_t scenario = planned(14);
    scenario_run(&scenario, 1);
    scenario_end(&scenario);
}

static void sizes_differ(void)
{
    set_up(world.rank, fake_library);
    scenario_t scenario = on_device(15, KIB, false);
    if (world.rank == 0)
        scenario.receive.blocks[1].count = 0;
    FAILS(scenario_create(&scenario, 0), FARSIDE_ERR_SIZE, "rank 1", "to rank 0, which expects 0");
    CHECK_EQ(fake->communicators, 0);
    scenario_end(&scenario);
}

static void run_fails_on_one_rank(void)
{
    set_up(world.rank, fake_library);
    scenario_t scenario = planned(16), bystander = planned(17);
    barrier();
    if (world.rank == 1) {
        fake->failing = "ncclRecv";
        FAILS(farside_exchange_run(scenario.plan), FARSIDE_ERR_DEVICE, "ncclRecv",
              "unhandled system error");
        fake->failing = NULL;
    } else {
        FAILS(farside_exchange_run(scenario.plan), FARSIDE_ERR_PEER_FAILED, "another rank");
    }
    CHECK_EQ(fake->communicators, 0);
    CHECK(farside_exchange_run(bystander.plan) != FARSIDE_OK);

    scenario_t successor = planned(18);
    scenario_run(&successor, 1);
    scenario_end(&successor);
    scenario_end(&bystander);
    scenario_end(&scenario);
}

static void dead_rank_ends_the_wait(void)
{
    set_up(world.rank, fake_library);
    scenario_t scenario = planned(19);
    barrier();
    if (world.rank == 2)
        leave(SIGKILL);
    FAILS(farside_exchange_run(scenario.plan), FARSIDE_ERR_PEER_FAILED, "farside_exchange_run");
    FAILS(farside_exchange_free(scenario.plan), FARSIDE_ERR_PEER_FAILED, "rank 2");
    CHECK_EQ(fake->communicators, 0);
    scenario.plan = NULL;
    scenario_end(&scenario);
}

static void nothing_is_left_on_the_device(void)
{
    set_up(world.rank, fake_library);
    long objects = runtime.fake->live_objects;
    scenario_t scenario = planned(20);
    scenario_run(&scenario, 1);
    scenario_end(&scenario);
    world_renew_context(NULL);
    CHECK_EQ(runtime.fake->live_objects, objects);
}

/* This one needs no collective library in the build. */
static void puts_between_devices(void)
{
    set_up(world.rank, NULL);
    for (int seed = 0; seed < 6; seed++)
        expect_fallback(on_device(seed, 64 << (2 * seed), true), FARSIDE_EXCHANGE_NO_COLLECTIVES,
                        "NO_COLLECTIVES");
}

static void kinds_of_memory(void)
{
    set_up(0, NULL);
    for (kind_t kind = PAGEABLE; kind < KINDS; kind++) {
        char *memory = runtime_alloc(kind, KIB);
        bool found, expected = kind != PAGEABLE && kind != PINNED;
        OK(farside_is_on_device(world.context, memory + KIB - 1, &found));
        CHECK_EQ(found, expected);
        runtime_free(kind, memory);
    }
    FAILS(farside_is_on_device(NULL, NULL, &(bool){0}), FARSIDE_ERR_ARG, "context");
    FAILS(farside_is_on_device(world.context, NULL, NULL), FARSIDE_ERR_ARG, "result");
}

/* Every other byte, from the second on, to a device and back. */
static void copied_blocks(void)
{
    set_up(0, NULL);
    char text[] = "abcdef", back[] = "......", *memory = runtime_alloc(DEVICE, KIB);
    farside_type_t *gaps;
    OK(farside_type_indexed_block(3, 1, (int64_t[]){0, 2, 4}, FARSIDE_TYPE(BYTE), &gaps));
    farside_exchange_block_t block = {1, 1, gaps};
    OK(farside_exchange_copy_block(world.context, memory, text, &block));
    OK(farside_exchange_copy_block(world.context, back, memory, &block));
    CHECK_EQ(strcmp(back, ".b.d.f"), 0);
    OK(farside_exchange_copy_block(world.context, NULL, NULL, &(farside_exchange_block_t){0}));
    block.count = -1;
    FAILS(farside_exchange_copy_block(world.context, back, text, &block), FARSIDE_ERR_ARG, "count");
    FAILS(farside_exchange_copy_block(world.context, back, text, NULL), FARSIDE_ERR_ARG, "block");
    OK(farside_type_free(gaps));
    runtime_free(DEVICE, memory);
}

static const case_t collective_cases[] = {
    CASE(random_layouts, 3, ALONE),
    CASE(random_layouts, 1, ALONE),
    CASE(one_group_for_each_run, 3, ALONE),
    CASE(plans_share_a_communicator, 3, ALONE),
    CASE(two_communicators_on_each_version, 3, ALONE),
    CASE(a_start_needs_no_peer_and_its_thread_may_end, 3, ALONE),
    CASE(retired_with_a_communicator, 3, ALONE),
    CASE(shared_device, 3, ALONE),
    CASE(buffers_elsewhere, 3, ALONE),
    CASE(turned_off_on_one_rank, 3, ALONE),
    CASE(library_missing_on_one_rank, 3, ALONE),
    CASE(set_up_fails, 3, ALONE),
    CASE(sizes_differ, 3, ALONE),
    CASE(run_fails_on_one_rank, 3, ALONE),
    CASE(dead_rank_ends_the_wait, 3, MORTAL),
    CASE(nothing_is_left_on_the_device, 2, ALONE),
};
static const case_t rma_cases[] = {CASE(puts_between_devices, 3, ALONE),
                                   CASE(retired_with_puts, 3, ALONE), CASE(copied_blocks, 1, ALONE),
                                   CASE(kinds_of_memory, 1, ALONE)};
static const case_t hardware_cases[] = {CASE(real, 1, ALONE)};
static SUITE(collective, collective_cases);
static SUITE(rma, rma_cases);
static SUITE(hardware, hardware_cases);

int main(int argc, char **argv)
{
    const char **settings[] = {&driver, &backend, &fake_library, &hollow_library};
    int next = 1;
    for (; next < argc && next <= COUNT_OF(settings) && strcmp(argv[next], "--") != 0; next++)
        *settings[next - 1] = argv[next];
    if (!driver || next == argc || strcmp(argv[next], "--") != 0)
        FAIL("usage: %s DRIVER [BACK_END FAKE_LIBRARY HOLLOW_LIBRARY] -- ARGUMENT...", argv[0]);
    argv[next] = argv[0];
    return harness_main((const suite_t *[]){&collective_suite, &rma_suite, &hardware_suite}, 3,
                        argc - next, argv + next);
}
