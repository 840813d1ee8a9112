/* Shared windows, and asking where a rank's memory is mapped. */
#include "support/harness.h"

typedef struct {
    void *base;
    int64_t bytes;
    int64_t unit;
} part_t;

static part_t part_of(const window_t *w, int rank)
{
    part_t part;
    OK(farside_win_shared_query(w->win, rank, &part.base, &part.bytes, &part.unit));
    return part;
}

/* Rank r has 1001 r bytes, so rank 0 has none. */
static window_t open_uneven(uint64_t hints)
{
    farside_win_options_t options = {.struct_size = sizeof options, .hints = hints};
    window_t w = {0};
    OK(farside_win_allocate_shared(world.context, &world.group, 1001 * world.rank, 1 + world.rank,
                                   &options, &w.base, &w.win));
    OK(farside_win_lock_all(w.win, 0));
    return w;
}

static void check_loads_see_stores(window_t *w)
{
    part_t next = part_of(w, world.next);
    CHECK(next.bytes == 1001 * world.next && next.unit == 1 + world.next);
    if (next.bytes)
        memset(next.base, 1 + world.next, (size_t)next.bytes);
    meet(w);
    for (int rank = 1; rank < world.size; rank++) {
        CHECK_FILLED(part_of(w, rank).base, 1 + rank, 1001 * rank);
        CHECK_EQ(get_word(w, rank, 1), 0x0101010101010101 * (1 + rank));
    }
    CHECK(world.rank == 0 || part_of(w, world.rank).base == w->base);
    CHECK(part_of(w, FARSIDE_ANY_RANK).base == part_of(w, 1).base);
    close_locked(w);
}

/* The hint counts only if every rank gives it. */
static void parts_are_adjacent(void)
{
    window_t w = open_uneven(world.rank == 2 ? FARSIDE_HINT_SHARED_NONCONTIG : 0);
    for (int rank = 2; rank < world.size; rank++)
        CHECK_EQ((char *)part_of(&w, rank).base - (char *)part_of(&w, rank - 1).base,
                 1001 * (rank - 1));
    check_loads_see_stores(&w);
}

static void parts_may_lie_apart(void)
{
    window_t w = open_uneven(FARSIDE_HINT_SHARED_NONCONTIG);
    check_loads_see_stores(&w);
}

static void query_follows_the_direct_route(void)
{
    window_t w = open_locked(8);
    words_of(&w)[0] = 100 + world.rank;
    meet(&w);
    for (int rank = 0; rank < world.size; rank++) {
        part_t part = part_of(&w, rank);
        bool may_vanish = with(WITH_XPMEM) && world.flavor == CREATE_HEAP && rank != world.rank;
        if (expected_route(rank) == FARSIDE_ROUTE_DIRECT && !may_vanish)
            CHECK(part.bytes == 8 && *(int64_t *)part.base == 100 + rank);
        else if (rank != world.rank && !with(WITH_RDMA | WITH_FRAMES))
            CHECK(part.base == NULL && part.bytes == 0);
    }
    close_locked(&w);
}

static void locks_guard_loads_and_stores(void)
{
    enum { ROUNDS = 300 };
    world.flavor = SHARED;
    window_t w = open_window(8);
    volatile int64_t *count = part_of(&w, 0).base;
    for (int round = 0; round < ROUNDS; round++) {
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
        int64_t before = *count;
        if (round % 100 == 0)
            pass_time(1);
        *count = before + 1;
        OK(farside_win_unlock(w.win, 0));
        OK(farside_win_lock_all(w.win, 0));
        before = *count;
        OK(farside_win_sync(w.win));
        CHECK_EQ(*count, before);
        OK(farside_win_unlock_all(w.win));
    }
    meet(&w);
    CHECK_EQ(*count, ROUNDS * world.size);
    close_window(&w);
}

static void loads_after_a_fence_see_own_puts(void)
{
    world.flavor = SHARED;
    window_t w = open_window(8);
    volatile int64_t *theirs = part_of(&w, world.next).base;
    OK(farside_win_fence(w.win, 0));
    for (int64_t round = 1; round <= 2000; round++) {
        put_word(&w, &round, world.next, 0);
        OK(farside_win_fence(w.win, 0));
        CHECK_EQ(*theirs, round);
    }
    close_window(&w);
}

static void two_hosts_cannot_share(void)
{
    window_t w;
    FAILS(farside_win_allocate_shared(world.context, &world.group, 8, 1, NULL, &w.base, &w.win),
          FARSIDE_ERR_UNSUPPORTED, "farside_win_allocate_shared", "host");
}

/* The ranks ask for different ones, and earlier windows leave their mappings behind. */
static void each_rank_gets_its_alignment(void)
{
    for (int round = 0; round < 24; round++) {
        int owner = round % world.size;
        farside_win_options_t options = {.struct_size = sizeof options,
                                         .alignment = 64 << (round + 7 * world.rank) % 16};
        window_t w = {0};
        OK(farside_win_allocate_shared(world.context, &world.group, world.rank == owner ? 100 : 0,
                                       1, &options, &w.base, &w.win));
        int64_t *words = part_of(&w, owner).base;
        CHECK_EQ((uintptr_t)words % options.alignment, 0);
        CHECK(world.rank != owner || w.base == words);
        words[world.rank] = round + world.rank;
        OK(farside_win_fence(w.win, 0));
        CHECK_SERIES(words, world.size, round, 1);
        close_window(&w);
    }
}

static const case_t cases[] = {
    CASE(parts_are_adjacent, 4, .except = WITH_HOSTS),
    CASE(parts_may_lie_apart, 4, .except = WITH_HOSTS),
    CASE(each_rank_gets_its_alignment, 3, .except = WITH_HOSTS),
    CASE(query_follows_the_direct_route, 4, BOTH_KINDS),
    CASE(locks_guard_loads_and_stores, 4, .except = WITH_HOSTS),
    CASE(loads_after_a_fence_see_own_puts, 2, .except = WITH_HOSTS),
    CASE(two_hosts_cannot_share, 4, .only = WITH_HOSTS),
};
SUITE(shared, cases);
