/* Progress that needs nothing from the target, and a helper thread that keeps out of the way. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/process.h"

enum { WORDS = 100000 };

static void use_everything(const window_t *w, int rank)
{
    int64_t *out = series(WORDS, 1, 1), *back = series(WORDS, 0, 0);
    farside_type_t *backwards = strided(WORDS, -1, WORD);
    OK(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, rank, 0));
    OK(farside_put_bytes(w->win, out, 8 * WORDS, rank, w->at[rank]));
    OK(farside_win_flush(w->win, rank));
    OK(farside_accumulate(w->win, out, WORDS, WORD, rank, w->at[rank], WORDS, WORD,
                          FARSIDE_OP_SUM));
    CHECK_EQ(fetch_word(w, 0, rank, 4, FARSIDE_OP_NO_OP), 10);
    OK(farside_get(w->win, back, WORDS, WORD, rank, w->at[rank] + 8 * (WORDS - 1), 1, backwards));
    OK(farside_win_unlock(w->win, rank));
    CHECK_SERIES(back, WORDS, 2 * WORDS, -2);
    OK(farside_type_free(backwards));
    free(out);
    free(back);
}

static void absent_target_serves(void)
{
    window_t w = open_window(8 * WORDS);
    if (world.rank == 0) {
        use_everything(&w, 1);
        use_everything(&w, 2);
        reach_step(1);
    } else if (world.rank == 1) {
        await_step(0, 1);
    } else {
        while (world.board->ranks[0].step < 1)
            continue;
    }
    close_window(&w);
}

/* With no helper thread, each of these loops must let the other rank's operation in. */
static void spinning_on_own_window_serves(void)
{
    window_t w = open_locked(8 * 3);
    if (world.rank == 1) {
        for (int word = 0; word < 3; word++) {
            await_step(0, word);
            fetch_word(&w, 1, 0, word, FARSIDE_OP_SUM);
        }
    } else {
        while (fetch_word(&w, 0, 0, 0, FARSIDE_OP_NO_OP) == 0)
            continue;
        reach_step(1);
        while (((volatile int64_t *)w.base)[1] == 0)
            OK(farside_win_sync(w.win));
        reach_step(2);
        while (((volatile int64_t *)w.base)[2] == 0)
            OK(farside_win_flush_all(w.win));
    }
    close_locked(&w);
}

static void idle_process_uses_under_one_percent(void)
{
    enum { IDLE_US = 1000000 };
    window_t w = open_window(8 * WORDS);
    use_everything(&w, world.next);
    barrier();
    usleep(50000);
    int64_t before = cpu_microseconds();
    usleep(IDLE_US);
    CHECK_BELOW(cpu_microseconds() - before, IDLE_US / 100);
    close_window(&w);
}

static void confine_to_two_cores(void)
{
    cpu_set_t cores;
    CHECK_EQ(sched_getaffinity(0, sizeof cores, &cores), 0);
    for (int core = CPU_SETSIZE - 1; CPU_COUNT(&cores) > 2; core--)
        CPU_CLR(core, &cores);
    CHECK_EQ(sched_setaffinity(0, sizeof cores, &cores), 0);
}

static void eight_ranks_on_two_cores(void)
{
    enum { ROUNDS = 100 };
    confine_to_two_cores();
    world_renew_context(NULL);
    window_t w = open_window(16);
    for (int64_t round = 1; round <= ROUNDS; round++) {
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
        int64_t count = get_word(&w, 0, 0) + 1;
        put_word(&w, &count, 0, 0);
        OK(farside_win_unlock(w.win, 0));
        OK(farside_win_fence(w.win, 0));
        for (int rank = 0; rank < world.size; rank++)
            OK(farside_accumulate(w.win, &round, 1, WORD, rank, w.at[rank] + 8, 1, WORD,
                                  FARSIDE_OP_SUM));
        OK(farside_win_fence(w.win, FARSIDE_MODE_NOSUCCEED));
        CHECK_EQ(words_of(&w)[1], world.size * round * (round + 1) / 2);
    }
    CHECK_EQ(words_of(&w)[0], world.rank == 0 ? ROUNDS * world.size : 0);
    close_window(&w);
}

typedef struct {
    pthread_t thread;
    int calls;
} idler_t;

static void on_idle(void *arg)
{
    idler_t *idler = arg;
    CHECK(pthread_equal(pthread_self(), idler->thread));
    OK(farside_progress(world.context, NULL));
    if (++idler->calls == 3)
        reach_step(1);
}

/* Rank 1 comes to the fence only after rank 0's host has had its turn. */
static void waits_call_the_host(void)
{
    static idler_t idler;
    idler.thread = pthread_self();
    world_renew_context(&(farside_context_options_t){
        .struct_size = sizeof(farside_context_options_t), .idle = on_idle, .idle_arg = &idler});
    window_t w = open_window(8);
    idler.calls = 0;
    reach_step(0);
    barrier();
    if (world.rank == 1)
        await_step(0, 1);
    OK(farside_win_fence(w.win, 0));
    OK(farside_win_fence(w.win, 0));
    close_window(&w);
}

static void count_call(void *calls)
{
    ++*(int *)calls;
}

static int64_t polled;

static void get_polled(const window_t *w, farside_request_t **request)
{
    int64_t at = w->at[world.rank];
    OK(request ? farside_rget(w->win, &polled, 1, WORD, world.rank, at, 1, WORD, request)
               : farside_get_bytes(w->win, &polled, 8, world.rank, at));
}

static void poll_by_flush(const window_t *w)
{
    get_polled(w, NULL);
    OK(farside_win_flush_local(w->win, world.rank));
}

static void poll_by_request_wait(const window_t *w)
{
    farside_request_t *request;
    get_polled(w, &request);
    OK(farside_request_wait(request));
}

static void poll_by_request_test(const window_t *w)
{
    farside_request_t *request;
    get_polled(w, &request);
    for (bool done = false; !done;)
        OK(farside_request_test(request, &done));
}

static void poll_by_lock(const window_t *w)
{
    OK(farside_win_lock(w->win, FARSIDE_LOCK_SHARED, world.rank, 0));
    get_polled(w, NULL);
    OK(farside_win_unlock(w->win, world.rank));
}

static void poll_by_fence(const window_t *w)
{
    get_polled(w, NULL);
    OK(farside_win_fence(w->win, 0));
}

static bool calls_the_host(void (*poll)(const window_t *), const window_t *w, int *calls)
{
    poll(w);
    *calls = 0;
    for (int round = 0; round < 2000; round++)
        poll(w);
    return *calls >= 2;
}

/* A rank's own answers come at once, so that no single call waits for long. */
static void polling_loops_call_the_host(void)
{
    static int calls;
    world_renew_context(&(farside_context_options_t){
        .struct_size = sizeof(farside_context_options_t), .idle = count_call, .idle_arg = &calls});
    window_t w = open_locked(8);
    CHECK(calls_the_host(poll_by_flush, &w, &calls));
    CHECK(calls_the_host(poll_by_request_wait, &w, &calls));
    CHECK(calls_the_host(poll_by_request_test, &w, &calls));
    OK(farside_win_unlock_all(w.win));
    CHECK(calls_the_host(poll_by_lock, &w, &calls));
    OK(farside_win_fence(w.win, 0));
    CHECK(calls_the_host(poll_by_fence, &w, &calls));
    close_window(&w);
}

/* The kernel gives a signal to any thread that does not block it, and this one would kill. */
static void helper_takes_no_signal(void)
{
    sigset_t user;
    window_t w = open_window(8 * WORDS);
    use_everything(&w, world.next);
    sigemptyset(&user);
    sigaddset(&user, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &user, NULL);
    kill(getpid(), SIGUSR1);
    pass_time(20);
    CHECK_EQ(sigtimedwait(&user, NULL, &(struct timespec){0}), SIGUSR1);
    close_window(&w);
}

static void ignore(int signal)
{
    (void)signal;
}

static void interruptions_do_no_harm(void)
{
    timer_t timer;
    struct timespec period = {.tv_nsec = 500000};
    sigaction(SIGUSR2, &(struct sigaction){.sa_handler = ignore}, NULL);
    CHECK_EQ(timer_create(CLOCK_MONOTONIC,
                          &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR2},
                          &timer),
             0);
    window_t w = open_window(8 * WORDS);
    CHECK_EQ(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL), 0);
    for (int round = 0; round < 10; round++) {
        use_everything(&w, world.next);
        OK(farside_win_fence(w.win, FARSIDE_MODE_NOSUCCEED));
    }
    close_window(&w);
    timer_delete(timer);
}

/* Children end through exit(), while the helper thread is busy with the other rank's work. */
static void fork_does_not_hang(void)
{
    window_t w = open_window(8 * WORDS);
    for (int round = 0; round < 5; round++) {
        int status = -1;
        pid_t child = fork();
        if (child == 0) {
            disown_memory();
            exit(EXIT_SUCCESS);
        }
        use_everything(&w, world.next);
        CHECK_EQ(waitpid(child, &status, 0), child);
        CHECK_EQ(status, 0);
    }
    close_window(&w);
}

static void exit_without_finalising_does_not_hang(void)
{
    static int64_t data[WORDS];
    window_t w = open_locked(8 * WORDS);
    get_word(&w, world.next, 0);
    barrier();
    farside_status_t status = farside_put_bytes(w.win, data, 8 * WORDS, world.next, 0);
    CHECK(status == FARSIDE_OK || status == FARSIDE_ERR_PEER_FAILED);
    disown_memory();
    leave(0);
}

static const case_t cases[] = {
    CASE(absent_target_serves, 3, EACH_FLAVOR, .except = WITH_MANUAL),
    CASE(spinning_on_own_window_serves, 2, BOTH_KINDS, .only = WITH_MANUAL),
    CASE(idle_process_uses_under_one_percent, 2, .except = WITH_MANUAL | WITH_VERBS),
    CASE(eight_ranks_on_two_cores, 8, ALONE | BOTH_KINDS),
    CASE(waits_call_the_host, 2, ALONE),
    CASE(polling_loops_call_the_host, 1, ALONE | EACH_FLAVOR),
    CASE(helper_takes_no_signal, 2, ALONE),
    CASE(interruptions_do_no_harm, 2, ALONE | BOTH_KINDS),
    CASE(fork_does_not_hang, 2, BOTH_KINDS),
    CASE(exit_without_finalising_does_not_hang, 2, MORTAL),
};
SUITE(progress, cases);
