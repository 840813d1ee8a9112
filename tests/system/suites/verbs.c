/* On an RDMA device, UCX does the work: the counters say so, and no frame is sent. */
#include <stdio.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/process.h"

enum { WORDS = 64 * 1024 };

/* Connecting needs the target, and so does learning of an attachment. Word i holds i. */
static void without_target(void (*work)(const window_t *))
{
    window_t w = open_locked(8 * WORDS);
    for (int64_t i = 0; i < WORDS; i++)
        words_of(&w)[i] = i;
    settle(&w);
    OK(farside_win_unlock_all(w.win));
    farside_route_t route;
    OK(farside_win_route(w.win, world.next, w.at[world.next], &route));
    OK(farside_win_lock_all(w.win, FARSIDE_MODE_NOCHECK));
    CHECK_EQ(fetch_word(&w, 0, world.next, 1, FARSIDE_OP_SUM), 1);
    get_word(&w, world.next, 0);
    OK(farside_win_unlock_all(w.win));
    barrier();
    if (world.rank == 0) {
        uint64_t messages = stats_of(&w).frames_sent;
        freeze(1);
        work(&w);
        CHECK_EQ(stats_of(&w).frames_sent, messages);
        thaw(1);
    }
    barrier();
    close_window(&w);
}

static void put_and_get(const window_t *w)
{
    farside_stats_t before = stats_of(w);
    uint64_t operations = 0, bytes = 0;
    OK(farside_win_lock_all(w->win, 0));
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
    OK(farside_win_unlock_all(w->win));
    CHECK_EQ(stats_of(w).rdma.operations - before.rdma.operations, operations);
    CHECK_EQ(stats_of(w).rdma.bytes - before.rdma.bytes, bytes);
}

static void puts_and_gets_need_no_target(void)
{
    without_target(put_and_get);
}

/* More often than a claim has numbers. */
static void lock_in_each_way(const window_t *w)
{
    for (int64_t round = 1; round <= 50; round++) {
        OK(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, 1, 0));
        put_word(w, &round, 1, 0);
        OK(farside_win_unlock(w->win, 1));
        OK(farside_win_lock(w->win, FARSIDE_LOCK_SHARED, 1, 0));
        CHECK_EQ(get_word(w, 1, 0), round);
        OK(farside_win_unlock(w->win, 1));
        OK(farside_win_lock_all(w->win, 0));
        CHECK_EQ(get_word(w, 1, 0), round);
        OK(farside_win_unlock_all(w->win));
    }
}

static void free_locks_need_no_target(void)
{
    without_target(lock_in_each_way);
}

static void read_in_each_way(const window_t *w)
{
    OK(farside_win_lock_all(w->win, 0));
    for (int64_t count = 1; count <= WORDS / 4; count *= 4) {
        int64_t *got = series(3 * count, 0, 0);
        farside_type_t *every_third = strided(count, 3, WORD);
        OK(farside_get(w->win, got, count, WORD, 1, w->at[1] + 8, 1, every_third));
        OK(farside_get_accumulate(w->win, NULL, 0, WORD, got + count, count, WORD, 1, w->at[1],
                                  count, WORD, FARSIDE_OP_NO_OP));
        OK(farside_get_accumulate(w->win, NULL, 0, WORD, got + 2 * count, count, WORD, 1, w->at[1],
                                  1, every_third, FARSIDE_OP_NO_OP));
        OK(farside_win_flush(w->win, 1));
        CHECK_SERIES(got, count, 1, 3);
        CHECK_SERIES(got + count, count, 0, 1);
        CHECK_SERIES(got + 2 * count, count, 0, 3);
        OK(farside_type_free(every_third));
        free(got);
    }
    OK(farside_win_unlock_all(w->win));
}

static void atomic_and_strided_reads_need_no_target(void)
{
    without_target(read_in_each_way);
}

/* Soft-RoCE reads with the processor's copy, which the guest's emulator does byte by byte. */
static void atomic_reads_see_whole_words(void)
{
    enum { COUNT = 512, READS = 400 };
    window_t w = open_locked(8 * (COUNT + 1));
    int64_t *ones = series(COUNT, -1, 0), *got = series(COUNT, 0, 0);
    for (int i = 0; world.rank == 0 && i < READS; i++) {
        OK(farside_get_accumulate(w.win, NULL, 0, WORD, got, COUNT, WORD, 1, w.at[1], COUNT, WORD,
                                  FARSIDE_OP_NO_OP));
        OK(farside_win_flush(w.win, 1));
        for (int word = 0; word < COUNT; word++)
            CHECK(got[word] == 0 || got[word] == -1);
    }
    if (world.rank == 0)
        fetch_word(&w, 1, 1, COUNT, FARSIDE_OP_REPLACE);
    while (world.rank == 1 && !fetch_word(&w, 0, 1, COUNT, FARSIDE_OP_NO_OP))
        OK(farside_accumulate(w.win, ones, COUNT, WORD, 1, w.at[1], COUNT, WORD, FARSIDE_OP_BXOR));
    close_locked(&w);
    free(ones);
    free(got);
}

static int own_segments(void)
{
    FILE *table = fopen("/proc/sysvipc/shm", "r");
    CHECK(table);
    int count = 0;
    for (char line[512]; fgets(line, sizeof line, table);) {
        char *at = line;
        for (int column = 0; column < 4; column++)
            strtoll(at, &at, 10);
        count += strtol(at, NULL, 10) == getpid();
    }
    fclose(table);
    return count;
}

static void bounce_buffers_take_no_segments(void)
{
    enum { GETS = 200 };
    window_t w = open_locked(8 * WORDS);
    int64_t *got = series(2 * GETS, 0, 0);
    farside_type_t *pair = strided(2, 2, WORD);
    for (int64_t i = 0; i < GETS; i++)
        OK(farside_get(w.win, got + 2 * i, 2, WORD, world.next, w.at[world.next], 1, pair));
    OK(farside_win_flush_all(w.win));
    CHECK_EQ(stats_of(&w).rdma.operations, GETS);
    CHECK(own_segments() <= 2);
    OK(farside_type_free(pair));
    close_locked(&w);
    free(got);
}

static const case_t cases[] = {
    CASE(puts_and_gets_need_no_target, 2, BOTH_KINDS, .only = WITH_VERBS),
    CASE(free_locks_need_no_target, 2, BOTH_KINDS, .only = WITH_VERBS),
    CASE(atomic_and_strided_reads_need_no_target, 2, BOTH_KINDS, .only = WITH_VERBS),
    CASE(atomic_reads_see_whole_words, 2, BOTH_KINDS, .only = WITH_VERBS),
    CASE(bounce_buffers_take_no_segments, 2, BOTH_KINDS, .only = WITH_VERBS),
};
SUITE(verbs, cases);
