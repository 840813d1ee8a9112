/*
 * The order that must hold between routes, none of which orders anything by itself. Transfers are
 * large where a small message could overtake them.
 */
#include <pthread.h>

#include "support/harness.h"

enum { WORDS = 512 * 1024, BYTES = 8 * WORDS, ROUNDS = 3, HEAD_START_MS = 20 };

static void fill(const window_t *w, int64_t first)
{
    for (int64_t i = WORDS - 1; i >= 0; i--)
        words_of(w)[i] = first + i;
    OK(farside_win_sync(w->win));
}

static void accumulate_follows_a_large_one(void)
{
    window_t w = open_locked(BYTES);
    int64_t *large = series(WORDS, 0, 1), *old = series(WORDS, 0, 0), at = w.at[world.next];
    int64_t thousand = 1000, last = at + BYTES - 8;
    for (int round = 0; round < ROUNDS; round++) {
        OK(farside_accumulate(w.win, large, WORDS, WORD, world.next, at, WORDS, WORD,
                              FARSIDE_OP_REPLACE));
        CHECK_EQ(fetch_word(&w, 0, world.next, WORDS - 1, FARSIDE_OP_NO_OP), WORDS - 1);
        /* The reply must have left the window before the next operation changes it. */
        OK(farside_get_accumulate(w.win, NULL, 0, NULL, old, WORDS, WORD, world.next, at, WORDS,
                                  WORD, FARSIDE_OP_NO_OP));
        OK(farside_accumulate(w.win, &thousand, 1, WORD, world.next, last, 1, WORD,
                              FARSIDE_OP_SUM));
        OK(farside_win_flush(w.win, world.next));
        CHECK_SERIES(old, WORDS, 0, 1);
    }
    close_locked(&w);
    free(large);
    free(old);
}

enum { LONG_WORDS = 4096 };

/* Ways to reach the first word of a part. The first two share a route that need keep no order. */
typedef enum { SHORT_RUN, LONG_RUN, SCATTERED, ATOMIC, WAYS } way_t;

static void access_word(const window_t *w, int64_t part, way_t way, bool writes, int64_t *words)
{
    int64_t at = w->at[world.next] + 8 * LONG_WORDS * part;
    int64_t count = way == LONG_RUN ? LONG_WORDS : way == SCATTERED ? 2 : 1;
    farside_type_t *type = strided(count, way == SCATTERED ? 2 : 1, WORD);
    if (way == ATOMIC && writes)
        OK(farside_accumulate(w->win, words, 1, WORD, world.next, at, 1, WORD, FARSIDE_OP_REPLACE));
    else if (way == ATOMIC)
        OK(farside_fetch_and_op(w->win, NULL, words, FARSIDE_ELEMENT_INT64, world.next, at,
                                FARSIDE_OP_NO_OP));
    else if (writes)
        OK(farside_put(w->win, words, count, WORD, world.next, at, 1, type));
    else
        OK(farside_get(w->win, words, count, WORD, world.next, at, 1, type));
    OK(farside_type_free(type));
}

/* A write, a read and a write, with no flush but a local one. */
static void change_routes_in(const window_t *w, int64_t part)
{
    int64_t *first = series(LONG_WORDS, 0, 0), *seen = series(LONG_WORDS, 0, 0);
    int64_t *last = series(LONG_WORDS, 0, 0);
    for (int scene = 0; scene < 2 * WAYS * WAYS; scene++) {
        way_t writer = scene % WAYS, reader = scene / WAYS % WAYS;
        if (writer <= LONG_RUN && reader <= LONG_RUN)
            continue;
        *first = 1 + scene;
        *last = -*first;
        access_word(w, part, writer, true, first);
        if (scene >= WAYS * WAYS)
            OK(farside_win_flush_local(w->win, world.next));
        access_word(w, part, reader, false, seen);
        access_word(w, part, writer, true, last);
        OK(farside_win_flush(w->win, world.next));
        CHECK_EQ(*seen, 1 + scene);
    }
    free(first);
    free(seen);
    free(last);
}

static void *change_routes_in_second_part(void *w)
{
    change_routes_in(w, 1);
    return NULL;
}

static void change_of_route_keeps_the_order(void)
{
    for (int hinted = 0; hinted < 2; hinted++) {
        window_t w = open_as((window_spec_t){.bytes = 2 * 8 * LONG_WORDS,
                                             .hints = hinted ? FARSIDE_HINT_WORD_ATOMICS : 0});
        OK(farside_win_lock_all(w.win, 0));
        pthread_t other;
        bool threads = with(WITH_THREADS);
        if (threads)
            CHECK_EQ(pthread_create(&other, NULL, change_routes_in_second_part, &w), 0);
        change_routes_in(&w, 0);
        if (threads)
            CHECK_EQ(pthread_join(other, NULL), 0);
        close_locked(&w);
    }
}

/* On one host the data takes frames, and the flag lies in memory that is mapped. */
static void flag_follows_data_in_another_attachment(void)
{
    world.flavor = DYNAMIC_MAPPED;
    window_t w = open_locked(8);
    int64_t *data = series(WORDS, 0, 0), *source = series(WORDS, 0, 0), at[MAX_RANKS];
    OK(farside_win_attach(w.win, data, BYTES));
    allgather(&(int64_t){(intptr_t)data}, at, 8);
    for (int64_t round = 1; round <= ROUNDS; round++) {
        if (world.rank == 1) {
            source[WORDS - 1] = round;
            OK(farside_accumulate(w.win, source, WORDS, WORD, 0, at[0], WORDS, WORD,
                                  FARSIDE_OP_REPLACE));
            /* A put by the target's helper thread would race with the loop below. */
            if (expected_route(0) == FARSIDE_ROUTE_FRAMES)
                OK(farside_accumulate(w.win, &round, 1, WORD, 0, w.at[0], 1, WORD,
                                      FARSIDE_OP_REPLACE));
            else
                put_word(&w, &round, 0, 0);
            OK(farside_win_flush(w.win, 0));
        } else {
            while (fetch_word(&w, 0, 0, 0, FARSIDE_OP_NO_OP) != round)
                OK(farside_progress(world.context, NULL));
            CHECK_EQ(data[WORDS - 1], round);
        }
        barrier();
    }
    close_locked(&w);
    free(data);
    free(source);
}

static void flush_means_in_place_for_everyone(void)
{
    window_t w = open_locked(BYTES);
    for (int round = 1; round <= ROUNDS; round++) {
        int64_t *large = series(WORDS, round, 1);
        if (world.rank == 1) {
            OK(farside_put_bytes(w.win, large, BYTES, 0, w.at[0]));
            OK(round % 2 ? farside_win_flush(w.win, 0) : farside_win_flush_all(w.win));
            reach_step(round);
        }
        await_step(1, round);
        CHECK_EQ(get_word(&w, 0, WORDS - 1), round + WORDS - 1);
        barrier();
        free(large);
    }
    close_locked(&w);
}

static void notification_follows_the_data(void)
{
    window_t w = open_locked(BYTES);
    int64_t *large = series(WORDS, 0, 0);
    for (int round = 1; round <= ROUNDS; round++) {
        if (world.rank == 0) {
            OK(farside_notify_wait(w.win, 0, 2 * round - 1, 1));
            CHECK_SERIES(words_of(&w), WORDS, round, 1);
            OK(farside_notify_wait(w.win, 0, 2 * round, 1));
            fill(&w, -WORDS);
        } else {
            for (int64_t i = 0; i < WORDS; i++)
                large[i] = round + i;
            OK(farside_put_notify(w.win, large, WORDS, WORD, 0, w.at[0], WORDS, WORD, 0, NULL));
            OK(farside_win_flush(w.win, 0));
            memset(large, 0, BYTES);
            OK(farside_get_notify(w.win, large, WORDS, WORD, 0, w.at[0], WORDS, WORD, 0, NULL));
            OK(farside_win_flush(w.win, 0));
            CHECK_SERIES(large, WORDS, round, 1);
        }
        barrier();
    }
    close_locked(&w);
    free(large);
}

/* Whoever gets the lock next sees all of a put, and cannot disturb a get. */
static void unlock_follows_the_data(void)
{
    window_t w = open_window(BYTES);
    int64_t *mine = series(WORDS, 1 + world.rank, 0), *seen = series(WORDS, 0, 0);
    for (int round = 0; round < 2 * ROUNDS; round++) {
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
        if ((round + world.rank) % 2)
            OK(farside_put_bytes(w.win, mine, BYTES, 0, w.at[0]));
        else
            OK(farside_get_bytes(w.win, seen, BYTES, 0, w.at[0]));
        OK(farside_win_unlock(w.win, 0));
        CHECK_SERIES(seen, WORDS, seen[0], 0);
    }
    close_window(&w);
    free(mine);
    free(seen);
}

/* Rank 0 is not ready. Others each use all kinds of operation, a different one first. */
enum { KINDS = 4, PART = 8 };

static void use_each_kind(const window_t *w, int first, int64_t *got)
{
    static const int64_t ones[PART] = {1, 1, 1, 1, 1, 1, 1, 1};
    farside_type_t *sparse = strided(2, 2, WORD);
    int64_t at = w->at[0] + 8 * PART * world.rank;
    reach_step(1 + first);
    for (int i = 0; i < KINDS; i++) {
        int kind = (first + i) % KINDS;
        if (kind == 0)
            OK(farside_put_bytes(w->win, ones, 8, 0, at + 8));
        else if (kind == 1)
            OK(farside_put(w->win, ones, 2, WORD, 0, at, 1, sparse));
        else if (kind == 2)
            OK(farside_accumulate(w->win, ones, 1, WORD, 0, at + 24, 1, WORD, FARSIDE_OP_SUM));
        else
            OK(farside_get_bytes(w->win, got, 8, 0, w->at[0]));
    }
    OK(farside_type_free(sparse));
}

static void stay_untouched(const window_t *w, int first)
{
    for (int rank = 1; rank < world.size; rank++)
        await_step(rank, 1 + first);
    pass_time(HEAD_START_MS);
    OK(farside_win_sync(w->win));
    CHECK_FILLED(w->base, 0, 8 * PART * world.size);
    words_of(w)[0] = 77;
}

static void run_early_origins(void (*epoch)(const window_t *, int, int64_t *))
{
    window_t w = open_window(8 * PART * world.size);
    for (int first = 0; first < KINDS; first++) {
        int64_t got = -1;
        check_note("kind %d first", first);
        epoch(&w, first, &got);
        meet(&w);
        if (world.rank != 0)
            CHECK_EQ(got, 77);
        for (int rank = 1; world.rank == 0 && rank < world.size; rank++)
            CHECK_SERIES(words_of(&w) + PART * rank, KINDS, 1, 0);
        memset(w.base, 0, 8 * PART * (size_t)world.size);
        meet(&w);
    }
    close_window(&w);
}

static void lock_epoch(const window_t *w, int first, int64_t *got)
{
    if (world.rank == 0)
        OK(farside_win_lock(w->win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
    barrier();
    if (world.rank == 0) {
        stay_untouched(w, first);
        OK(farside_win_unlock(w->win, 0));
        return;
    }
    reach_step(1 + first);
    bool all = world.rank == 2;
    OK(all ? farside_win_lock_all(w->win, 0) : farside_win_lock(w->win, FARSIDE_LOCK_SHARED, 0, 0));
    use_each_kind(w, first, got);
    OK(all ? farside_win_unlock_all(w->win) : farside_win_unlock(w->win, 0));
}

static void fence_epoch(const window_t *w, int first, int64_t *got)
{
    if (world.rank == 0)
        stay_untouched(w, first);
    reach_step(1 + first);
    OK(farside_win_fence(w->win, FARSIDE_MODE_NOPRECEDE));
    if (world.rank != 0)
        use_each_kind(w, first, got);
    OK(farside_win_fence(w->win, FARSIDE_MODE_NOSUCCEED));
}

static void post_epoch(const window_t *w, int first, int64_t *got)
{
    if (world.rank == 0) {
        stay_untouched(w, first);
        OK(farside_win_post(w->win, (int[]){1, 2, 3}, 3, 0));
        OK(farside_win_wait(w->win));
        return;
    }
    reach_step(1 + first);
    OK(farside_win_start(w->win, (int[]){0}, 1, 0));
    use_each_kind(w, first, got);
    OK(farside_win_complete(w->win));
}

static void operations_wait_for_the_grant(void)
{
    run_early_origins(lock_epoch);
}

static void operations_wait_for_the_fence(void)
{
    run_early_origins(fence_epoch);
}

static void operations_wait_for_the_post(void)
{
    run_early_origins(post_epoch);
}

/* Rank 1 piles work up behind a lock, which is released only once rank 2 is through. */
static void contended_lock_stalls_no_other_window(void)
{
    window_t contended = open_window(BYTES), other = open_locked(BYTES);
    int64_t *large = series(WORDS, 5, 1);
    if (world.rank == 0)
        OK(farside_win_lock(contended.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
    barrier();
    if (world.rank == 0) {
        await_step(2, 1);
        OK(farside_win_unlock(contended.win, 0));
    } else if (world.rank == 1) {
        OK(farside_win_lock(contended.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
        for (int64_t i = 0; i < WORDS; i += 64)
            OK(farside_put_bytes(contended.win, large + i, 8 * 64, 0, contended.at[0] + 8 * i));
        OK(farside_win_unlock(contended.win, 0));
    } else {
        pass_time(HEAD_START_MS);
        OK(farside_put_bytes(other.win, large, BYTES, 0, other.at[0]));
        OK(farside_win_flush(other.win, 0));
        reach_step(1);
    }
    meet(&contended);
    if (world.rank == 0) {
        CHECK_SERIES(words_of(&contended), WORDS, 5, 1);
        CHECK_SERIES(words_of(&other), WORDS, 5, 1);
    }
    close_window(&contended);
    close_locked(&other);
    free(large);
}

/* No barrier anywhere: a window is used as soon as it is made, and while its target frees it. */
static void window_serves_from_creation_to_free(void)
{
    const memory_t *kind = world.flavor == CREATE_HEAP ? &heap_memory : &mapped_memory;
    int64_t *memory = kind->allocate(8);
    for (int64_t round = 0; round < 60; round++) {
        window_t w = {0};
        int target = (int)(round % world.size);
        *memory = 1000 * round;
        OK(farside_win_create(world.context, &world.group, memory, 8, 1, NULL, &w.win));
        if (world.rank != target) {
            OK(farside_win_lock(w.win, FARSIDE_LOCK_SHARED, target, 0));
            CHECK_EQ(fetch_word(&w, 1, target, 0, FARSIDE_OP_SUM) / 1000, round);
            OK(farside_accumulate(w.win, &round, 1, WORD, target, 0, 1, WORD, FARSIDE_OP_SUM));
            OK(farside_win_unlock(w.win, target));
        }
        OK(farside_win_free(w.win));
        CHECK_EQ(*memory - 1000 * round, world.rank == target ? (world.size - 1) * (round + 1) : 0);
    }
    kind->release(memory);
}

static const case_t cases[] = {
    CASE(accumulate_follows_a_large_one, 2, BOTH_KINDS),
    CASE(change_of_route_keeps_the_order, 2, EACH_FLAVOR),
    CASE(flag_follows_data_in_another_attachment, 2),
    CASE(flush_means_in_place_for_everyone, 3, BOTH_KINDS),
    CASE(notification_follows_the_data, 2, BOTH_KINDS),
    CASE(unlock_follows_the_data, 4, BOTH_KINDS),
    CASE(operations_wait_for_the_grant, 4, EACH_FLAVOR),
    CASE(operations_wait_for_the_fence, 4, EACH_FLAVOR),
    CASE(operations_wait_for_the_post, 4, EACH_FLAVOR),
    CASE(contended_lock_stalls_no_other_window, 3, BOTH_KINDS),
    CASE(window_serves_from_creation_to_free, 4, BOTH_KINDS),
};
SUITE(order, cases);
