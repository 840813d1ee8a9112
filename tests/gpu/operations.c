/* What the property test leaves out: single-element atomics, contention, and who does the work. */
#include "system.h"

enum { ROUNDS = 40 };

static void atomics_take_every_buffer_from_every_memory(void)
{
    join_gpu();
    for (kind_t window = 0; window < KINDS; window++) {
        window_t w = open_on(window, CREATE_HEAP, 8);
        OK(farside_win_lock_all(w.win, 0));
        for (kind_t kind = 0; kind < KINDS; kind++) {
            int64_t held = 10 * (int64_t)kind;
            check_note("%s window, %s origin", kind_names[window], kind_names[kind]);
            int64_t *origin = series_on(kind, 2, 7, held + 3);
            int64_t *compare = series_on((kind + 1) % KINDS, 2, held + 7, -1000);
            int64_t *result = series_on((kind + 2) % KINDS, 4, -1, 0);
            OK(farside_fetch_and_op(w.win, origin, result, FARSIDE_ELEMENT_INT64, world.next, 0,
                                    FARSIDE_OP_SUM));
            OK(farside_compare_and_swap(w.win, origin, compare + 1, result + 1,
                                        FARSIDE_ELEMENT_INT64, world.next, 0));
            OK(farside_compare_and_swap(w.win, origin + 1, compare, result + 2,
                                        FARSIDE_ELEMENT_INT64, world.next, 0));
            OK(farside_fetch_and_op(w.win, NULL, result + 3, FARSIDE_ELEMENT_INT64, world.next, 0,
                                    FARSIDE_OP_NO_OP));
            OK(farside_win_flush(w.win, world.next));
            CHECK_EQ(read_word(result, 0), held);
            CHECK_EQ(read_word(result, 1), held + 7);
            CHECK_EQ(read_word(result, 2), held + 7);
            CHECK_EQ(read_word(result, 3), held + 10);
            runtime_free(kind, origin);
            runtime_free((kind + 1) % KINDS, compare);
            runtime_free((kind + 2) % KINDS, result);
        }
        close_locked(&w);
    }
}

static void plain_bytes_go_from_and_to_every_memory(void)
{
    join_gpu();
    for (int pair = 0; pair < KINDS * KINDS; pair++) {
        kind_t kind = pair % KINDS;
        window_t w = open_on(pair / KINDS, CREATE_HEAP, 64);
        int64_t *source = series_on(kind, 8, pair, 1);
        int64_t *fetched = series_on(kind, 8, -1, 0);
        OK(farside_win_lock_all(w.win, 0));
        OK(farside_put_bytes(w.win, source, 8, world.next, 0));
        OK(farside_put_bytes(w.win, source + 1, 56, world.next, 8));
        settle(&w);
        check_series_on(w.base, 8, pair, 1);
        OK(farside_get_bytes(w.win, fetched, 8, world.next, 0));
        OK(farside_get_bytes(w.win, fetched + 1, 56, world.next, 8));
        OK(farside_win_flush_local(w.win, world.next));
        check_series_on(fetched, 8, pair, 1);
        close_locked(&w);
        runtime_free(kind, source);
        runtime_free(kind, fetched);
    }
}

/* Word 0 counts by fetch-and-add, word 1 by compare-and-swap, and both by an accumulate. */
static void count_on_rank_0(const window_t *w, const int64_t *ones)
{
    OK(farside_accumulate(w->win, ones, 2, WORD, 0, w->at[0], 2, WORD, FARSIDE_OP_SUM));
    int64_t seen = fetch_word(w, 1, 0, 0, FARSIDE_OP_SUM);
    for (int64_t expected = -1; seen != expected;) {
        expected = seen;
        int64_t raised = expected + 1;
        OK(farside_compare_and_swap(w->win, &raised, &expected, &seen, FARSIDE_ELEMENT_INT64, 0,
                                    w->at[0] + 8));
        OK(farside_win_flush(w->win, 0));
    }
}

static void contended_counters_lose_nothing(void)
{
    join_gpu();
    int64_t *ones = series_on(DEVICE, 2, 1, 0);
    for (kind_t kind = PINNED; kind <= DEVICE; kind++) {
        window_t w = open_on(kind, kind == DEVICE ? CREATE_HEAP : DYNAMIC_HEAP, 16);
        OK(farside_win_lock_all(w.win, 0));
        for (int i = 0; i < ROUNDS; i++)
            count_on_rank_0(&w, ones);
        settle(&w);
        if (world.rank == 0)
            check_series_on(w.base, 2, 2 * ROUNDS * world.size, 0);
        close_locked(&w);
    }
    runtime_free(DEVICE, ones);
}

/* A network card's atomics do not reach device memory. */
static void the_hint_for_word_atomics_suits_device_windows(void)
{
    join_gpu();
    world.flavor = CREATE_HEAP;
    window_t w = open_as((window_spec_t){
        .bytes = 8, .hints = FARSIDE_HINT_WORD_ATOMICS, .memory = &memory_of[DEVICE]});
    OK(farside_win_lock_all(w.win, 0));
    fetch_word(&w, 5, 0, 0, FARSIDE_OP_SUM);
    settle(&w);
    CHECK_EQ(get_word(&w, 0, 0), 5 * world.size);
    close_locked(&w);
}

/* Pooled memory cannot be mapped, so the target's helper thread, without a context, serves it. */
static void a_target_outside_farside_is_served(void)
{
    const int64_t count = 40000;
    join_gpu();
    window_t w = open_on(POOLED, CREATE_HEAP, 8 * count);
    if (world.rank == 0) {
        int64_t *source = series_on(DEVICE, count, 3, 2);
        OK(farside_win_lock(w.win, FARSIDE_LOCK_EXCLUSIVE, 1, 0));
        OK(farside_accumulate(w.win, source, count, WORD, 1, 0, count, WORD, FARSIDE_OP_SUM));
        OK(farside_win_unlock(w.win, 1));
        runtime_free(DEVICE, source);
        reach_step(1);
    } else {
        await_step(0, 1);
        check_series_on(w.base, count, 3, 2);
    }
    close_window(&w);
}

static void a_notification_follows_its_data(void)
{
    const int64_t count = 300000;
    join_gpu();
    window_t w = open_on(DEVICE, CREATE_HEAP, 8 * count);
    int64_t *source = series_on(DEVICE, count, world.rank, 3);
    OK(farside_win_lock_all(w.win, 0));
    OK(farside_put_notify(w.win, source, count, WORD, world.next, 0, count, WORD, 0, NULL));
    OK(farside_notify_wait(w.win, 0, 1, world.previous));
    check_series_on(w.base, count, world.previous, 3);
    close_locked(&w);
    runtime_free(DEVICE, source);
}

/* Fakes give the same address to each allocation here, and object if it is freed while open. */
static void an_address_is_attached_again_as_other_memory(void)
{
    static const kind_t kinds[] = {DEVICE, DEVICE, PINNED, DEVICE, MANAGED, POOLED, DEVICE};
    join_gpu();
    farside_win_t *win;
    OK(farside_win_create_dynamic(world.context, &world.group, NULL, &win));
    OK(farside_win_lock_all(win, 0));
    for (int64_t i = 0; i < COUNT_OF(kinds); i++) {
        int64_t *memory = series_on(kinds[i], 2, -1, 0);
        int64_t all[MAX_RANKS];
        OK(farside_win_attach(win, memory + 1, 8));
        allgather(&(int64_t){(intptr_t)(memory + 1)}, all, sizeof *all);
        OK(farside_put_bytes(win, &i, 8, world.next, all[world.next]));
        settle(&(window_t){.win = win});
        check_series_on(memory, 2, -1, i + 1);
        OK(farside_win_detach(win, memory + 1));
        runtime_free(kinds[i], memory);
    }
    OK(farside_win_unlock_all(win));
    OK(farside_win_free(win));
}

static void windows_share_an_allocation_and_are_not_for_the_cpu(void)
{
    join_gpu();
    int64_t *memory = series_on(DEVICE, 3, -1, 0);
    farside_win_t *wins[2];
    for (int i = 0; i < 2; i++)
        OK(farside_win_create(world.context, &world.group, memory + 1 + i, 8, 1, NULL, &wins[i]));
    for (int64_t i = 0; i < 2; i++) {
        void *base;
        int64_t bytes, unit;
        OK(farside_win_fence(wins[i], 0));
        OK(farside_put_bytes(wins[i], &i, 8, world.next, 0));
        OK(farside_win_fence(wins[i], FARSIDE_MODE_NOSUCCEED));
        OK(farside_win_shared_query(wins[i], world.next, &base, &bytes, &unit));
        CHECK(base == NULL && bytes == 0);
        OK(farside_win_free(wins[i]));
    }
    check_series_on(memory, 3, -1, 1);
    runtime_free(DEVICE, memory);
}

/* More than a queue holds, then an accumulate on top, and requests that end in reverse. */
static void queue_between(kind_t window, kind_t kind)
{
    enum { COUNT = 3000, REQUESTS = 8, SHARE = COUNT / REQUESTS };
    window_t w = open_on(window, CREATE_HEAP, 8 * COUNT);
    int64_t *source = series_on(kind, COUNT, 1, 1), *fetched = series_on(kind, COUNT, 0, 0);
    farside_request_t *requests[REQUESTS];
    OK(farside_win_lock_all(w.win, 0));
    for (int64_t i = 0; i < COUNT; i++)
        OK(farside_put_bytes(w.win, source + i, 8, world.next, 8 * i));
    OK(farside_win_flush_local(w.win, world.next));
    runtime_free(kind, source);
    source = series_on(kind, COUNT, 1, 1);
    OK(farside_win_flush(w.win, world.next));
    OK(farside_accumulate(w.win, source, COUNT, WORD, world.next, 0, COUNT, WORD, FARSIDE_OP_SUM));
    settle(&w);
    check_series_on(w.base, COUNT, 2, 2);
    for (int64_t i = 0; i < REQUESTS; i++)
        OK(farside_rget_bytes(w.win, fetched + i * SHARE, 8 * SHARE, world.next, 8 * i * SHARE,
                              &requests[i]));
    for (int64_t i = REQUESTS - 1; i >= 0; i--) {
        OK(farside_request_wait(requests[i]));
        check_series_on(fetched + i * SHARE, SHARE, 2 + 2 * i * SHARE, 2);
    }
    close_locked(&w);
    runtime_free(kind, source);
    runtime_free(kind, fetched);
}

static void queued_operations_end_at_their_flush_or_request(void)
{
    join_gpu();
    queue_between(DEVICE, DEVICE);
    queue_between(DEVICE, PAGEABLE);
    queue_between(DEVICE, PINNED);
    queue_between(PAGEABLE, DEVICE);
}

static const case_t cases[] = {
    CASE(atomics_take_every_buffer_from_every_memory, 2),
    CASE(plain_bytes_go_from_and_to_every_memory, 2),
    CASE(queued_operations_end_at_their_flush_or_request, 2),
    CASE(the_hint_for_word_atomics_suits_device_windows, 2),
    CASE(a_target_outside_farside_is_served, 2),
    CASE(a_notification_follows_its_data, 2),
    CASE(an_address_is_attached_again_as_other_memory, 2),
    CASE(windows_share_an_allocation_and_are_not_for_the_cpu, 2),
    CASE(contended_counters_lose_nothing, 3),
};
SUITE(operations, cases);
