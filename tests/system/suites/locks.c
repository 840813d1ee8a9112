/* Locks exclude, share, and are fair, whichever way their users reach the target. */
#include "support/harness.h"
#include "support/process.h"

enum { HEAD_START_MS = 20 };

static void exclusive_locks_exclude(void)
{
    enum { ROUNDS = 100 };
    window_t w =
        open_as((window_spec_t){.bytes = 16, .hints = world.rank % 2 * FARSIDE_HINT_LAZY_LOCKS});
    for (int round = 0; round < ROUNDS * world.size; round++) {
        int rank = round / ROUNDS;
        bool writes = (round + world.rank) % 2;
        OK(farside_win_lock(w.win, writes ? FARSIDE_LOCK_EXCLUSIVE : FARSIDE_LOCK_SHARED, rank, 0));
        int64_t count = get_word(&w, rank, 0), following = count + 1;
        if (writes) {
            put_word(&w, &following, rank, 0);
            OK(farside_win_flush(w.win, rank));
        }
        CHECK_EQ(get_word(&w, rank, 1), count);
        if (writes)
            put_word(&w, &following, rank, 1);
        OK(farside_win_unlock(w.win, rank));
    }
    meet(&w);
    CHECK_SERIES(words_of(&w), 2, ROUNDS * world.size / 2, 0);
    close_window(&w);
}

static void shared_locks_coexist(void)
{
    window_t w = open_window(8);
    for (int rank = 0; rank < world.size; rank++)
        hold_lock(&w, FARSIDE_LOCK_SHARED, rank);
    barrier();
    for (int rank = 0; rank < world.size; rank++) {
        fetch_word(&w, 1, rank, 0, FARSIDE_OP_SUM);
        OK(farside_win_unlock(w.win, rank));
    }
    meet(&w);
    CHECK_EQ(words_of(&w)[0], world.size);
    close_window(&w);
}

static void own_lock_is_held_on_return(void)
{
    window_t w = open_window(8);
    for (int64_t form = 1; form <= 2; form++) {
        if (world.rank == 1)
            hold_lock(&w, FARSIDE_LOCK_EXCLUSIVE, 0);
        barrier();
        if (world.rank == 1) {
            pass_time(HEAD_START_MS);
            put_word(&w, &form, 0, 0);
            OK(farside_win_unlock(w.win, 0));
        } else {
            OK(form == 1 ? farside_win_lock(w.win, FARSIDE_LOCK_SHARED, 0, 0)
                         : farside_win_lock_all(w.win, 0));
            CHECK_EQ(words_of(&w)[0], form);
            OK(form == 1 ? farside_win_unlock(w.win, 0) : farside_win_unlock_all(w.win));
        }
        barrier();
    }
    close_window(&w);
}

/* The counter is no part of the window, and nothing is done under the lock that would take it. */
static void lock_is_a_mutex(void)
{
    enum { ROUNDS = 30 };
    window_t w = open_window(8);
    _Atomic int *writers = (_Atomic int *)world.board->scratch, *readers = writers + 1;
    *writers = *readers = 0;
    barrier();
    for (int round = 0; round < ROUNDS; round++) {
        bool writes = (round + world.rank) % 3;
        OK(farside_win_lock(w.win, writes ? FARSIDE_LOCK_EXCLUSIVE : FARSIDE_LOCK_SHARED, 0, 0));
        ++*(writes ? writers : readers);
        pass_time(round % 10 == 0);
        CHECK_EQ(*writers, writes);
        CHECK(!writes || *readers == 0);
        --*(writes ? writers : readers);
        OK(farside_win_unlock(w.win, 0));
    }
    close_window(&w);
}

/* The ranks use the two in opposite orders, which would deadlock locks that are taken on use. */
static void locks_taken_in_one_order_do_not_deadlock(void)
{
    enum { ROUNDS = 30 };
    window_t w = open_window(8);
    for (int round = 0; round < ROUNDS; round++) {
        for (int rank = 0; rank < 2; rank++)
            OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, rank, 0));
        for (int i = 0; i < 2; i++)
            fetch_word(&w, 1, (world.rank + i) % 2, 0, FARSIDE_OP_SUM);
        for (int rank = 0; rank < 2; rank++)
            OK(farside_win_unlock(w.win, rank));
    }
    meet(&w);
    CHECK_EQ(words_of(&w)[0], world.rank < 2 ? ROUNDS * world.size : 0);
    close_window(&w);
}

static void lazy_lock_put_and_unlock_are_one_frame(void)
{
    window_t w = open_as((window_spec_t){.bytes = 8, .hints = FARSIDE_HINT_LAZY_LOCKS});
    for (int64_t round = 1; round <= 2 && world.rank == 0; round++) {
        uint64_t before = stats_of(&w).frames_sent;
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, 1, 0));
        put_word(&w, &round, 1, 0);
        OK(farside_win_unlock(w.win, 1));
        if (round == 2 && expected_route(1) == FARSIDE_ROUTE_FRAMES && !with(WITH_MANUAL))
            CHECK_EQ(stats_of(&w).frames_sent - before, 1);
    }
    meet(&w);
    CHECK_EQ(words_of(&w)[0], world.rank ? 2 : 0);
    close_window(&w);
}

static void first_get_shares_a_frame_with_the_unlock(void)
{
    world_set("FARSIDE_PROGRESS", "manual");
    window_t w = open_window(8);
    words_of(&w)[0] = 7;
    meet(&w);
    bool counts = expected_route(1) == FARSIDE_ROUTE_FRAMES;
    for (int round = 0; round < 3 && world.rank == 0; round++) {
        int64_t word = 0;
        OK(farside_win_lock(w.win, FARSIDE_LOCK_SHARED, 1, 0));
        if (round != 1)
            CHECK_EQ(get_word(&w, 1, 0), 7);
        uint64_t before = stats_of(&w).frames_sent;
        OK(farside_get_bytes(w.win, &word, 8, 1, w.at[1]));
        if (round > 0 && counts)
            CHECK_EQ(stats_of(&w).frames_sent - before, round == 2);
        OK(farside_win_unlock(w.win, 1));
        if (round > 0 && counts)
            CHECK_EQ(stats_of(&w).frames_sent - before, round);
        CHECK_EQ(word, 7);
    }
    close_window(&w);
}

static void unlock_after_a_flush_needs_no_target(void)
{
    window_t w = open_window(8);
    if (world.rank == 0) {
        hold_lock(&w, FARSIDE_LOCK_EXCLUSIVE, 1);
        freeze(1);
        OK(farside_win_unlock(w.win, 1));
        thaw(1);
    }
    barrier();
    close_window(&w);
}

/* Under "mixed" and "hosts" the holder may be direct and the waiter not; rank 0 does nothing. */
static void release_wakes_the_waiter(void)
{
    window_t w = open_window(8);
    for (int holder = 1; holder <= 2; holder++) {
        int64_t value = holder;
        if (world.rank == holder)
            hold_lock(&w, FARSIDE_LOCK_EXCLUSIVE, 0);
        barrier();
        if (world.rank == holder) {
            pass_time(HEAD_START_MS);
            put_word(&w, &value, 0, 0);
            OK(farside_win_unlock(w.win, 0));
        } else if (world.rank != 0) {
            OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
            CHECK_EQ(get_word(&w, 0, 0), holder);
            OK(farside_win_unlock(w.win, 0));
        }
        barrier();
    }
    close_window(&w);
}

/* Rank 0 holds its lock; ranks 1, 2 and 3 ask `gap_ms` apart. Says whether they got it in turn. */
static bool granted_in_turn(const farside_lock_kind_t *kinds, int gap_ms)
{
    window_t w = open_locked(8);
    get_word(&w, 0, 0);
    OK(farside_win_unlock_all(w.win));
    barrier();
    if (world.rank == 0)
        OK(farside_win_lock(w.win, kinds[0], 0, 0));
    barrier();
    pass_time(gap_ms * world.previous);
    int64_t place = 0, places[MAX_RANKS];
    if (world.rank != 0) {
        OK(farside_win_lock(w.win, kinds[world.rank], 0, 0));
        place = 1 + fetch_word(&w, 1, 0, 0, FARSIDE_OP_SUM);
    }
    OK(farside_win_unlock(w.win, 0));
    allgather(&place, places, sizeof place);
    close_window(&w);
    return places[1] == 1 && places[2] == 2 && places[3] == 3;
}

/* A busy machine can swap two requests, so the gap widens; an unfair lock fails at every gap. */
static void check_turns(farside_lock_kind_t even, farside_lock_kind_t odd)
{
    for (int gap_ms = 15; !granted_in_turn((farside_lock_kind_t[]){even, odd, even, odd}, gap_ms);
         gap_ms *= 4)
        CHECK_BELOW(gap_ms, 1000);
}

static void reader_does_not_pass_a_writer(void)
{
    check_turns(FARSIDE_LOCK_SHARED, FARSIDE_LOCK_EXCLUSIVE);
}

static void writer_does_not_pass_a_reader(void)
{
    check_turns(FARSIDE_LOCK_EXCLUSIVE, FARSIDE_LOCK_SHARED);
}

/* Each reader holds one target and then needs the other, for which a writer is waiting. */
static void lock_all_passes_waiting_writers(void)
{
    window_t w = open_window(8);
    int64_t one = 1;
    if (world.rank < 2)
        OK(farside_win_lock_all(w.win, 0));
    barrier();
    if (world.rank < 2) {
        pass_time(HEAD_START_MS);
        CHECK_EQ(get_word(&w, 1 - world.rank, 0), 0);
        reach_step(1);
        await_step(1 - world.rank, 1);
        OK(farside_win_unlock_all(w.win));
    } else {
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, world.rank - 2, 0));
        put_word(&w, &one, world.rank - 2, 0);
        OK(farside_win_unlock(w.win, world.rank - 2));
    }
    meet(&w);
    CHECK_EQ(words_of(&w)[0], world.rank < 2);
    close_window(&w);
}

/* Ranks 1 and 2 overlap on purpose: one lets go only once the other holds, or is kept waiting. */
static void lock_all_readers_let_a_writer_in(void)
{
    enum { TURNS = 5, PATIENCE_MS = 10, MOST_EPOCHS = 500 };
    window_t w = open_window(8);
    _Atomic int *holding = (_Atomic int *)world.board->scratch;
    holding[world.rank] = 0;
    barrier();
    for (int64_t turn = 1; world.rank == 3 && turn <= TURNS; turn++) {
        while (!holding[1] || !holding[2])
            pass_time(1);
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
        put_word(&w, &turn, 0, 0);
        OK(farside_win_unlock(w.win, 0));
    }
    bool reads = world.rank == 1 || world.rank == 2;
    for (int64_t epoch = 0, seen = 0; reads && seen < TURNS; epoch++) {
        CHECK_BELOW(epoch, MOST_EPOCHS);
        OK(farside_win_lock_all(w.win, 0));
        seen = get_word(&w, 0, 0);
        int others = holding[3 - world.rank];
        holding[world.rank]++;
        for (int64_t end = now_ms() + PATIENCE_MS;
             holding[3 - world.rank] == others && now_ms() < end;)
            pass_time(0);
        OK(farside_win_unlock_all(w.win));
    }
    close_window(&w);
}

static void empty_and_unchecked_epochs_leave_it_free(void)
{
    window_t w = open_window(8);
    int64_t value = 1 + world.rank;
    OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, world.next, 0));
    OK(farside_win_unlock(w.win, world.next));
    OK(farside_win_lock_all(w.win, 0));
    OK(farside_win_unlock_all(w.win));
    barrier();
    OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, world.next, FARSIDE_MODE_NOCHECK));
    put_word(&w, &value, world.next, 0);
    OK(farside_win_unlock(w.win, world.next));
    barrier();
    OK(farside_win_lock_all(w.win, FARSIDE_MODE_NOCHECK));
    CHECK_EQ(get_word(&w, world.rank, 0), 1 + world.previous);
    OK(farside_win_unlock_all(w.win));
    barrier();
    hold_lock(&w, FARSIDE_LOCK_EXCLUSIVE, world.previous);
    OK(farside_win_unlock(w.win, world.previous));
    close_window(&w);
}

static const case_t cases[] = {
    CASE(exclusive_locks_exclude, 4, BOTH_KINDS),
    CASE(shared_locks_coexist, 4, EACH_FLAVOR),
    CASE(own_lock_is_held_on_return, 2, EACH_FLAVOR),
    CASE(lock_is_a_mutex, 4, BOTH_KINDS),
    CASE(locks_taken_in_one_order_do_not_deadlock, 4, BOTH_KINDS),
    CASE(lazy_lock_put_and_unlock_are_one_frame, 2, .only = WITH_TCP),
    CASE(first_get_shares_a_frame_with_the_unlock, 2, ALONE, .only = WITH_TCP),
    CASE(unlock_after_a_flush_needs_no_target, 2, BOTH_KINDS),
    CASE(release_wakes_the_waiter, 4, BOTH_KINDS),
    CASE(reader_does_not_pass_a_writer, 4, BOTH_KINDS),
    CASE(writer_does_not_pass_a_reader, 4, BOTH_KINDS),
    CASE(lock_all_passes_waiting_writers, 4, EACH_FLAVOR),
    CASE(lock_all_readers_let_a_writer_in, 4, BOTH_KINDS),
    CASE(empty_and_unchecked_epochs_leave_it_free, 3, EACH_FLAVOR),
};
SUITE(locks, cases);
