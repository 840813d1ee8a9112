#include "world.h"

#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "hosts.h"

world_t world;

static void serve(void *unused)
{
    (void)unused;
    if (with(WITH_MANUAL) && world.context)
        OK(farside_progress(world.context, NULL));
}

static int forward_allgather(void *unused, const void *mine, void *all, size_t bytes)
{
    (void)unused;
    return world.launched->allgather(world.launched->arg, mine, all, bytes);
}

static int look_up(void *unused, int rank, void *address, size_t *bytes)
{
    (void)unused;
    *bytes = world.board->ranks[rank].address_bytes;
    memcpy(address, world.board->ranks[rank].address, *bytes);
    return 0;
}

static void publish_address(void)
{
    const void *address;
    size_t bytes;
    OK(farside_context_address(world.context, &address, &bytes));
    CHECK(bytes > 0 && bytes <= FARSIDE_MAX_ADDRESS_BYTES);
    memcpy(world.board->ranks[world.rank].address, address, bytes);
    world.board->ranks[world.rank].address_bytes = bytes;
}

static void ignore_fact(void *arg, const char *section, const char *key, const char *value)
{
    (void)arg, (void)section, (void)key, (void)value;
}

static void start_without_rings(void)
{
    struct rlimit usual;
    CHECK_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &(struct rlimit){256 * KIB, usual.rlim_max}), 0);
    OK(farside_context_describe(world.context, ignore_fact, NULL));
    CHECK_EQ(setrlimit(RLIMIT_FSIZE, &usual), 0);
}

void world_renew_context(const farside_context_options_t *options)
{
    farside_context_options_t usual = {.struct_size = sizeof usual,
                                       .flags = with(WITH_THREADS) ? FARSIDE_CONTEXT_THREADS : 0};
    barrier();
    if (world.context)
        OK(farside_context_destroy(world.context));
    OK(farside_context_create(options ? options : &usual, &world.context));
    if (with(WITH_RINGLESS) && world.rank % 2 == 0)
        start_without_rings();
    if (with(WITH_LOOKUP))
        publish_address();
    barrier();
}

void world_join(const farside_group_t *group)
{
    world.launched = group;
    world.rank = group->rank;
    world.size = group->size;
    world.next = (world.rank + 1) % world.size;
    world.previous = (world.rank + world.size - 1) % world.size;
    world.setup = setup_of_rank(world.setup, world.rank);
    world.group = (farside_group_t){.struct_size = sizeof world.group,
                                    .rank = world.rank,
                                    .size = world.size,
                                    .allgather = forward_allgather,
                                    .lookup = with(WITH_LOOKUP) ? look_up : NULL};
    world.board->ranks[world.rank].pid = getpid();
    setup_apply(world.setup);
    if (with(WITH_HOSTS))
        hosts_enter(host_of(world.rank));
    if (with(WITH_MANUAL))
        OK(farside_launch_set_idle(group, serve, NULL));
    world_renew_context(NULL);
}

void world_set(const char *name, const char *value)
{
    barrier();
    OK(farside_context_destroy(world.context));
    world.context = NULL;
    set_variable(name, value);
    world_renew_context(NULL);
}

int host_of(int rank)
{
    if (with(WITH_CUT))
        return rank == world.size - 1;
    return with(WITH_HOSTS) && 2 * rank >= world.size;
}

/*
 * This thread's accesses and the helper's are often ordered through another process, which
 * ThreadSanitizer cannot see. Passing through the context's mutex shows it the same order.
 */
static void order_with_helper(void)
{
    farside_stats_t unused = {.struct_size = sizeof unused};
    if (world.context)
        OK(farside_context_stats(world.context, &unused));
}

void barrier(void)
{
    order_with_helper();
    OK(farside_launch_barrier(world.launched));
    order_with_helper();
}

void allgather(const void *mine, void *all, size_t bytes)
{
    CHECK_EQ(forward_allgather(NULL, mine, all, bytes), 0);
}

int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void doze(void)
{
    serve(NULL);
    usleep(with(WITH_MANUAL) ? 20 : 200);
}

void pass_time(int milliseconds)
{
    for (int64_t end = now_ms() + milliseconds; now_ms() <= end;)
        doze();
}

void reach_step(int step)
{
    order_with_helper();
    world.board->ranks[world.rank].step = step;
}

void await_step(int rank, int step)
{
    while (world.board->ranks[rank].step < step)
        doze();
    order_with_helper();
}
