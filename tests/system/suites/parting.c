/* Connections that no window uses are given back, and made again when one does. */
#include "support/harness.h"
#include "support/process.h"

static void add_on_all(void)
{
    window_t w = open_locked(8);
    for (int rank = 0; rank < world.size; rank++)
        fetch_word(&w, 1, rank, 0, FARSIDE_OP_SUM);
    settle(&w);
    CHECK_EQ(get_word(&w, world.next, 0), world.size);
    close_locked(&w);
}

static int64_t endpoints_opened(void)
{
    farside_stats_t stats = {.struct_size = sizeof stats};
    OK(farside_context_stats(world.context, &stats));
    return (int64_t)stats.endpoints;
}

static void descriptors_come_back(void)
{
    const void *address;
    size_t bytes;
    world_set("FARSIDE_PEER_LINGER", "1ms");
    OK(farside_context_address(world.context, &address, &bytes));
    int64_t unconnected = count_entries("/proc/self/fd");
    for (int round = 0; round < 3; round++) {
        add_on_all();
        while (count_entries("/proc/self/fd") > unconnected)
            pass_time(20);
        barrier();
    }
}

/* The pauses are as long as the time between two audits, so windows meet each step of a parting. */
static void windows_race_with_parting(void)
{
    world_set("FARSIDE_PEER_LINGER", "1us");
    for (int round = 0; round < 25; round++) {
        add_on_all();
        pass_time(20 + 37 * round % 100);
    }
    CHECK(endpoints_opened() > world.size);
}

static void a_window_keeps_its_connections(void)
{
    world_set("FARSIDE_PEER_LINGER", "1us");
    window_t w = open_locked(8);
    fetch_word(&w, 1, world.next, 0, FARSIDE_OP_SUM);
    add_on_all();
    pass_time(350);
    int64_t before = endpoints_opened();
    CHECK_EQ(fetch_word(&w, 1, world.next, 0, FARSIDE_OP_SUM), 1);
    CHECK_EQ(endpoints_opened(), before);
    close_locked(&w);
}

static const case_t cases[] = {
    CASE(descriptors_come_back, 3, ALONE, .only = WITH_TCP | WITH_HOSTS),
    CASE(windows_race_with_parting, 3, ALONE),
    CASE(a_window_keeps_its_connections, 3, ALONE),
};
SUITE(parting, cases);
