/* Notified access. */
#include "support/harness.h"

static uint64_t counter(const window_t *w, int number)
{
    uint64_t value = UINT64_MAX;
    OK(farside_notify_read(w->win, number, &value));
    return value;
}

static farside_status_t signal_rank(const window_t *w, int rank, int number)
{
    return farside_put_notify(w->win, NULL, 0, WORD, rank, w->at[rank], 0, WORD, number, NULL);
}

static void ping_pong_needs_no_flush(void)
{
    enum { ROUNDS = 200 };
    window_t w = open_locked(8);
    int64_t *balls = series(ROUNDS + 1, 0, 1);
    for (int round = 1; round <= ROUNDS; round++)
        for (int server = 0; server < 2; server++)
            if (world.rank == server) {
                OK(farside_put_notify(w.win, &balls[round], 1, WORD, world.next, w.at[world.next],
                                      1, WORD, 3, NULL));
            } else {
                OK(farside_notify_wait(w.win, 3, round, server));
                CHECK_EQ(words_of(&w)[0], round);
            }
    close_locked(&w);
    free(balls);
}

/* The origin makes no further call, so its helper thread has to send the operation. */
static void notification_leaves_by_itself(void)
{
    window_t w = open_locked(8);
    int64_t value = 8;
    if (world.rank == 0) {
        OK(farside_put_notify(w.win, &value, 1, WORD, 1, w.at[1], 1, WORD, 0, NULL));
        await_step(1, 1);
    } else {
        while (counter(&w, 0) == 0)
            continue;
        CHECK_EQ(words_of(&w)[0], value);
        reach_step(1);
    }
    close_locked(&w);
}

static void reset_loses_no_notification(void)
{
    enum { EACH = 2000 };
    window_t w = open_locked(8);
    int64_t one = 1;
    for (int i = 0; i < EACH; i++)
        OK(farside_accumulate_notify(w.win, &one, 1, WORD, 0, w.at[0], 1, WORD, FARSIDE_OP_SUM, 1,
                                     NULL));
    for (uint64_t total = 0, taken; world.rank == 0 && total < EACH * (uint64_t)world.size;) {
        OK(farside_notify_wait(w.win, 1, 1, FARSIDE_ANY_RANK));
        OK(farside_notify_reset(w.win, 1, &taken));
        total += taken;
        CHECK((uint64_t)fetch_word(&w, 0, 0, 0, FARSIDE_OP_NO_OP) >= total);
    }
    settle(&w);
    CHECK_EQ(counter(&w, 1), 0);
    CHECK_EQ(words_of(&w)[0], world.rank == 0 ? EACH * world.size : 0);
    close_locked(&w);
}

static void each_rank_has_its_own_counters(void)
{
    window_t w = open_as((window_spec_t){.bytes = 8, .counters = world.rank ? 5000 : 0});
    int mine = world.rank ? 5000 : FARSIDE_DEFAULT_COUNTERS;
    int theirs = world.next ? 5000 : FARSIDE_DEFAULT_COUNTERS;
    uint64_t value;
    OK(farside_win_lock_all(w.win, 0));
    for (int number = 0; number < theirs; number += 3)
        OK(signal_rank(&w, world.next, number));
    FAILS(signal_rank(&w, world.next, theirs), FARSIDE_ERR_ARG, world.next ? "5000" : "16");
    FAILS(signal_rank(&w, world.next, -1), FARSIDE_ERR_ARG, "farside_put_notify", "-1");
    FAILS(farside_notify_read(w.win, mine, &value), FARSIDE_ERR_ARG, "farside_notify_read");
    FAILS(farside_notify_reset(w.win, -1, NULL), FARSIDE_ERR_ARG, "farside_notify_reset");
    FAILS(farside_notify_wait(w.win, mine, 1, 0), FARSIDE_ERR_ARG, "farside_notify_wait");
    settle(&w);
    for (int number = 0; number < mine; number++)
        CHECK_EQ(counter(&w, number), number % 3 == 0);
    close_locked(&w);
}

static void counters_can_be_set_anew(void)
{
    static const int numbers[] = {3, 4000, 0, 40};
    window_t w = open_locked(8);
    int64_t one = 1, before = -1, found;
    for (int round = 0; round < (int)COUNT_OF(numbers); round++) {
        int mine = numbers[round] * (world.rank + 1), theirs = numbers[round] * (world.next + 1);
        OK(farside_notify_set_counters(w.win, mine));
        OK(farside_notify_get_counters(w.win, world.next, &found));
        CHECK_EQ(found, theirs);
        FAILS(signal_rank(&w, world.next, theirs), FARSIDE_ERR_ARG, "counter");
        if (!mine)
            continue;
        CHECK_EQ(counter(&w, 0), 0);
        OK(farside_get_accumulate_notify(w.win, &one, 1, WORD, &found, 1, WORD, world.next,
                                         w.at[world.next], 1, WORD, FARSIDE_OP_SUM, theirs - 1,
                                         NULL));
        OK(farside_notify_wait(w.win, mine - 1, 1, world.previous));
        OK(farside_win_flush(w.win, world.next));
        CHECK_EQ(found, ++before);
        CHECK_EQ(words_of(&w)[0], before + 1);
        settle(&w);
        /* Nobody waits for this one, and the next round must not see it. */
        OK(signal_rank(&w, world.next, 0));
    }
    if (world.rank == 0)
        FAILS(farside_notify_set_counters(w.win, -1), FARSIDE_ERR_ARG, "-1");
    else
        OK(farside_notify_set_counters(w.win, 1));
    CHECK_EQ(counter(&w, 0), world.rank == 0);
    close_locked(&w);
}

static const case_t cases[] = {
    CASE(ping_pong_needs_no_flush, 2, EACH_FLAVOR),
    CASE(notification_leaves_by_itself, 2, EACH_FLAVOR),
    CASE(reset_loses_no_notification, 4, BOTH_KINDS),
    CASE(each_rank_has_its_own_counters, 2, EACH_FLAVOR),
    CASE(counters_can_be_set_anew, 3, EACH_FLAVOR),
};
SUITE(notify, cases);
