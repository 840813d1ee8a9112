/* Private memory on one host, mapped by XPMEM. The other suites run on it too. */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/process.h"

enum { WORDS = 300000 };

static window_t open_and_touch(flavor_t flavor)
{
    world.flavor = flavor;
    window_t w = open_locked(8 * WORDS);
    words_of(&w)[WORDS - 1] = 7;
    meet(&w);
    farside_route_t route;
    OK(farside_win_route(w.win, world.next, w.at[world.next], &route));
    CHECK_EQ(route, FARSIDE_ROUTE_DIRECT);
    CHECK_EQ(get_word(&w, world.next, WORDS - 1), 7);
    barrier();
    return w;
}

static void a_stopped_target_is_not_needed(void)
{
    static const flavor_t flavors[] = {CREATE_HEAP, DYNAMIC_HEAP};
    for (int i = 0; i < COUNT_OF(flavors); i++) {
        window_t w = open_and_touch(flavors[i]);
        if (world.rank == 0) {
            freeze(1);
            put_word(&w, &(int64_t){5}, 1, 0);
            CHECK_EQ(fetch_word(&w, 1, 1, WORDS - 1, FARSIDE_OP_SUM), 7);
            CHECK_EQ(stats_of(&w).single_copies, 0);
            thaw(1);
        }
        meet(&w);
        CHECK_EQ(words_of(&w)[0], 5 * world.rank);
        CHECK_EQ(words_of(&w)[WORDS - 1], 7 + world.rank);
        close_locked(&w);
    }
}

/* Memory that is freed comes back at the same address, with other pages. */
static void a_kept_mapping_shows_the_new_pages(void)
{
    world.flavor = CREATE_HEAP;
    for (int64_t round = 1; round <= 4; round++) {
        window_t w = open_locked(40 * MIB);
        words_of(&w)[WORDS] = round;
        meet(&w);
        CHECK_EQ(get_word(&w, world.next, WORDS), round);
        close_locked(&w);
    }
}

static void the_program_gets_no_address_that_may_vanish(void)
{
    window_t w = open_and_touch(CREATE_HEAP);
    void *base;
    int64_t bytes, unit;
    OK(farside_win_shared_query(w.win, world.next, &base, &bytes, &unit));
    CHECK(!base && bytes == 0);
    close_locked(&w);
}

static void read_from_the_dead(bool with_request)
{
    window_t w = open_and_touch(CREATE_HEAP);
    if (world.rank == 1)
        leave(SIGKILL);
    await_death(1);
    farside_status_t status = FARSIDE_OK;
    for (int64_t word; status == FARSIDE_OK; CHECK(status != FARSIDE_OK || word == 7)) {
        farside_request_t *request = NULL;
        int64_t last = 8 * (WORDS - 1);
        usleep(10000); /* so that the pages go before any watch on the rank could tell */
        status = with_request ? farside_rget_bytes(w.win, &word, 8, 1, last, &request)
                              : farside_get_bytes(w.win, &word, 8, 1, last);
        if (status == FARSIDE_OK)
            status = with_request ? farside_request_wait(request) : farside_win_flush(w.win, 1);
    }
    FAILS(status, FARSIDE_ERR_PEER_FAILED, "unmapped a window's memory");
    FAILS(farside_win_unlock_all(w.win), FARSIDE_ERR_PEER_FAILED, "rank 1");
    FAILS(farside_win_free(w.win), FARSIDE_ERR_PEER_FAILED, "rank 1");
    w.memory->release(w.base);
}

static void a_flush_reports_memory_that_has_vanished(void)
{
    read_from_the_dead(false);
}

static void a_request_reports_it_too(void)
{
    read_from_the_dead(true);
}

static void *read_until_it_fails(void *arg)
{
    const window_t *w = arg;
    int64_t *words = series(WORDS, 0, 0);
    farside_status_t status = FARSIDE_OK;
    while (status == FARSIDE_OK) {
        status = farside_get_bytes(w->win, words, 8 * WORDS, 1, 0);
        if (status == FARSIDE_OK)
            status = farside_win_flush_all(w->win);
        CHECK(status != FARSIDE_OK || words[WORDS - 1] == 7);
    }
    FAILS(status, FARSIDE_ERR_PEER_FAILED, "rank 1");
    free(words);
    return NULL;
}

static void all_threads_survive_it(void)
{
    world_renew_context(&(farside_context_options_t){
        .struct_size = sizeof(farside_context_options_t), .flags = FARSIDE_CONTEXT_THREADS});
    window_t w = open_and_touch(CREATE_HEAP);
    if (world.rank == 1) {
        pass_time(30);
        leave(SIGKILL);
    }
    pthread_t threads[3];
    for (int i = 0; i < COUNT_OF(threads); i++)
        CHECK_EQ(pthread_create(&threads[i], NULL, read_until_it_fails, &w), 0);
    for (int i = 0; i < COUNT_OF(threads); i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
    FAILS(farside_win_unlock_all(w.win), FARSIDE_ERR_PEER_FAILED, "rank 1");
    FAILS(farside_win_free(w.win), FARSIDE_ERR_PEER_FAILED, "rank 1");
    w.memory->release(w.base);
}

static volatile sig_atomic_t signals;

static void count_signal(int number)
{
    signals += number == SIGBUS;
}

static void other_signals_go_to_the_program(void)
{
    CHECK(signal(SIGBUS, count_signal) != SIG_ERR);
    window_t w = open_and_touch(CREATE_HEAP);
    raise(SIGBUS);
    CHECK_EQ(signals, 1);
    close_locked(&w);
    world_renew_context(NULL);
    CHECK(signal(SIGBUS, SIG_DFL) == count_signal);
}

static const case_t cases[] = {
    CASE(a_stopped_target_is_not_needed, 2, ALONE, .only = WITH_XPMEM),
    CASE(a_kept_mapping_shows_the_new_pages, 2, ALONE, .only = WITH_XPMEM),
    CASE(the_program_gets_no_address_that_may_vanish, 2, ALONE, .only = WITH_XPMEM),
    CASE(a_flush_reports_memory_that_has_vanished, 2, MORTAL, .only = WITH_XPMEM),
    CASE(a_request_reports_it_too, 2, MORTAL, .only = WITH_XPMEM),
    CASE(all_threads_survive_it, 2, MORTAL, .only = WITH_XPMEM),
    CASE(other_signals_go_to_the_program, 2, ALONE, .only = WITH_XPMEM),
};
SUITE(xpmem, cases);
