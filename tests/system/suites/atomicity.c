/* All origins and routes on the same elements at once, the target itself among them. */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/harness.h"

enum { TURNS = 1200, BATCH = 12, WORDS = 300, TICKET = 150 };

/* Each rank drew TURNS tickets; together they must be 0, 1, 2 and so on, each once. */
static void check_tickets(const int64_t *mine)
{
    int64_t total = TURNS * world.size, *all = series(total, 0, 0);
    uint8_t *drawn = filled(total, 0);
    allgather(mine, all, 8 * TURNS);
    for (int64_t i = 0; i < total; i++) {
        CHECK(all[i] >= 0 && all[i] < total);
        if (drawn[all[i]]++)
            FAIL("%lld was fetched twice", (long long)all[i]);
        CHECK(i % TURNS == 0 || all[i] > all[i - 1]);
    }
    free(all);
    free(drawn);
}

static int64_t draw_by_swapping(const window_t *w, int64_t disp)
{
    for (int64_t guess = 0, found;; guess = found) {
        int64_t following = guess + 1;
        OK(farside_compare_and_swap(w->win, &following, &guess, &found, FARSIDE_ELEMENT_INT64, 0,
                                    disp));
        OK(farside_win_flush(w->win, 0));
        if (found == guess)
            return found;
    }
}

static void draw_tickets(uint64_t hints, int64_t skew)
{
    static int64_t tickets[TURNS], bulk[BATCH][WORDS];
    window_t w = open_as((window_spec_t){.bytes = 8 * WORDS + skew, .hints = hints});
    int64_t *ones = series(WORDS, 1, 0), start = w.at[0] + skew, disp = start + 8 * TICKET;
    OK(farside_win_lock_all(w.win, 0));
    for (int turn = 0; turn < TURNS; turn += BATCH) {
        tickets[turn] = draw_by_swapping(&w, disp);
        for (int i = 1; i < BATCH; i++)
            if (i % 3 || hints)
                OK(farside_fetch_and_op(w.win, ones, &bulk[i][TICKET], FARSIDE_ELEMENT_INT64, 0,
                                        disp, FARSIDE_OP_SUM));
            else
                OK(farside_get_accumulate(w.win, ones, WORDS, WORD, bulk[i], WORDS, WORD, 0, start,
                                          WORDS, WORD, FARSIDE_OP_SUM));
        OK(farside_win_flush(w.win, 0));
        for (int i = 1; i < BATCH; i++)
            tickets[turn + i] = bulk[i][TICKET];
    }
    check_tickets(tickets);
    close_locked(&w);
    free(ones);
}

static void no_value_is_fetched_twice(void)
{
    draw_tickets(0, 0);
}

/* The word lies across two cache lines. */
static void nor_from_a_misaligned_word(void)
{
    draw_tickets(0, 12);
}

static void nor_from_a_hinted_window(void)
{
    draw_tickets(FARSIDE_HINT_WORD_ATOMICS, 0);
}

static void overlapping_sums_lose_nothing(void)
{
    enum { DOUBLES = 30000, ROUNDS = 20, SHIFT = 1001 };
    const farside_type_t *real = FARSIDE_TYPE(DOUBLE);
    window_t w = open_locked(8 * (DOUBLES + SHIFT * MAX_RANKS));
    farside_type_t *backwards = strided(DOUBLES, -1, real);
    double *ones = filled(8 * DOUBLES, 0), *sums = w.base;
    for (int i = 0; i < DOUBLES; i++)
        ones[i] = 1;
    for (int round = 0; round < ROUNDS * world.size; round++) {
        int rank = round / ROUNDS;
        int64_t disp = w.at[rank] + 8 * SHIFT * world.rank;
        if (round % 2)
            OK(farside_accumulate(w.win, ones, DOUBLES, real, rank, disp + 8 * (DOUBLES - 1), 1,
                                  backwards, FARSIDE_OP_SUM));
        else
            OK(farside_accumulate(w.win, ones, DOUBLES, real, rank, disp, DOUBLES, real,
                                  FARSIDE_OP_SUM));
    }
    settle(&w);
    for (int i = 0; i < DOUBLES + SHIFT * MAX_RANKS; i++) {
        int origins = 0;
        for (int rank = 0; rank < world.size; rank++)
            origins += i >= SHIFT * rank && i < SHIFT * rank + DOUBLES;
        CHECK_EQ(sums[i], ROUNDS * origins);
    }
    close_locked(&w);
    OK(farside_type_free(backwards));
    free(ones);
}

/* An element wider than any instruction, in operations that are split between frames. */
static void wide_elements_are_never_torn(void)
{
    enum { COUNT = 20000, BYTES = 32, ROUNDS = 10 };
    const farside_type_t *wide = FARSIDE_TYPE(FLOAT128_COMPLEX);
    window_t w = open_locked(COUNT * BYTES + 8);
    uint8_t *mine = filled(COUNT * BYTES, 1 + world.rank), *old = filled(COUNT * BYTES, 0);
    for (int round = 0; round < ROUNDS; round++) {
        OK(farside_get_accumulate(w.win, mine, COUNT, wide, old, COUNT, wide, 0, w.at[0] + 8, COUNT,
                                  wide, FARSIDE_OP_REPLACE));
        OK(farside_win_flush(w.win, 0));
        for (int i = 0; i < COUNT; i++)
            CHECK_FILLED(old + i * BYTES, old[i * BYTES], BYTES);
    }
    close_locked(&w);
    free(mine);
    free(old);
}

/* The lock of a coarray runtime: a swap, a put and get under it, and a replace. */
static void spin_lock_guards_plain_data(void)
{
    enum { ROUNDS = 50 };
    window_t w = open_locked(16);
    for (int round = 0; round < ROUNDS; round++) {
        while (fetch_word(&w, 1, 0, 0, FARSIDE_OP_REPLACE) != 0)
            continue;
        int64_t count = get_word(&w, 0, 1) + 1;
        put_word(&w, &count, 0, 1);
        OK(farside_win_flush(w.win, 0));
        CHECK_EQ(fetch_word(&w, 0, 0, 0, FARSIDE_OP_REPLACE), 1);
    }
    settle(&w);
    CHECK_EQ(get_word(&w, 0, 1), ROUNDS * world.size);
    close_locked(&w);
}

enum { HOLDER, BY_FRAMES, OWNER, HOLDS = 1, SYNCED };

static int64_t *forbidden;

/* The fault comes inside the accumulate, with the target's lock held. */
static void hold_on(int signal)
{
    (void)signal;
    reach_step(HOLDS);
    while (world.board->ranks[BY_FRAMES].step < SYNCED || world.board->ranks[OWNER].step < SYNCED)
        usleep(1000);
    usleep(200000);
    mprotect(forbidden, 1, PROT_READ);
}

static void add_words(const window_t *w, const int64_t *words, int64_t count)
{
    OK(farside_accumulate(w->win, words, count, WORD, OWNER, 0, count, WORD, FARSIDE_OP_SUM));
}

/* What follows the sync is far more than a target would park, so the origin has to wait. */
static void paused_accumulate_stalls_no_other_window(void)
{
    enum { LARGE = 1 << 15, BURSTS = 200 };
    window_t held = open_locked(8 * LARGE), other = open_locked(8);
    int64_t *ones = series(LARGE, 1, 0);
    CHECK_EQ(get_word(&held, OWNER, 0), 0);
    barrier();
    if (world.rank == HOLDER) {
        forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = hold_on}, NULL);
        add_words(&held, forbidden, 2);
    } else {
        await_step(HOLDER, HOLDS);
        if (world.rank == BY_FRAMES) {
            add_words(&held, ones, LARGE);
            put_word(&other, ones, OWNER, 0);
        }
        while (get_word(&other, OWNER, 0) != 1)
            OK(farside_win_sync(other.win));
        CHECK_EQ(words_of(&held)[0], 0);
        reach_step(SYNCED);
    }
    for (int i = 1; world.rank == BY_FRAMES && i < BURSTS; i++)
        add_words(&held, ones, LARGE);
    settle(&held);
    CHECK_SERIES(words_of(&held), LARGE, world.rank == OWNER ? BURSTS : 0, 0);
    free(ones);
    close_locked(&other);
    close_locked(&held);
}

static const case_t cases[] = {
    CASE(paused_accumulate_stalls_no_other_window, 3, ALONE, .only = WITH_MIXED),
    CASE(no_value_is_fetched_twice, 4, EACH_FLAVOR),
    CASE(nor_from_a_misaligned_word, 4, BOTH_KINDS),
    CASE(nor_from_a_hinted_window, 4, EACH_FLAVOR),
    CASE(overlapping_sums_lose_nothing, 4, BOTH_KINDS),
    CASE(wide_elements_are_never_torn, 4, BOTH_KINDS),
    CASE(spin_lock_guards_plain_data, 4, BOTH_KINDS),
};
SUITE(atomicity, cases);
