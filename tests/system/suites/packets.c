/*
 * The packets of one operation and its completion, acknowledgements included, as Soft-RoCE counts
 * them for both ranks. Its packets hold 1 KiB.
 */
#include <stdio.h>
#include <unistd.h>

#include "support/harness.h"

enum { BLOCK = 512, STRIDED = 64, REPEATS = 40 };

typedef enum { PUT, GET, READ, ACCUMULATE, FETCH, SWAP } call_t;
typedef enum { FLUSHED, SHARED_LOCK, EXCLUSIVE_LOCK, LOCK_ALL } epoch_t;

typedef struct {
    const char *name;
    int budget;
    call_t call;
    int64_t words;
    epoch_t epoch;
} kind_t;

static const kind_t kinds[] = {
    {"put", 2, PUT, 1, FLUSHED},
    {"get", 2, GET, 1, FLUSHED},
    {"strided put", 4, PUT, STRIDED, FLUSHED},
    {"strided get", 2, GET, STRIDED, FLUSHED},
    {"lock, put, unlock", 8, PUT, 1, EXCLUSIVE_LOCK},
    {"lock, get, unlock", 8, GET, 1, SHARED_LOCK},
    {"lock_all, get, unlock_all", 8, GET, 1, LOCK_ALL},
    {"atomic read of 4 KiB", 7, READ, BLOCK, FLUSHED},
    {"fetch-and-op", 4, FETCH, 1, FLUSHED},
    {"compare-and-swap", 4, SWAP, 1, FLUSHED},
    {"accumulate of 4 KiB", 8, ACCUMULATE, BLOCK, FLUSHED},
};

static int64_t packets_sent(void)
{
    /* Linux keeps a reading of the counters for 10 ms. */
    usleep(30000);
    char line[32];
    FILE *counter = fopen("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts", "r");
    CHECK(counter && fgets(line, sizeof line, counter));
    fclose(counter);
    return strtoll(line, NULL, 10);
}

static void issue(const window_t *w, const kind_t *kind, const farside_type_t *every_other)
{
    static int64_t local[BLOCK], fetched;
    int64_t words = kind->words, at = w->at[1], count = words == STRIDED ? 1 : words;
    const farside_type_t *type = words == STRIDED ? every_other : WORD;
    if (kind->call == PUT)
        OK(farside_put(w->win, local, words, WORD, 1, at, count, type));
    else if (kind->call == GET)
        OK(farside_get(w->win, local, words, WORD, 1, at, count, type));
    else if (kind->call == READ)
        OK(farside_get_accumulate(w->win, NULL, 0, WORD, local, words, WORD, 1, at, count, type,
                                  FARSIDE_OP_NO_OP));
    else if (kind->call == ACCUMULATE)
        OK(farside_accumulate(w->win, local, words, WORD, 1, at, count, type, FARSIDE_OP_SUM));
    else if (kind->call == FETCH)
        OK(farside_fetch_and_op(w->win, local, &fetched, FARSIDE_ELEMENT_INT64, 1, at,
                                FARSIDE_OP_SUM));
    else
        OK(farside_compare_and_swap(w->win, local, local, &fetched, FARSIDE_ELEMENT_INT64, 1, at));
}

static void repeat(const window_t *w, const kind_t *kind, const farside_type_t *type, int times)
{
    for (int i = 0; i < times; i++) {
        if (kind->epoch == SHARED_LOCK || kind->epoch == EXCLUSIVE_LOCK)
            OK(farside_win_lock(
                w->win, kind->epoch == SHARED_LOCK ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE,
                1, 0));
        else
            OK(farside_win_lock_all(w->win, kind->epoch == FLUSHED ? FARSIDE_MODE_NOCHECK : 0));
        issue(w, kind, type);
        OK(kind->epoch == FLUSHED || kind->epoch == LOCK_ALL ? farside_win_unlock_all(w->win)
                                                             : farside_win_unlock(w->win, 1));
    }
}

/* The quotient is rounded down, since a slow guest adds a probe or a repetition now and then. */
static void each_operation_keeps_to_its_budget(void)
{
    window_t w = open_window(8 * BLOCK);
    farside_type_t *every_other = strided(STRIDED, 2, WORD);
    int over_budget = 0;
    barrier();
    for (const kind_t *kind = kinds; world.rank == 0 && kind < kinds + COUNT_OF(kinds); kind++) {
        repeat(&w, kind, every_other, 3);
        int64_t before = packets_sent();
        repeat(&w, kind, every_other, REPEATS);
        int64_t packets = (packets_sent() - before) / REPEATS;
        printf("%3d packets, of %d: %s\n", (int)packets, kind->budget, kind->name);
        CHECK(packets >= 2);
        over_budget += packets > kind->budget;
    }
    fflush(stdout);
    CHECK_EQ(over_budget, 0);
    barrier();
    OK(farside_type_free(every_other));
    close_window(&w);
}

static const case_t cases[] = {
    CASE(each_operation_keeps_to_its_budget, 2, BOTH_KINDS, .only = WITH_VERBS),
};
SUITE(packets, cases);
