/* A million operations to a target that takes none: memory stays bounded on both sides. */
#include "support/harness.h"
#include "support/process.h"

/* Queued without bound, their payloads alone would take twice the limit. */
enum { OPERATIONS = 1000000, WORDS = 8, LIMIT = 32 * MIB, ORIGIN = 0, WARDEN = 1, TARGET = 2 };

static _Atomic int64_t *issued(void)
{
    return (_Atomic int64_t *)world.board->scratch;
}

static window_t begin(void)
{
    *issued() = 0;
    window_t w = open_locked(8 * 3 * WORDS);
    fetch_word(&w, 0, TARGET, 0, FARSIDE_OP_SUM);
    OK(farside_win_unlock_all(w.win));
    barrier();
    return w;
}

static void flood(const window_t *w, bool accumulates)
{
    static const int64_t ones[WORDS] = {1, 1, 1, 1, 1, 1, 1, 1};
    static int64_t sink[WORDS];
    int64_t at = w->at[TARGET];
    OK(farside_win_lock(w->win, FARSIDE_LOCK_SHARED, TARGET, 0));
    for (int64_t i = 0; i < OPERATIONS; i++, ++*issued())
        if (accumulates)
            OK(farside_accumulate(w->win, ones, WORDS, WORD, TARGET, at, WORDS, WORD,
                                  FARSIDE_OP_SUM));
        else if (i < OPERATIONS / 2)
            OK(farside_get_bytes(w->win, sink, 8 * WORDS, TARGET, at + 8 * WORDS));
        else
            OK(farside_put_bytes(w->win, ones, 8 * WORDS, TARGET, at));
    OK(farside_win_unlock(w->win, TARGET));
}

static void await_standstill(void)
{
    for (int64_t seen = -1; seen != *issued(); pass_time(200))
        seen = *issued();
}

static void finish(window_t *w, int64_t mark, bool accumulates)
{
    meet(w);
    CHECK_GROWTH(mark, LIMIT);
    if (world.rank == TARGET)
        CHECK_SERIES(words_of(w), WORDS, accumulates ? OPERATIONS : 1, 0);
    close_window(w);
}

static void flood_stopped_target(bool accumulates)
{
    window_t w = begin();
    int64_t mark = mark_memory();
    barrier();
    if (world.rank == WARDEN) {
        await_step(TARGET, 1);
        freeze(TARGET);
        reach_step(1);
        await_standstill();
        thaw(TARGET);
    } else if (world.rank == ORIGIN) {
        await_step(WARDEN, 1);
        flood(&w, accumulates);
    } else {
        reach_step(1);
    }
    finish(&w, mark, accumulates);
}

static void accumulates_to_a_stopped_target(void)
{
    flood_stopped_target(true);
}

static void gets_and_puts_to_a_stopped_target(void)
{
    flood_stopped_target(false);
}

static void accumulates_behind_a_lock(void)
{
    window_t w = begin();
    int64_t mark = mark_memory();
    if (world.rank == TARGET)
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, TARGET, 0));
    barrier();
    if (world.rank == ORIGIN)
        flood(&w, true);
    if (world.rank == TARGET) {
        await_standstill();
        OK(farside_win_unlock(w.win, TARGET));
    }
    finish(&w, mark, true);
}

static const case_t cases[] = {
    CASE(accumulates_to_a_stopped_target, 3, ALONE | BOTH_KINDS),
    CASE(gets_and_puts_to_a_stopped_target, 3, ALONE | BOTH_KINDS),
    CASE(accumulates_behind_a_lock, 3, ALONE | BOTH_KINDS),
};
SUITE(backlog, cases);
