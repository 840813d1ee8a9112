/* Any call from any thread. */
#include <pthread.h>

#include "support/harness.h"

enum { THREADS = 3, ROUNDS = 100, WORDS = 3000 };

typedef void job_t(window_t *windows, int thread);

typedef struct {
    job_t *job;
    window_t *windows;
    int thread;
} order_t;

static void *obey(void *arg)
{
    order_t *order = arg;
    order->job(order->windows, order->thread);
    return NULL;
}

static void in_threads(job_t *job, window_t *windows)
{
    pthread_t threads[THREADS];
    order_t orders[THREADS];
    for (int i = 0; i < THREADS; i++) {
        orders[i] = (order_t){job, windows, i};
        CHECK_EQ(pthread_create(&threads[i], NULL, obey, &orders[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        CHECK_EQ(pthread_join(threads[i], NULL), 0);
}

static void move_own_part(window_t *w, int thread)
{
    int64_t disp = w->at[world.next] + 8 * (1 + 2 * WORDS * thread), *back = series(WORDS, 0, 0);
    for (int round = 0; round < ROUNDS; round++) {
        int64_t count = round % 4 ? 1 + round : WORDS, *out = series(count, round, thread);
        farside_type_t *type = strided(count, 1 + round % 2, WORD);
        farside_request_t *request;
        OK(farside_put(w->win, out, count, WORD, world.next, disp, 1, type));
        OK(thread ? farside_win_flush(w->win, world.next) : farside_win_flush_all(w->win));
        OK(farside_rget(w->win, back, count, WORD, world.next, disp, 1, type, &request));
        OK(farside_type_free(type));
        OK(farside_request_wait(request));
        CHECK_SERIES(back, count, round, thread);
        fetch_word(w, 1, world.next, 0, FARSIDE_OP_SUM);
        OK(farside_progress(world.context, NULL));
        free(out);
    }
    free(back);
}

static void share_one_epoch(void)
{
    window_t w = open_locked(8 * (1 + 2 * WORDS * THREADS));
    in_threads(move_own_part, &w);
    settle(&w);
    CHECK_EQ(words_of(&w)[0], THREADS * ROUNDS);
    farside_stats_t stats = stats_of(&w);
    CHECK_EQ(stats.direct.operations + stats.rdma.operations + stats.frames.operations,
             3 * THREADS * ROUNDS);
    close_locked(&w);
}

static void count_under_lock(window_t *w, int rank)
{
    for (int round = 0; round < ROUNDS; round++) {
        OK(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, rank, 0));
        int64_t count = get_word(w, rank, 0) + 1;
        put_word(w, &count, rank, 0);
        OK(farside_win_unlock(w->win, rank));
    }
}

static void lock_a_target_each(void)
{
    window_t w = open_window(8);
    in_threads(count_under_lock, &w);
    meet(&w);
    CHECK_EQ(words_of(&w)[0], ROUNDS * world.size);
    close_window(&w);
}

static void fence_own_window(window_t *windows, int thread)
{
    window_t *w = &windows[thread];
    for (int64_t round = 1; round <= ROUNDS; round++) {
        OK(farside_win_fence(w->win, 0));
        put_word(w, &round, world.next, 0);
        OK(farside_win_fence(w->win, 0));
        CHECK_EQ(words_of(w)[0], round);
    }
    OK(farside_win_free(w->win));
    if (w->memory)
        w->memory->release(w->base);
}

static void fence_and_free_a_window_each(void)
{
    window_t windows[THREADS];
    for (int i = 0; i < THREADS; i++)
        windows[i] = open_window(8);
    in_threads(fence_own_window, windows);
}

static void churn_memory(window_t *w, int thread)
{
    for (int round = 0; round < ROUNDS; round++) {
        int64_t *region = mapped_memory.allocate(8 + 1000 * round), value = round + thread, back;
        OK(farside_win_attach(w->win, region, 8));
        OK(farside_put_bytes(w->win, &value, 8, world.rank, (intptr_t)region));
        OK(farside_win_flush(w->win, world.rank));
        OK(farside_get_bytes(w->win, &back, 8, world.rank, (intptr_t)region));
        fetch_word(w, 1, world.next, 0, FARSIDE_OP_SUM);
        OK(farside_win_flush(w->win, world.rank));
        CHECK_EQ(back, value);
        OK(farside_win_detach(w->win, region));
        mapped_memory.release(region);
        FAILS(farside_win_flush(w->win, 100 + thread), FARSIDE_ERR_RANK,
              ((const char *[]){"100", "101", "102"})[thread]);
    }
}

static void attach_and_allocate_at_once(void)
{
    world.flavor = DYNAMIC_MAPPED;
    window_t w = open_locked(8);
    in_threads(churn_memory, &w);
    settle(&w);
    CHECK_EQ(words_of(&w)[0], THREADS * ROUNDS);
    close_locked(&w);
}

/* Thread 0 piles work up behind a lock that is released only when the others are through. */
static void work_beside_a_blocked_thread(window_t *windows, int thread)
{
    static const int64_t ones[64] = {1};
    window_t *w = &windows[thread != 0];
    if (thread == 0)
        OK(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
    else
        pass_time(20);
    for (int i = 0; i < 10000; i++)
        OK(farside_accumulate(w->win, ones, 64, WORD, 0, w->at[0], 64, WORD, FARSIDE_OP_SUM));
    if (thread == 0)
        OK(farside_win_unlock(w->win, 0));
    else
        OK(farside_put_notify(w->win, NULL, 0, WORD, 0, w->at[0], 0, WORD, 0, NULL));
}

static void blocked_thread_stalls_no_other(void)
{
    window_t windows[2] = {open_window(8 * 64)};
    windows[1] = open_locked(8 * 64);
    if (world.rank == 0)
        OK(farside_win_lock(windows[0].win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
    barrier();
    if (world.rank == 0) {
        OK(farside_notify_wait(windows[1].win, 0, THREADS - 1, 1));
        CHECK_EQ(words_of(&windows[0])[0], 0);
        OK(farside_win_unlock(windows[0].win, 0));
    } else {
        in_threads(work_beside_a_blocked_thread, windows);
    }
    settle(&windows[1]);
    for (int i = 0; i < 2 && world.rank == 0; i++)
        CHECK_EQ(words_of(&windows[i])[0], 10000 * (i ? THREADS - 1 : 1));
    close_window(&windows[0]);
    close_locked(&windows[1]);
}

/* What a thread does on the next rank, whose lock that rank holds itself. */
static void *visit(void *arg)
{
    const window_t *w = ((order_t *)arg)->windows;
    int errand = ((order_t *)arg)->thread;
    const int64_t one = 1;
    OK(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, world.next, 0));
    if (errand & 1)
        OK(farside_accumulate(w->win, &one, 1, WORD, world.next, w->at[world.next], 1, WORD,
                              FARSIDE_OP_SUM));
    if (errand & 2)
        OK(farside_win_flush_all(w->win));
    OK(farside_win_unlock(w->win, world.next));
    return NULL;
}

static void flush_all_ignores_a_lock_that_a_thread_awaits(void)
{
    window_t w = open_window(8);
    for (int errand = 0; errand < 4; errand++) {
        pthread_t visitor;
        order_t order = {.windows = &w, .thread = errand};
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, world.rank, 0));
        barrier();
        CHECK_EQ(pthread_create(&visitor, NULL, visit, &order), 0);
        pass_time(20);
        OK(farside_win_flush_local_all(w.win));
        OK(farside_win_flush_all(w.win));
        barrier();
        OK(farside_win_unlock(w.win, world.rank));
        CHECK_EQ(pthread_join(visitor, NULL), 0);
        barrier();
    }
    meet(&w);
    CHECK_EQ(words_of(&w)[0], 2);
    close_window(&w);
}

static void *flush_under_own_lock(void *arg)
{
    const window_t *w = arg;
    pass_time(20);
    OK(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, world.rank, 0));
    OK(farside_win_flush_local_all(w->win));
    OK(farside_win_flush_all(w->win));
    OK(farside_win_unlock(w->win, world.rank));
    reach_step(1);
    return NULL;
}

/* The maker's lock may be put off, and then it is the maker's flush of all ranks that waits. */
static void flush_all_passes_one_that_awaits_a_lock(void)
{
    window_t w = open_window(8);
    if (world.rank == 1)
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, 1, 0));
    barrier();
    if (world.rank == 1) {
        await_step(0, 1);
        OK(farside_win_unlock(w.win, 1));
    } else {
        pthread_t flusher;
        CHECK_EQ(pthread_create(&flusher, NULL, flush_under_own_lock, &w), 0);
        visit(&(order_t){.windows = &w, .thread = 2});
        CHECK_EQ(pthread_join(flusher, NULL), 0);
    }
    close_window(&w);
}

enum { PIECES = 4, ADDITIONS = 20000 };

static int64_t *pieces_of[MAX_RANKS][PIECES];

/* Each thread keeps moving the one descriptor to another region, under the others' eyes. */
static void add_to_pieces_in_turn(window_t *w, int thread)
{
    int64_t one = 1, old;
    for (int i = 0; i < ADDITIONS; i++) {
        int64_t *piece = pieces_of[world.next][(i / 3 + thread) % PIECES];
        OK(farside_fetch_and_op(w->win, &one, &old, FARSIDE_ELEMENT_INT64, world.next,
                                (intptr_t)(piece + 1), FARSIDE_OP_SUM));
        OK(farside_win_flush_local(w->win, world.next));
    }
}

static void regions_change_under_each_other(void)
{
    window_t w = {0};
    int64_t *own[PIECES], sum = 0;
    OK(farside_win_create_dynamic(world.context, &world.group, NULL, &w.win));
    for (int i = 0; i < PIECES; i++) {
        own[i] = memset(mapped_memory.allocate(16 << 5 * i), 0, 16);
        OK(farside_win_attach(w.win, own[i], 16));
    }
    allgather(own, pieces_of, sizeof own);
    OK(farside_win_lock_all(w.win, 0));
    in_threads(add_to_pieces_in_turn, &w);
    settle(&w);
    farside_stats_t stats = stats_of(&w);
    CHECK_EQ(stats.direct.operations + stats.frames.operations, THREADS * ADDITIONS);
    CHECK_EQ(stats.direct.bytes + stats.frames.bytes, 8 * THREADS * ADDITIONS);
    OK(farside_win_unlock_all(w.win));
    OK(farside_win_free(w.win));
    for (int i = 0; i < PIECES; i++) {
        CHECK_EQ(own[i][0], 0);
        sum += own[i][1];
        mapped_memory.release(own[i]);
    }
    CHECK_EQ(sum, THREADS * ADDITIONS);
}

enum { BURST = 3000, EPOCHS = 6 };

/* Only the last of the replacements may stay, and no addition may be lost or come late. */
static void stream_short_records(window_t *windows, int thread)
{
    const window_t *w = &windows[thread % 2];
    int64_t one = 1, own = w->at[world.next] + 8 * (1 + thread);
    for (int64_t i = 1; i <= BURST; i++) {
        OK(farside_accumulate(w->win, &one, 1, WORD, world.next, w->at[world.next], 1, WORD,
                              FARSIDE_OP_SUM));
        OK(farside_accumulate(w->win, &i, 1, WORD, world.next, own, 1, WORD, FARSIDE_OP_REPLACE));
        if (i % 701 == 0 && w->base != windows[1].base)
            CHECK_EQ(fetch_word(w, 0, world.next, 1 + thread, FARSIDE_OP_SUM), i);
    }
}

/* The first window is under a lock, and the second has fences. */
static void batches_keep_order_and_end_with_the_epoch(void)
{
    world.flavor = CREATE_HEAP;
    window_t windows[2] = {open_locked(8 * (1 + THREADS))};
    windows[1] = open_window(8 * (1 + THREADS));
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        OK(farside_win_fence(windows[1].win, 0));
        in_threads(stream_short_records, windows);
        OK(farside_win_fence(windows[1].win, 0));
        CHECK_EQ(words_of(&windows[1])[0], epoch * BURST);
        settle(&windows[0]);
        CHECK_EQ(words_of(&windows[0])[0], 2 * epoch * BURST);
        for (int thread = 0; thread < THREADS; thread++)
            CHECK_EQ(words_of(&windows[thread % 2])[1 + thread], BURST);
        barrier();
    }
    CHECK_EQ(stats_of(&windows[1]).frames.operations, 2 * EPOCHS * BURST);
    close_window(&windows[1]);
    close_locked(&windows[0]);
}

static void add_without_a_flush(window_t *w, int thread)
{
    static const int64_t one = 1;
    for (int i = 0; i < 100 + thread; i++)
        OK(farside_accumulate(w->win, &one, 1, WORD, world.next, w->at[world.next], 1, WORD,
                              FARSIDE_OP_SUM));
}

static void batches_leave_without_a_flush(void)
{
    world.flavor = CREATE_HEAP;
    window_t w = open_locked(8);
    in_threads(add_without_a_flush, &w);
    while (fetch_word(&w, 0, world.rank, 0, FARSIDE_OP_NO_OP) < 303)
        OK(farside_progress(world.context, NULL));
    barrier();
    close_locked(&w);
}

static const case_t cases[] = {
    CASE(regions_change_under_each_other, 2, .only = WITH_THREADS),
    CASE(batches_keep_order_and_end_with_the_epoch, 2, .only = WITH_THREADS),
    CASE(batches_leave_without_a_flush, 2, .only = WITH_THREADS),
    CASE(share_one_epoch, 2, EACH_FLAVOR, .only = WITH_THREADS),
    CASE(lock_a_target_each, THREADS, BOTH_KINDS, .only = WITH_THREADS),
    CASE(fence_and_free_a_window_each, 2, BOTH_KINDS, .only = WITH_THREADS),
    CASE(attach_and_allocate_at_once, 2, .only = WITH_THREADS),
    CASE(blocked_thread_stalls_no_other, 2, BOTH_KINDS, .only = WITH_THREADS),
    CASE(flush_all_ignores_a_lock_that_a_thread_awaits, 2, BOTH_KINDS, .only = WITH_THREADS),
    CASE(flush_all_passes_one_that_awaits_a_lock, 2, BOTH_KINDS, .only = WITH_THREADS),
};
SUITE(threads, cases);
