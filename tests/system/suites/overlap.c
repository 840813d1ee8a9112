/* What moves while its origin or its target is doing something else. */
#include <sched.h>

#include "support/harness.h"
#include "support/process.h"

enum { TILE = 1000 };

static void get_every_other(const window_t *w, int64_t *to, farside_request_t **request)
{
    farside_type_t *type = strided(TILE, 2, WORD);
    int rank = world.next;
    OK(request ? farside_rget(w->win, to, TILE, WORD, rank, w->at[rank], 1, type, request)
               : farside_get(w->win, to, TILE, WORD, rank, w->at[rank], 1, type));
    OK(farside_type_free(type));
}

/* Connected and settled, so that each later frame is one that the test has caused. */
static window_t open_without_helper(void)
{
    world_set("FARSIDE_PROGRESS", "manual");
    world.flavor = CREATE_HEAP;
    window_t w = open_locked(16 * TILE);
    CHECK_EQ(get_word(&w, world.next, 0), 0);
    settle(&w);
    return w;
}

static void a_get_leaves_at_once_unless_one_is_in_flight(void)
{
    window_t w = open_without_helper();
    int64_t *tile = series(TILE, -1, 0), words[20];
    for (int form = 0; form < 4 && world.rank == 0; form++) {
        farside_request_t *request = NULL;
        uint64_t before = stats_of(&w).frames_sent;
        if (form < 2)
            get_every_other(&w, tile, form ? &request : NULL);
        else if (form == 2)
            OK(farside_get_bytes(w.win, tile, 8, 1, w.at[1]));
        else
            OK(farside_rget_bytes(w.win, tile, 8, 1, w.at[1], &request));
        CHECK_EQ(stats_of(&w).frames_sent - before, 1);
        for (int i = 0; i < COUNT_OF(words); i++)
            OK(farside_get_bytes(w.win, &words[i], 8, 1, w.at[1]));
        CHECK_EQ(stats_of(&w).frames_sent - before, 1);
        OK(farside_request_wait(request));
        OK(farside_win_flush(w.win, 1));
        CHECK_EQ(stats_of(&w).frames_sent - before, 2);
        CHECK_SERIES(tile, TILE, 0, 0);
    }
    free(tile);
    OK(farside_win_unlock_all(w.win));
    OK(farside_win_free(w.win));
    w.memory->release(w.base);
}

/* Rank 1's answer and then its own request are both there when rank 0 looks. */
static void an_answered_get_returns_before_serving_more(void)
{
    window_t w = open_without_helper();
    int64_t *tile = series(TILE, -1, 0);
    farside_request_t *request;
    uint64_t before = stats_of(&w).frames_sent;
    reach_step(1);
    await_step(world.next, 1);
    if (world.rank == 0) {
        get_every_other(&w, tile, &request);
        while (world.board->ranks[1].step < 2)
            sched_yield();
        OK(farside_request_wait(request));
        CHECK_EQ(stats_of(&w).frames_sent - before, 1);
    } else {
        while (stats_of(&w).frames_sent == before)
            OK(farside_progress(world.context, NULL));
        get_every_other(&w, tile, &request);
        reach_step(2);
        OK(farside_request_wait(request));
    }
    CHECK_SERIES(tile, TILE, 0, 0);
    free(tile);
    close_locked(&w);
}

/* However long its helper may nap, a target that has gone from polling to computing answers. */
static void a_target_that_stops_polling_answers(void)
{
    world_set("FARSIDE_HELPER_NAP", with(WITH_TCP) ? "1ms" : "1h");
    world.flavor = CREATE_HEAP;
    window_t w = open_locked(16 * TILE);
    int64_t *tile = series(TILE, -1, 0);
    for (int round = 1; round <= 20; round++) {
        if (world.rank == 0) {
            for (int i = 0; i < 200; i++)
                CHECK_EQ(get_word(&w, 1, 0), 0);
            reach_step(2 * round - 1);
            await_step(1, round);
            get_every_other(&w, tile, NULL);
            OK(farside_win_flush(w.win, 1));
            CHECK_SERIES(tile, TILE, 0, 0);
            reach_step(2 * round);
        } else {
            while (world.board->ranks[0].step < 2 * round - 1)
                OK(farside_progress(world.context, NULL));
            reach_step(round);
            await_step(0, 2 * round);
        }
    }
    free(tile);
    close_locked(&w);
}

static void new_attachments_are_not_waited_for(void)
{
    enum { REGIONS = 500 };
    static int64_t regions[REGIONS][2];
    window_t w = {0};
    OK(farside_win_create_dynamic(world.context, &world.group, NULL, &w.win));
    for (int i = 0; i < REGIONS; i++)
        OK(farside_win_attach(w.win, regions[i], 8));
    OK(farside_win_lock_all(w.win, 0));
    barrier();
    w.at[world.next] = (intptr_t)regions; /* the ranks were forked */
    CHECK_EQ(get_word(&w, world.next, 0), 0);
    barrier();
    if (world.rank == 0) {
        int64_t *values = series(REGIONS, 1, 1);
        freeze(1);
        for (int64_t i = REGIONS - 1; i >= 0; i--)
            put_word(&w, &values[i], 1, 2 * i);
        thaw(1);
        OK(farside_win_flush(w.win, 1));
        free(values);
    }
    meet(&w);
    for (int i = 0; i < REGIONS; i++)
        CHECK_EQ(regions[i][0] + regions[i][1], world.rank == 1 ? i + 1 : 0);
    OK(farside_win_unlock_all(w.win));
    OK(farside_win_free(w.win));
}

/* Three of them hold all of the outbox. */
static void stopped_readers_hold_up_no_other(void)
{
    enum { WORDS = 100000, LIVE = 4 };
    world_set("FARSIDE_ROUTES", "frames");
    world.flavor = CREATE_HEAP;
    window_t w = open_locked(8 * WORDS);
    int64_t *data = series(WORDS, 1, 1);
    for (int rank = 1; rank <= LIVE && world.rank == 0; rank++) {
        CHECK_EQ(get_word(&w, rank, 0), 0);
        if (rank < LIVE)
            freeze(rank);
        OK(farside_put_bytes(w.win, data, rank == LIVE - 1 ? 62 * 8 * KIB : 8 * WORDS, rank,
                             w.at[rank]));
    }
    if (world.rank == 0) {
        OK(farside_win_flush(w.win, LIVE));
        for (int rank = 1; rank < LIVE; rank++)
            thaw(rank);
    }
    settle(&w);
    CHECK_SERIES(words_of(&w), world.rank == LIVE - 1 ? 62 * KIB : WORDS, world.rank > 0,
                 world.rank > 0);
    free(data);
    close_locked(&w);
}

static const case_t cases[] = {
    CASE(a_get_leaves_at_once_unless_one_is_in_flight, 2, ALONE),
    CASE(an_answered_get_returns_before_serving_more, 2, ALONE, .except = WITH_TCP),
    CASE(a_target_that_stops_polling_answers, 2, ALONE),
    CASE(new_attachments_are_not_waited_for, 2, ALONE),
    CASE(stopped_readers_hold_up_no_other, 5, ALONE, .except = WITH_TCP),
};
SUITE(overlap, cases);
