/* A peer that is slow, or stopped for a while, is not dead. */
#include "support/harness.h"
#include "support/process.h"

enum { WORDS = MIB };

/* For longer than it takes to notice a death, and with more data waiting than buffers hold. */
static void stopped_peer_is_waited_for(void)
{
    window_t w = open_locked(8 * WORDS);
    int64_t *data = series(WORDS, 1, 1);
    get_word(&w, 2, 0);
    barrier();
    if (world.rank == 1) {
        freeze(2);
        reach_step(1);
        pass_time(7000);
        thaw(2);
    } else if (world.rank == 0) {
        await_step(1, 1);
        OK(farside_accumulate(w.win, data, WORDS, WORD, 2, w.at[2], WORDS, WORD, FARSIDE_OP_SUM));
        reach_step(1);
    } else {
        await_step(0, 1);
    }
    OK(farside_win_unlock_all(w.win));
    OK(farside_win_fence(w.win, 0));
    meet(&w);
    if (world.rank == 2)
        CHECK_SERIES(words_of(&w), WORDS, 1, 1);
    close_window(&w);
    free(data);
}

/* Its helper thread answers for it. */
static void late_peer_outlasts_the_timeout(void)
{
    world_set("FARSIDE_PEER_TIMEOUT", "2s");
    window_t w = open_window(8);
    int64_t value = 3;
    OK(farside_win_fence(w.win, 0));
    if (world.rank == 1)
        pass_time(5000);
    put_word(&w, &value, world.next, 0);
    OK(farside_win_fence(w.win, 0));
    CHECK_EQ(words_of(&w)[0], value);
    close_window(&w);
}

static const case_t cases[] = {
    CASE(stopped_peer_is_waited_for, 3, ALONE),
    CASE(late_peer_outlasts_the_timeout, 2, ALONE),
};
SUITE(patience, cases);
