#include "rank.h"

#include <stdlib.h>
#include <unistd.h>

static unsigned char byte_of(int rank, size_t round, size_t position)
{
    return (unsigned char)((size_t)rank * 37 + round * 11 + position + position / 251);
}

static bool gather_once(const farside_group_t *group, size_t round, size_t bytes)
{
    unsigned char *mine = malloc(bytes + 1);
    unsigned char *all = calloc((size_t)group->size, bytes + 1);
    bool right = mine && all;
    for (size_t i = 0; right && i < bytes; i++)
        mine[i] = byte_of(group->rank, round, i);
    right = right && group->allgather(group->arg, mine, all, bytes) == 0;
    for (size_t i = 0; right && i < (size_t)group->size * bytes; i++)
        right = all[i] == byte_of((int)(i / bytes), round, i % bytes);
    right = right && all[(size_t)group->size * bytes] == 0;
    free(all);
    free(mine);
    return right;
}

int gather_many_sizes(const farside_group_t *group, void *arg)
{
    (void)arg;
    static const size_t sizes[] = {0, 1, 8, 16383, 16384, 16385, 100000};
    enum { SIZES = sizeof sizes / sizeof *sizes };
    for (size_t round = 0; round < 3 * SIZES; round++)
        REQUIRE(gather_once(group, round, sizes[round % SIZES]));
    REQUIRE(farside_launch_barrier(group) == FARSIDE_OK);
    return 0;
}

int gather_unequal_sizes(const farside_group_t *group, void *arg)
{
    (void)arg;
    char mine[2] = "";
    char all[2 * FARSIDE_LAUNCH_MAX_RANKS];
    REQUIRE(group->allgather(group->arg, mine, all, group->rank ? 1 : 2) == FARSIDE_ERR_SIZE);
    REQUIRE(gather_once(group, 0, 8));
    return 0;
}

static void count_call(void *calls)
{
    ++*(long *)calls;
}

int idle_while_waiting(const farside_group_t *group, void *arg)
{
    (void)arg;
    long calls = 0;
    REQUIRE(farside_launch_set_idle(group, count_call, &calls) == FARSIDE_OK);
    /* On a crowded machine rank 0 may be the late one, so try until it has had to wait. */
    long all[FARSIDE_LAUNCH_MAX_RANKS] = {0};
    for (int tries = 0; all[0] == 0; tries++) {
        REQUIRE(tries < 100);
        if (group->rank == 1)
            usleep(20000);
        long so_far = calls;
        REQUIRE(group->allgather(group->arg, &so_far, all, sizeof so_far) == 0);
    }
    REQUIRE(farside_launch_set_idle(group, NULL, NULL) == FARSIDE_OK);
    calls = 0;
    REQUIRE(farside_launch_barrier(group) == FARSIDE_OK && calls == 0);
    return 0;
}
