/* Epochs in which the target takes part: fence, and post/start/complete/wait. */
#include "support/harness.h"
#include "support/random.h"

enum { ROUNDS = 100 };

/* Ranks run ahead of each other as far as the fences let them. */
static void fences_separate_rounds(void)
{
    window_t w = open_window(16);
    OK(farside_win_fence(w.win, FARSIDE_MODE_NOPRECEDE));
    for (int64_t round = 1; round <= ROUNDS; round++) {
        int64_t slot = round % 2, earlier = -1;
        put_word(&w, &round, world.next, slot);
        OK(farside_get_bytes(w.win, &earlier, 8, world.previous,
                             w.at[world.previous] + 8 * (1 - slot)));
        OK(farside_win_fence(w.win, round == ROUNDS ? FARSIDE_MODE_NOSUCCEED : 0));
        CHECK_EQ(words_of(&w)[slot], round);
        CHECK_EQ(earlier, round - 1);
    }
    close_window(&w);
}

static void fences_with_each_assertion(void)
{
    window_t w = open_window(8);
    for (int64_t round = 1; round <= ROUNDS; round++) {
        int64_t seen = -1;
        OK(farside_win_fence(w.win, FARSIDE_MODE_NOPRECEDE | FARSIDE_MODE_NOSTORE));
        put_word(&w, &round, world.next, 0);
        OK(farside_win_fence(w.win, FARSIDE_MODE_NOSTORE | FARSIDE_MODE_NOPUT));
        OK(farside_get_bytes(w.win, &seen, 8, world.previous, w.at[world.previous]));
        OK(farside_win_fence(w.win, FARSIDE_MODE_NOSTORE | FARSIDE_MODE_NOSUCCEED));
        CHECK_EQ(seen, round);
        CHECK_EQ(words_of(&w)[0], round);
        if (round % 3 == 0)
            OK(farside_win_fence(w.win, FARSIDE_MODE_NOPRECEDE | FARSIDE_MODE_NOSUCCEED));
    }
    close_window(&w);
}

/* After a fence, an origin may lock a target and must find all that the fence completed. */
static void modes_follow_each_other(void)
{
    window_t w = open_window(8);
    for (int64_t round = 1; round <= ROUNDS; round++) {
        int64_t seen = -1;
        OK(farside_win_fence(w.win, 0));
        put_word(&w, &round, world.next, 0);
        OK(farside_win_fence(w.win, 0));
        OK(farside_win_lock(w.win, FARSIDE_LOCK_SHARED, world.previous, 0));
        CHECK_EQ(get_word(&w, world.previous, 0), round);
        OK(farside_win_unlock(w.win, world.previous));
        barrier();
        OK(farside_win_post(w.win, &world.previous, 1, FARSIDE_MODE_NOPUT));
        OK(farside_win_start(w.win, &world.next, 1, 0));
        OK(farside_get_bytes(w.win, &seen, 8, world.next, w.at[world.next]));
        OK(farside_win_complete(w.win));
        OK(farside_win_wait(w.win));
        CHECK_EQ(seen, round);
    }
    close_window(&w);
}

/* One bit for each origin and target. */
static bool joins(uint64_t graph, int origin, int target)
{
    return graph >> (origin * MAX_RANKS + target) & 1;
}

static void groups_change_every_round(void)
{
    window_t w = open_window(8 * MAX_RANKS);
    random_t common = random_stream(world.seed, 0);
    for (int64_t round = 1; round <= 2 * ROUNDS; round++) {
        uint64_t edges = random_bits(&common), writes = random_bits(&common);
        int origins[MAX_RANKS], targets[MAX_RANKS], origin_count = 0, target_count = 0;
        for (int rank = world.size - 1; rank >= 0; rank--) {
            if (joins(edges, rank, world.rank))
                origins[origin_count++] = rank;
            if (joins(edges, world.rank, rank))
                targets[target_count++] = rank;
        }
        memset(w.base, 0, 8 * MAX_RANKS);
        OK(farside_win_post(w.win, origins, origin_count, 0));
        OK(farside_win_start(w.win, targets, target_count, 0));
        for (int i = 0; i < target_count; i++)
            if (joins(writes, world.rank, targets[i]))
                put_word(&w, &round, targets[i], world.rank);
        OK(farside_win_complete(w.win));
        OK(farside_win_wait(w.win));
        for (int rank = 0; rank < world.size; rank++)
            CHECK_EQ(words_of(&w)[rank], joins(edges & writes, rank, world.rank) ? round : 0);
    }
    close_window(&w);
}

/* An origin that only writes could otherwise be many epochs ahead. */
static void producer_waits_for_each_post(void)
{
    window_t w = open_window(8);
    for (int64_t round = 1; round <= ROUNDS; round++) {
        if (world.rank == 0) {
            OK(farside_win_start(w.win, &world.next, 1, 0));
            put_word(&w, &round, 1, 0);
            OK(farside_win_complete(w.win));
            continue;
        }
        pass_time(round == 2 ? 20 : 0);
        CHECK_EQ(words_of(&w)[0], round - 1);
        OK(farside_win_post(w.win, &world.next, 1, 0));
        OK(farside_win_wait(w.win));
        CHECK_EQ(words_of(&w)[0], round);
    }
    close_window(&w);
}

static void test_says_when_all_are_complete(void)
{
    window_t w = open_window(8);
    int64_t value = 9;
    bool done = true;
    if (world.rank == 0) {
        OK(farside_win_post(w.win, (int[]){1, 2}, 2, 0));
        await_step(1, 1);
        OK(farside_win_test(w.win, &done));
        CHECK(!done);
        reach_step(1);
        while (!done)
            OK(farside_win_test(w.win, &done));
        CHECK_EQ(words_of(&w)[0], 2 * value);
        FAILS(farside_win_test(w.win, &done), FARSIDE_ERR_SYNC, "farside_win_test");
    } else {
        await_step(0, world.rank - 1);
        OK(farside_win_start(w.win, (int[]){0}, 1, 0));
        OK(farside_accumulate(w.win, &value, 1, WORD, 0, w.at[0], 1, WORD, FARSIDE_OP_SUM));
        OK(farside_win_complete(w.win));
        reach_step(1);
    }
    close_window(&w);
}

static void checked_and_unchecked_epochs_alternate(void)
{
    window_t w = open_window(8);
    for (int64_t round = 1; round <= 20; round++) {
        unsigned assertions = round % 3 ? FARSIDE_MODE_NOCHECK : 0;
        OK(farside_win_post(w.win, &world.previous, 1, assertions));
        if (assertions)
            barrier();
        OK(farside_win_start(w.win, &world.next, 1, assertions));
        put_word(&w, &round, world.next, 0);
        OK(farside_win_complete(w.win));
        OK(farside_win_wait(w.win));
        CHECK_EQ(words_of(&w)[0], round);
    }
    close_window(&w);
}

static const case_t cases[] = {
    CASE(fences_separate_rounds, 1, BOTH_KINDS),
    CASE(fences_separate_rounds, 2, BOTH_KINDS),
    CASE(fences_separate_rounds, 3, EACH_FLAVOR),
    CASE(fences_with_each_assertion, 4, BOTH_KINDS),
    CASE(modes_follow_each_other, 3, BOTH_KINDS),
    CASE(groups_change_every_round, 4, BOTH_KINDS),
    CASE(producer_waits_for_each_post, 2, EACH_FLAVOR),
    CASE(test_says_when_all_are_complete, 3, EACH_FLAVOR),
    CASE(checked_and_unchecked_epochs_alternate, 3, BOTH_KINDS),
};
SUITE(active, cases);
