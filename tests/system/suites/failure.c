/*
 * The last rank dies, or under "cut" loses its link, while the others depend on it. Each of them
 * must be told which rank it was, in time, and must be able to go on and to clean up.
 */
#include <signal.h>
#include <sys/mman.h>
#include <unistd.h>

#include "support/harness.h"
#include "support/hosts.h"
#include "support/process.h"

enum { RANKS = 4, VICTIM = RANKS - 1, SURVIVORS = VICTIM, WORDS = 256 * 1024 };
enum { NOTICE_MS = 5000, CUT_TIMEOUT_MS = 3000 };
enum step { WAITING = 1, TOLD, EXCHANGED, FREED };

static window_t bystander;

static _Atomic int64_t *time_of_failure(void)
{
    return (_Atomic int64_t *)world.board->scratch;
}

/* In the guest a handshake outlasts the victim, and UCX 1.13 aborts if one is broken off. */
static void connect_all(void)
{
    OK(farside_win_lock_all(bystander.win, 0));
    for (int rank = 0; rank < RANKS; rank++)
        get_word(&bystander, rank, 0);
    OK(farside_win_unlock_all(bystander.win));
}

static window_t begin(void)
{
    *time_of_failure() = 0;
    bystander = open_window(8 * RANKS);
    if (with(WITH_VERBS))
        connect_all();
    return open_window(8 * WORDS);
}

static void meet_survivors(enum step step)
{
    reach_step(step);
    for (int rank = 0; rank < SURVIVORS; rank++)
        await_step(rank, step);
}

static _Noreturn void fail_now(void)
{
    *time_of_failure() = now_ms();
    if (with(WITH_CUT)) {
        hosts_cut_link();
        meet_survivors(FREED);
    }
    leave(SIGKILL);
}

/* The victim does not return: it fails once the others have had time to start waiting. */
static void part_ways(void)
{
    barrier();
    if (world.rank != VICTIM) {
        reach_step(WAITING);
        return;
    }
    meet_survivors(WAITING);
    pass_time(50);
    fail_now();
}

#define TOLD_IN_TIME(call) \
    do { \
        FAILS(call, FARSIDE_ERR_PEER_FAILED, "rank 3"); \
        CHECK_BELOW(now_ms() - *time_of_failure(), NOTICE_MS + with(WITH_CUT) * CUT_TIMEOUT_MS); \
    } while (0)

/* For a call that need not depend on the victim, but may. */
static void tolerate(farside_status_t status)
{
    if (status != FARSIDE_OK)
        FAILS(status, FARSIDE_ERR_PEER_FAILED, "rank 3");
}

static void free_anyway(window_t *w)
{
    tolerate(farside_win_free(w->win));
    if (w->memory)
        w->memory->release(w->base);
}

static void exchange_among_survivors(const window_t *w)
{
    int64_t mine = 10 + world.rank;
    for (int rank = 0; rank < SURVIVORS; rank++) {
        OK(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, rank, 0));
        put_word(w, &mine, rank, 1 + world.rank);
        fetch_word(w, 1, rank, 0, FARSIDE_OP_SUM);
        OK(farside_win_unlock(w->win, rank));
    }
}

/* `w` is null if it is gone already. */
static void carry_on(window_t *w)
{
    meet_survivors(TOLD);
    exchange_among_survivors(&bystander);
    meet_survivors(EXCHANGED);
    OK(farside_win_sync(bystander.win));
    CHECK_EQ(words_of(&bystander)[0], SURVIVORS);
    CHECK_SERIES(words_of(&bystander) + 1, SURVIVORS, 10, 1);
    if (w)
        free_anyway(w);
    free_anyway(&bystander);
    meet_survivors(FREED);
}

/* A copy to memory that is mapped here depends on nobody, so it need never fail. */
static void repeat_until_told(farside_status_t (*operation)(const window_t *, int64_t *))
{
    window_t w = begin();
    int64_t *buffer = series(WORDS, 0, 1);
    bool direct = expected_route(VICTIM) == FARSIDE_ROUTE_DIRECT;
    farside_status_t status = FARSIDE_OK;
    OK(farside_win_lock(w.win, FARSIDE_LOCK_SHARED, VICTIM, 0));
    part_ways();
    while (status == FARSIDE_OK &&
           !(direct && *time_of_failure() && now_ms() > *time_of_failure() + 100))
        status = operation(&w, buffer);
    if (status != FARSIDE_OK)
        TOLD_IN_TIME(status);
    tolerate(farside_win_unlock(w.win, VICTIM));
    free(buffer);
    exchange_among_survivors(&w);
    carry_on(&w);
}

static farside_status_t put_large(const window_t *w, int64_t *buffer)
{
    farside_status_t status = farside_put_bytes(w->win, buffer, 8 * WORDS, VICTIM, w->at[VICTIM]);
    return status ? status : farside_win_flush(w->win, VICTIM);
}

static farside_status_t put_without_flush(const window_t *w, int64_t *buffer)
{
    return farside_put_bytes(w->win, buffer, 512, VICTIM, w->at[VICTIM]);
}

static farside_status_t get_by_request(const window_t *w, int64_t *buffer)
{
    farside_request_t *request;
    farside_status_t status =
        farside_rget_bytes(w->win, buffer, 8 * WORDS, VICTIM, w->at[VICTIM], &request);
    return status ? status : farside_request_wait(request);
}

static farside_status_t fetch_one(const window_t *w, int64_t *buffer)
{
    farside_status_t status = farside_fetch_and_op(
        w->win, buffer + 1, buffer, FARSIDE_ELEMENT_INT64, VICTIM, w->at[VICTIM], FARSIDE_OP_SUM);
    return status ? status : farside_win_flush_all(w->win);
}

static void in_a_flush(void)
{
    repeat_until_told(put_large);
}

static void in_a_stream_of_puts(void)
{
    repeat_until_told(put_without_flush);
}

static void in_a_request(void)
{
    if (with(WITH_RDMA) && !with(WITH_TCP | WITH_HOSTS | WITH_VERBS))
        skip("a rank that dies while it writes to UCX's shared-memory queue blocks that for good");
    repeat_until_told(get_by_request);
}

static void in_an_atomic(void)
{
    repeat_until_told(fetch_one);
}

/* The first fault of an epoch, with its message. */
static farside_status_t lock_and_read(const window_t *w, int rank)
{
    int64_t value;
    farside_status_t status = farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, rank, 0);
    if (status != FARSIDE_OK)
        return status;
    status = farside_get_bytes(w->win, &value, 8, rank, w->at[rank]);
    if (status != FARSIDE_OK)
        TOLD_IN_TIME(status);
    farside_status_t closed = farside_win_unlock(w->win, rank);
    if (status != FARSIDE_OK && closed == FARSIDE_OK)
        FAIL("the epoch ended well, although its lock was refused");
    return closed;
}

static void holding_its_own_lock(void)
{
    window_t w = begin();
    if (world.rank == VICTIM)
        hold_lock(&w, FARSIDE_LOCK_EXCLUSIVE, VICTIM);
    part_ways();
    TOLD_IN_TIME(lock_and_read(&w, VICTIM));
    carry_on(&w);
}

/* Those who wait are refused, since the data may be half written. After that the lock is free. */
static void hold_lock_of_rank_0(farside_lock_kind_t kind)
{
    window_t w = begin();
    if (world.rank == VICTIM)
        hold_lock(&w, kind, 0);
    part_ways();
    farside_status_t status = lock_and_read(&w, 0);
    if (status != FARSIDE_OK)
        TOLD_IN_TIME(status);
    CHECK(*time_of_failure() != 0);
    meet_survivors(TOLD);
    exchange_among_survivors(&w);
    carry_on(&w);
}

static void holding_an_exclusive_lock(void)
{
    hold_lock_of_rank_0(FARSIDE_LOCK_EXCLUSIVE);
}

static void holding_a_shared_lock(void)
{
    hold_lock_of_rank_0(FARSIDE_LOCK_SHARED);
}

static void fail_on_signal(int signal)
{
    (void)signal;
    fail_now();
}

/* Its place in the queue must not keep those behind it waiting. */
static void waiting_for_a_lock(void)
{
    window_t w = begin();
    /* Or on a busy machine it would die while connecting, and never reach the queue. */
    if (world.rank == VICTIM)
        OK(lock_and_read(&w, 0));
    barrier();
    if (world.rank == 0)
        hold_lock(&w, FARSIDE_LOCK_EXCLUSIVE, 0);
    barrier();
    if (world.rank == VICTIM) {
        sigaction(SIGALRM, &(struct sigaction){.sa_handler = fail_on_signal}, NULL);
        ualarm(100000, 0);
        hold_lock(&w, FARSIDE_LOCK_EXCLUSIVE, 0);
        FAIL("the lock was granted twice");
    }
    await_death(VICTIM);
    if (world.rank == 0)
        OK(farside_win_unlock(w.win, 0));
    tolerate(lock_and_read(&w, 0));
    meet_survivors(TOLD);
    exchange_among_survivors(&w);
    carry_on(&w);
}

/* It dies of a fault in the middle of its buffer, so on the direct route it holds the lock. */
static void inside_an_accumulate(void)
{
    window_t w = begin();
    int target = VICTIM - 1;
    int64_t one = 1, old;
    OK(farside_win_lock(w.win, FARSIDE_LOCK_SHARED, target, FARSIDE_MODE_NOCHECK));
    /* Or it would die while connecting. */
    if (world.rank == VICTIM)
        fetch_word(&w, 0, target, 0, FARSIDE_OP_NO_OP);
    barrier();
    if (world.rank == VICTIM) {
        char *zeros = mmap(NULL, 8 * WORDS, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        CHECK_EQ(mprotect(zeros + 4 * WORDS, 4 * WORDS, PROT_NONE), 0);
        sigaction(SIGSEGV, &(struct sigaction){.sa_handler = fail_on_signal}, NULL);
        OK(farside_accumulate(w.win, zeros + 4 * WORDS - 512, 128, WORD, target, w.at[target], 128,
                              WORD, FARSIDE_OP_SUM));
        OK(farside_win_flush(w.win, target));
        FAIL("the buffer was not read");
    }
    await_death(VICTIM);
    tolerate(farside_fetch_and_op(w.win, &one, &old, FARSIDE_ELEMENT_INT64, target,
                                  w.at[target] + 8 * 64, FARSIDE_OP_SUM));
    tolerate(farside_win_flush(w.win, target));
    CHECK_BELOW(now_ms() - *time_of_failure(), NOTICE_MS);
    meet_survivors(TOLD);
    fetch_word(&w, 1, target, 65, FARSIDE_OP_SUM);
    OK(farside_win_unlock(w.win, target));
    carry_on(&w);
}

static void before_a_fence(void)
{
    window_t w = begin();
    int64_t value = 1;
    OK(farside_win_fence(w.win, 0));
    put_word(&w, &value, world.next, 0);
    part_ways();
    TOLD_IN_TIME(farside_win_fence(w.win, 0));
    TOLD_IN_TIME(farside_win_fence(w.win, 0));
    carry_on(&w);
}

static void before_it_completes(void)
{
    window_t w = begin();
    bool done = false;
    farside_status_t status = FARSIDE_OK;
    part_ways();
    OK(farside_win_post(w.win, (int[]){VICTIM}, 1, 0));
    while (status == FARSIDE_OK && !done)
        status = world.rank == 1 ? farside_win_test(w.win, &done) : farside_win_wait(w.win);
    TOLD_IN_TIME(status);
    carry_on(&w);
}

static void before_it_posts(void)
{
    window_t w = begin();
    int64_t value;
    part_ways();
    OK(farside_win_start(w.win, (int[]){VICTIM}, 1, 0));
    tolerate(farside_get_bytes(w.win, &value, 8, VICTIM, w.at[VICTIM]));
    TOLD_IN_TIME(farside_win_complete(w.win));
    carry_on(&w);
}

static void before_it_notifies(void)
{
    window_t w = begin();
    part_ways();
    TOLD_IN_TIME(farside_notify_wait(w.win, 0, 1, world.rank ? VICTIM : FARSIDE_ANY_RANK));
    carry_on(&w);
}

static void before_it_frees(void)
{
    window_t w = begin();
    part_ways();
    TOLD_IN_TIME(farside_win_free(w.win));
    if (w.memory)
        w.memory->release(w.base);
    carry_on(NULL);
}

/* Rank 0 hears of the death first, and goes to free the window while the others wait for it. */
static void leave_others_waiting(farside_status_t (*await_rank_0)(const window_t *))
{
    window_t w = begin();
    part_ways();
    if (world.rank == 0) {
        TOLD_IN_TIME(farside_notify_wait(w.win, 0, 1, VICTIM));
    } else {
        FAILS(await_rank_0(&w), FARSIDE_ERR_PEER_FAILED, "rank ");
        CHECK_BELOW(now_ms() - *time_of_failure(), 2 * NOTICE_MS + with(WITH_CUT) * CUT_TIMEOUT_MS);
    }
    free_anyway(&w);
    carry_on(NULL);
}

static farside_status_t await_complete(const window_t *w)
{
    bool done = false;
    farside_status_t status = farside_win_post(w->win, (int[]){0}, 1, 0);
    while (status == FARSIDE_OK && !done)
        status = world.rank == 1 ? farside_win_test(w->win, &done) : farside_win_wait(w->win);
    return status;
}

static farside_status_t await_post(const window_t *w)
{
    int64_t value;
    OK(farside_win_start(w->win, (int[]){0}, 1, 0));
    farside_status_t status = farside_get_bytes(w->win, &value, 8, 0, w->at[0]);
    farside_status_t closed = farside_win_complete(w->win);
    return status ? status : closed;
}

static farside_status_t await_notification(const window_t *w)
{
    return farside_notify_wait(w->win, 0, 1, 0);
}

static farside_status_t await_fences(const window_t *w)
{
    tolerate(farside_win_fence(w->win, 0));
    return farside_win_fence(w->win, 0);
}

static void and_a_survivor_never_completes(void)
{
    leave_others_waiting(await_complete);
}

static void and_a_survivor_never_posts(void)
{
    leave_others_waiting(await_post);
}

static void and_a_survivor_never_notifies(void)
{
    leave_others_waiting(await_notification);
}

static void and_a_survivor_never_fences(void)
{
    leave_others_waiting(await_fences);
}

static void holding_a_key(void)
{
    world.flavor = world.flavor == CREATE_HEAP ? DYNAMIC_HEAP : DYNAMIC_MAPPED;
    window_t w = begin();
    for (int rank = 0; rank < RANKS; rank++) {
        hold_lock(&w, FARSIDE_LOCK_SHARED, rank);
        OK(farside_win_unlock(w.win, rank));
    }
    part_ways();
    while (!*time_of_failure())
        pass_time(10);
    pass_time(50);
    tolerate(farside_win_detach(w.win, w.base));
    carry_on(&w);
}

#define ENDS (MORTAL | BOTH_KINDS)
static const case_t cases[] = {
    CASE(in_a_flush, RANKS, ENDS),
    CASE(in_a_stream_of_puts, RANKS, ENDS),
    CASE(in_a_request, RANKS, ENDS),
    CASE(in_an_atomic, RANKS, ENDS),
    CASE(holding_its_own_lock, RANKS, ENDS),
    CASE(holding_an_exclusive_lock, RANKS, ENDS),
    CASE(holding_a_shared_lock, RANKS, ENDS),
    CASE(waiting_for_a_lock, RANKS, ENDS, .except = WITH_CUT),
    CASE(inside_an_accumulate, RANKS, ENDS, .except = WITH_CUT),
    CASE(before_a_fence, RANKS, ENDS),
    CASE(before_it_completes, RANKS, ENDS),
    CASE(before_it_posts, RANKS, ENDS),
    CASE(before_it_notifies, RANKS, ENDS),
    CASE(before_it_frees, RANKS, ENDS),
    CASE(and_a_survivor_never_completes, RANKS, ENDS),
    CASE(and_a_survivor_never_posts, RANKS, ENDS),
    CASE(and_a_survivor_never_notifies, RANKS, ENDS),
    CASE(and_a_survivor_never_fences, RANKS, ENDS),
    CASE(holding_a_key, RANKS, ENDS),
};
SUITE(failure, cases);
