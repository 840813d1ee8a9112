/* Many single words, far apart, which the direct route collects in a queue. */
#include <pthread.h>

#include "support/harness.h"

enum { WORDS = 1 << 18, RUN = 3001, THREADS = 3 };

/* Far from the one before, and each of them once. */
static int64_t place_of(int64_t i)
{
    return i * 100003 % WORDS;
}

static void add_word(const window_t *w, int64_t value, int rank, int64_t word, farside_op_t op)
{
    OK(farside_accumulate(w->win, &value, 1, WORD, rank, w->at[rank] + 8 * word, 1, WORD, op));
}

static void add_run(const window_t *w, int rank)
{
    for (int64_t i = 0; i < RUN; i++)
        add_word(w, i + 1, rank, place_of(i), FARSIDE_OP_SUM);
}

static void check_runs(const window_t *w, int64_t runs)
{
    for (int64_t i = 0; i < RUN; i++)
        CHECK_EQ(words_of(w)[place_of(i)], runs * (i + 1));
}

static void every_synchronisation_completes_them(void)
{
    window_t w = open_window(8 * WORDS);
    int64_t runs = 0;
    OK(farside_win_fence(w.win, 0));
    add_run(&w, world.next);
    OK(farside_win_fence(w.win, FARSIDE_MODE_NOSUCCEED));
    check_runs(&w, ++runs);
    barrier();
    OK(farside_win_post(w.win, &world.next, 1, 0));
    OK(farside_win_start(w.win, &world.next, 1, 0));
    add_run(&w, world.next);
    OK(farside_win_complete(w.win));
    OK(farside_win_wait(w.win));
    check_runs(&w, ++runs);
    for (int way = 0; way < 4; way++) {
        barrier();
        OK(way ? farside_win_lock_all(w.win, 0)
               : farside_win_lock(w.win, FARSIDE_LOCK_SHARED, world.next, 0));
        add_run(&w, world.next);
        OK(way == 0   ? farside_win_unlock(w.win, world.next)
           : way == 1 ? farside_win_unlock_all(w.win)
           : way == 2 ? farside_win_flush(w.win, world.next)
                      : farside_win_flush_all(w.win));
        barrier();
        check_runs(&w, ++runs);
        if (way >= 2)
            OK(farside_win_unlock_all(w.win));
    }
    close_window(&w);
}

static void other_operations_keep_their_order(void)
{
    static int64_t got[RUN], zero;
    window_t w = open_locked(8 * WORDS);
    int rank = world.next;
    for (int64_t i = 0; i < RUN; i++) {
        add_word(&w, 5, rank, place_of(i), FARSIDE_OP_REPLACE);
        add_word(&w, i, rank, place_of(i / 2), FARSIDE_OP_MAX);
    }
    int64_t middle = (RUN - 1) / 2;
    CHECK_EQ(fetch_word(&w, 0, rank, place_of(middle), FARSIDE_OP_NO_OP), RUN - 1);
    for (int64_t i = 0; i < RUN; i++)
        OK(farside_get_bytes(w.win, &got[i], i % 2 ? 8 : 4, rank, w.at[rank] + 8 * place_of(i)));
    /* MPI would want a flush first, but a program can do without where there is one route. */
    if (expected_route(rank) == FARSIDE_ROUTE_DIRECT)
        put_word(&w, &zero, rank, place_of(RUN - 1));
    OK(farside_win_flush_local(w.win, rank));
    for (int64_t i = 3; i < RUN; i++)
        CHECK_EQ(got[i], i < middle ? 2 * i + 1 : i == middle ? RUN - 1 : 5);
    close_locked(&w);
}

static void words_that_are_never_flushed_arrive(void)
{
    window_t w = open_locked(8 * WORDS);
    add_run(&w, world.next);
    volatile int64_t *last = &words_of(&w)[place_of(RUN - 1)];
    while (*last != RUN)
        pass_time(1);
    barrier();
    close_locked(&w);
}

static void *add_to_all(void *w)
{
    for (int round = 0; round < 10; round++)
        for (int rank = 0; rank < world.size; rank++)
            add_run(w, rank);
    return NULL;
}

static void one_flush_completes_those_of_all_threads(void)
{
    window_t w = open_locked(8 * WORDS);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, add_to_all, &w), 0);
    for (int i = 0; i < 100; i++)
        OK(farside_win_flush_all(w.win));
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
    OK(farside_win_flush_all(w.win));
    barrier();
    check_runs(&w, (int64_t)10 * THREADS * world.size);
    close_locked(&w);
}

static pthread_barrier_t turn;

/* In each round one thread replaces all words, and then the other. */
static void replace_in_turns(const window_t *w, int64_t thread)
{
    for (int64_t step = 0; step < 8; step++) {
        for (int64_t i = 0; i < RUN && step % 2 == thread; i++)
            add_word(w, (step + 1) * (i + 1), world.next, place_of(i), FARSIDE_OP_REPLACE);
        pthread_barrier_wait(&turn);
    }
}

static void *replace_first(void *w)
{
    replace_in_turns(w, 0);
    return NULL;
}

static void threads_that_take_turns_keep_their_order(void)
{
    window_t w = open_locked(8 * WORDS);
    pthread_t thread;
    CHECK_EQ(pthread_barrier_init(&turn, NULL, 2), 0);
    CHECK_EQ(pthread_create(&thread, NULL, replace_first, &w), 0);
    replace_in_turns(&w, 1);
    CHECK_EQ(pthread_join(thread, NULL), 0);
    settle(&w);
    check_runs(&w, 8);
    close_locked(&w);
}

static const case_t cases[] = {
    CASE(every_synchronisation_completes_them, 2),
    CASE(other_operations_keep_their_order, 2),
    CASE(words_that_are_never_flushed_arrive, 2, .except = WITH_MANUAL),
    CASE(one_flush_completes_those_of_all_threads, 2, .only = WITH_THREADS),
    CASE(threads_that_take_turns_keep_their_order, 2, .only = WITH_THREADS),
};
SUITE(scattered, cases);
