/* Connections that no window uses are given back, and made again when one does. */
#include <netinet/in.h>
#include <sys/socket.h>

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

/* Those within a host stay. Without several hosts, every rank counts as one. */
static int connections(void)
{
    int count = 0;
    for (int fd = 0; fd < 256; fd++) {
        struct sockaddr_in own = {0}, peer = {0};
        socklen_t bytes = sizeof peer;
        if (getpeername(fd, (struct sockaddr *)&peer, &bytes) == 0 && peer.sin_family == AF_INET &&
            getsockname(fd, (struct sockaddr *)&own, &bytes) == 0)
            count += own.sin_addr.s_addr != peer.sin_addr.s_addr || !with(WITH_HOSTS);
    }
    return count;
}

static void descriptors_come_back(void)
{
    world_set("FARSIDE_PEER_LINGER", "1ms");
    for (int round = 0; round < 3; round++) {
        window_t w = open_locked(8);
        add_on_all();
        CHECK(connections() > 0);
        close_locked(&w);
        while (connections() > 0)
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
