/* On an RDMA device, UCX does the work: the counters say so, and no frame is sent. */
#include "support/harness.h"
#include "support/process.h"

enum { WORDS = 64 * 1024 };

/* Connecting, and taking a lock, do need the target; so they come first. */
static void without_frames(uint64_t hints, bool stop_target, void (*work)(const window_t *))
{
    window_t w = open_as((window_spec_t){.bytes = 8 * WORDS, .hints = hints});
    OK(farside_win_lock_all(w.win, 0));
    get_word(&w, world.next, 0);
    fetch_word(&w, 0, world.next, 0, FARSIDE_OP_SUM);
    barrier();
    if (world.rank == 0) {
        uint64_t messages = stats_of(&w).frames_sent;
        if (stop_target)
            freeze(1);
        work(&w);
        CHECK_EQ(stats_of(&w).frames_sent, messages);
        thaw(1);
    }
    meet(&w);
    close_locked(&w);
}

static void put_and_get(const window_t *w)
{
    farside_stats_t before = stats_of(w);
    uint64_t operations = 0, bytes = 0;
    for (int64_t count = 1; count <= WORDS; count *= 4, operations += 4) {
        int64_t *out = series(count, count, 1), *back = series(count, 0, 0);
        farside_request_t *request;
        OK(farside_put_bytes(w->win, out, 8 * count, 1, w->at[1]));
        OK(farside_win_flush(w->win, 1));
        OK(farside_rget_bytes(w->win, back, 8 * count, 1, w->at[1], &request));
        OK(farside_request_wait(request));
        CHECK_SERIES(back, count, count, 1);
        farside_type_t *backwards = strided(count, -1, WORD);
        OK(farside_put(w->win, out + count - 1, 1, backwards, 1, w->at[1], count, WORD));
        OK(farside_win_flush(w->win, 1));
        OK(farside_get_bytes(w->win, back, 8 * count, 1, w->at[1]));
        OK(farside_win_flush(w->win, 1));
        CHECK_SERIES(back, count, 2 * count - 1, -1);
        bytes += 4 * 8 * (uint64_t)count;
        OK(farside_type_free(backwards));
        free(out);
        free(back);
    }
    CHECK_EQ(stats_of(w).rdma.operations - before.rdma.operations, operations);
    CHECK_EQ(stats_of(w).rdma.bytes - before.rdma.bytes, bytes);
}

static void count_and_swap(const window_t *w)
{
    enum { ROUNDS = 100 };
    uint64_t before = stats_of(w).ucx_atomics;
    int64_t expected = ROUNDS, fresh = -4, old = 0;
    for (int round = 0; round < ROUNDS; round++)
        CHECK_EQ(fetch_word(w, 1, 1, 5, FARSIDE_OP_SUM), round);
    OK(farside_compare_and_swap(w->win, &fresh, &expected, &old, FARSIDE_ELEMENT_INT64, 1,
                                w->at[1] + 8 * 5));
    OK(farside_win_flush(w->win, 1));
    FAILS(farside_accumulate(w->win, &fresh, 1, FARSIDE_TYPE(DOUBLE), 1, w->at[1] + 8 * 5, 1,
                             FARSIDE_TYPE(DOUBLE), FARSIDE_OP_SUM),
          FARSIDE_ERR_UNSUPPORTED, "farside_accumulate");
    CHECK_EQ(old, ROUNDS);
    CHECK_EQ(get_word(w, 1, 5), fresh);
    CHECK_EQ(stats_of(w).ucx_atomics - before, ROUNDS + 1);
}

static void puts_and_gets_need_no_target(void)
{
    without_frames(0, true, put_and_get);
}

/*
 * The target runs. UCX takes a device's atomics only if they include and, or, xor and swap, which
 * those of rc_verbs do not; it then emulates them all, with the target's help.
 */
static void hinted_window_uses_ucx_atomics(void)
{
    without_frames(FARSIDE_HINT_WORD_ATOMICS, false, count_and_swap);
}

static void hint_counts_only_if_all_give_it(void)
{
    window_t w =
        open_as((window_spec_t){.bytes = 8, .hints = world.rank ? FARSIDE_HINT_WORD_ATOMICS : 0});
    OK(farside_win_lock_all(w.win, 0));
    CHECK_EQ(fetch_word(&w, 1, world.next, 0, FARSIDE_OP_SUM), 0);
    CHECK_EQ(stats_of(&w).ucx_atomics, 0);
    close_locked(&w);
}

static const case_t cases[] = {
    CASE(puts_and_gets_need_no_target, 2, BOTH_KINDS, .only = WITH_VERBS),
    CASE(hinted_window_uses_ucx_atomics, 2, BOTH_KINDS, .only = WITH_VERBS),
    CASE(hint_counts_only_if_all_give_it, 2, BOTH_KINDS, .only = WITH_VERBS),
};
SUITE(verbs, cases);
