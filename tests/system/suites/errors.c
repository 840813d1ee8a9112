/* Refused calls: each has its status and its message, writes nothing, and harms no window. */
#include "support/harness.h"

enum { BYTES = 1000 };

static uint8_t buffer[2 * BYTES];

static window_t begin(void)
{
    memset(buffer, 0x5a, sizeof buffer);
    return open_locked(BYTES);
}

static void end(window_t *w)
{
    int64_t value = 42;
    settle(w);
    CHECK_FILLED(w->base, 0, BYTES);
    CHECK_FILLED(buffer, 0x5a, (int64_t)sizeof buffer);
    barrier();
    put_word(w, &value, world.next, 3);
    settle(w);
    CHECK_EQ(words_of(w)[3], value);
    close_locked(w);
}

static void range_outside_the_window(void)
{
    window_t w = begin();
    farside_request_t *request;
    farside_type_t *sparse = strided(2, 125, WORD), *backwards = strided(2, -1, WORD);
    for (int rank = 0; rank < world.size; rank++) {
        const char *name = rank ? "rank 1" : "rank 0";
        FAILS(farside_put_bytes(w.win, buffer, 24, rank, 977), FARSIDE_ERR_RANGE,
              "farside_put_bytes", name, "977", "1000");
        FAILS(farside_get_bytes(w.win, buffer, 1001, rank, 0), FARSIDE_ERR_RANGE,
              "farside_get_bytes", name, "1001", "1000");
        FAILS(farside_rput_bytes(w.win, buffer, 1, rank, -1, &request), FARSIDE_ERR_RANGE,
              "farside_rput_bytes", name, "-1");
        FAILS(farside_rget_bytes(w.win, buffer, 1, rank, BYTES, &request), FARSIDE_ERR_RANGE,
              "farside_rget_bytes", name);
        FAILS(farside_put(w.win, buffer, 2, WORD, rank, 0, 1, sparse), FARSIDE_ERR_RANGE,
              "farside_put", name, "1000");
        FAILS(farside_get(w.win, buffer, 2, WORD, rank, 7, 1, backwards), FARSIDE_ERR_RANGE,
              "farside_get", name);
        FAILS(farside_accumulate(w.win, buffer, 2, WORD, rank, 992, 2, WORD, FARSIDE_OP_SUM),
              FARSIDE_ERR_RANGE, "farside_accumulate", name, "992");
        FAILS(farside_fetch_and_op(w.win, buffer, buffer + 8, FARSIDE_ELEMENT_INT64, rank, 993,
                                   FARSIDE_OP_SUM),
              FARSIDE_ERR_RANGE, "farside_fetch_and_op", name, "993");
        FAILS(farside_compare_and_swap(w.win, buffer, buffer, buffer + 8, FARSIDE_ELEMENT_INT32,
                                       rank, 997),
              FARSIDE_ERR_RANGE, "farside_compare_and_swap", name, "997");
        FAILS(farside_put_notify(w.win, buffer, 1, WORD, rank, 999, 1, WORD, 0, NULL),
              FARSIDE_ERR_RANGE, "farside_put_notify", name, "999");
    }
    OK(farside_type_free(sparse));
    OK(farside_type_free(backwards));
    end(&w);
}

static void rank_outside_the_group(void)
{
    window_t w = begin();
    farside_route_t route;
    FAILS(farside_put_bytes(w.win, buffer, 8, 2, 0), FARSIDE_ERR_RANK, "farside_put_bytes", "2");
    FAILS(farside_get(w.win, buffer, 1, WORD, -7, 0, 1, WORD), FARSIDE_ERR_RANK, "farside_get",
          "-7");
    FAILS(farside_fetch_and_op(w.win, buffer, buffer + 8, FARSIDE_ELEMENT_INT64, INT32_MAX, 0,
                               FARSIDE_OP_SUM),
          FARSIDE_ERR_RANK, "farside_fetch_and_op", "2147483647");
    FAILS(farside_win_flush(w.win, 99), FARSIDE_ERR_RANK, "farside_win_flush", "99");
    FAILS(farside_win_flush_local(w.win, -1), FARSIDE_ERR_RANK, "farside_win_flush_local", "-1");
    FAILS(farside_win_route(w.win, 99, 0, &route), FARSIDE_ERR_RANK, "farside_win_route", "99");
    FAILS(farside_notify_wait(w.win, 0, 1, 99), FARSIDE_ERR_RANK, "farside_notify_wait", "99");
    OK(farside_win_unlock_all(w.win));
    FAILS(farside_win_lock(w.win, FARSIDE_LOCK_SHARED, 99, 0), FARSIDE_ERR_RANK, "farside_win_lock",
          "99");
    FAILS(farside_win_post(w.win, (int[]){0, 99}, 2, 0), FARSIDE_ERR_RANK, "farside_win_post",
          "99");
    FAILS(farside_win_start(w.win, (int[]){0, -5}, 2, 0), FARSIDE_ERR_RANK, "farside_win_start",
          "-5");
    OK(farside_win_lock_all(w.win, 0));
    end(&w);
}

static void sides_of_different_sizes(void)
{
    window_t w = begin();
    int64_t at = w.at[world.next];
    FAILS(farside_put(w.win, buffer, 3, WORD, world.next, at, 17, BYTE), FARSIDE_ERR_SIZE,
          "farside_put", "24", "17");
    FAILS(farside_get(w.win, buffer, 0, WORD, world.next, at, 5, WORD), FARSIDE_ERR_SIZE,
          "farside_get", "40");
    FAILS(farside_accumulate(w.win, buffer, 3, WORD, world.next, at, 4, WORD, FARSIDE_OP_SUM),
          FARSIDE_ERR_SIZE, "farside_accumulate", "24", "32");
    FAILS(farside_get_accumulate(w.win, buffer, 3, WORD, buffer + 64, 2, WORD, world.next, at, 3,
                                 WORD, FARSIDE_OP_SUM),
          FARSIDE_ERR_SIZE, "farside_get_accumulate", "16", "24");
    end(&w);
}

static void arithmetic_that_overflows(void)
{
    window_t w = begin(), scaled = {0};
    int64_t huge = INT64_MAX / 4;
    farside_type_t *wide;
    OK(farside_type_resized(WORD, 0, huge, &wide));
    FAILS(farside_put(w.win, buffer, huge, WORD, world.next, 0, huge, WORD), FARSIDE_ERR_OVERFLOW,
          "farside_put");
    FAILS(farside_get(w.win, buffer, 9, WORD, world.next, 0, 9, wide), FARSIDE_ERR_OVERFLOW,
          "farside_get");
    OK(farside_type_free(wide));
    /* This displacement, times the unit, wraps around to the start of the window. */
    OK(farside_win_create(world.context, &world.group, w.base, BYTES, 8, NULL, &scaled.win));
    OK(farside_win_lock_all(scaled.win, 0));
    FAILS(farside_put_bytes(scaled.win, buffer, 8, world.next, (int64_t)1 << 61),
          FARSIDE_ERR_OVERFLOW, "farside_put_bytes", "2305843009213693952");
    FAILS(farside_fetch_and_op(scaled.win, buffer, buffer + 8, FARSIDE_ELEMENT_INT64, world.next,
                               (int64_t)1 << 61, FARSIDE_OP_SUM),
          FARSIDE_ERR_OVERFLOW, "farside_fetch_and_op");
    close_locked(&scaled);
    end(&w);
}

static void meaningless_arguments(void)
{
    window_t w = begin();
    int rank = world.next;
    int64_t at = w.at[rank];
    FAILS(farside_put_bytes(NULL, buffer, 8, rank, at), FARSIDE_ERR_ARG, "farside_put_bytes");
    FAILS(farside_put_bytes(w.win, buffer, -8, rank, at), FARSIDE_ERR_ARG, "-8");
    FAILS(farside_put_bytes(w.win, NULL, 8, rank, at), FARSIDE_ERR_ARG, "farside_put_bytes");
    FAILS(farside_get_bytes(w.win, NULL, 8, rank, at), FARSIDE_ERR_ARG, "farside_get_bytes");
    FAILS(farside_put(w.win, buffer, -3, WORD, rank, at, -3, WORD), FARSIDE_ERR_ARG, "-3");
    FAILS(farside_put(w.win, buffer, 1, NULL, rank, at, 1, WORD), FARSIDE_ERR_ARG, "farside_put");
    FAILS(farside_get(w.win, buffer, 1, WORD, rank, at, 1, NULL), FARSIDE_ERR_ARG, "farside_get");
    FAILS(farside_rput_bytes(w.win, buffer, 8, rank, at, NULL), FARSIDE_ERR_ARG,
          "farside_rput_bytes");
    FAILS(farside_rget(w.win, buffer, 1, WORD, rank, at, 1, WORD, NULL), FARSIDE_ERR_ARG,
          "farside_rget");
    FAILS(
        farside_fetch_and_op(w.win, buffer, NULL, FARSIDE_ELEMENT_INT64, rank, at, FARSIDE_OP_SUM),
        FARSIDE_ERR_ARG, "farside_fetch_and_op");
    FAILS(farside_compare_and_swap(w.win, buffer, NULL, buffer, FARSIDE_ELEMENT_INT64, rank, at),
          FARSIDE_ERR_ARG, "farside_compare_and_swap");
    FAILS(farside_win_flush(NULL, rank), FARSIDE_ERR_ARG, "farside_win_flush");
    FAILS(farside_win_flush_all(NULL), FARSIDE_ERR_ARG, "farside_win_flush_all");
    FAILS(farside_win_fence(NULL, 0), FARSIDE_ERR_ARG, "farside_win_fence");
    FAILS(farside_win_query(w.win, NULL), FARSIDE_ERR_ARG, "farside_win_query");
    FAILS(farside_context_create(NULL, NULL), FARSIDE_ERR_ARG, "farside_context_create");
    FAILS(farside_progress(NULL, NULL), FARSIDE_ERR_ARG, "farside_progress");
    OK(farside_win_unlock_all(w.win));
    FAILS(farside_win_lock(w.win, (farside_lock_kind_t)77, rank, 0), FARSIDE_ERR_ARG, "77");
    FAILS(farside_win_lock_all(w.win, 1U << 20), FARSIDE_ERR_ARG, "farside_win_lock_all");
    FAILS(farside_win_post(w.win, NULL, 1, 0), FARSIDE_ERR_ARG, "farside_win_post");
    FAILS(farside_win_start(w.win, (int[]){1, 1}, 2, 0), FARSIDE_ERR_ARG, "farside_win_start");
    OK(farside_win_lock_all(w.win, 0));
    end(&w);
}

static void types_that_do_not_suit(void)
{
    window_t w = begin();
    int rank = world.next;
    farside_type_t *mixed;
    OK(farside_type_struct(2, (int64_t[]){1, 1}, (int64_t[]){0, 8},
                           (const farside_type_t *[]){WORD, FARSIDE_TYPE(DOUBLE)}, &mixed));
    FAILS(farside_accumulate(w.win, buffer, 1, mixed, rank, w.at[rank], 1, mixed, FARSIDE_OP_SUM),
          FARSIDE_ERR_TYPE, "farside_accumulate");
    FAILS(farside_accumulate(w.win, buffer, 1, FARSIDE_TYPE(DOUBLE), rank, w.at[rank], 1, WORD,
                             FARSIDE_OP_SUM),
          FARSIDE_ERR_TYPE, "farside_accumulate");
    FAILS(farside_get_accumulate(w.win, buffer, 1, WORD, buffer + 8, 8, BYTE, rank, w.at[rank], 1,
                                 WORD, FARSIDE_OP_SUM),
          FARSIDE_ERR_TYPE, "farside_get_accumulate");
    FAILS(farside_compare_and_swap(w.win, buffer, buffer, buffer + 8, FARSIDE_ELEMENT_DOUBLE, rank,
                                   w.at[rank]),
          FARSIDE_ERR_TYPE, "farside_compare_and_swap", "double");
    OK(farside_type_free(mixed));
    end(&w);
}

static void memory_that_cannot_be_had(void)
{
    void *memory = buffer;
    FAILS(farside_alloc(world.context, (int64_t)1 << 60, 0, &memory), FARSIDE_ERR_NO_MEMORY,
          "farside_alloc", "1152921504606846976");
    FAILS(farside_alloc(world.context, -1, 0, &memory), FARSIDE_ERR_ARG, "farside_alloc", "-1");
    FAILS(farside_alloc(world.context, 8, 48, &memory), FARSIDE_ERR_ARG, "farside_alloc", "48");
    CHECK(memory == buffer);
    FAILS(farside_free(world.context, buffer), FARSIDE_ERR_ARG, "farside_free");
    OK(farside_free(world.context, NULL));
    OK(farside_alloc(world.context, 100, 0, &memory));
    FAILS(farside_free(world.context, (char *)memory + 8), FARSIDE_ERR_ARG, "farside_free");
    OK(farside_free(world.context, memory));
    FAILS(farside_free(world.context, memory), FARSIDE_ERR_ARG, "farside_free");
}

static const case_t cases[] = {
    CASE(range_outside_the_window, 2, BOTH_KINDS),
    CASE(rank_outside_the_group, 2, EACH_FLAVOR),
    CASE(sides_of_different_sizes, 2, EACH_FLAVOR),
    CASE(arithmetic_that_overflows, 2, BOTH_KINDS),
    CASE(meaningless_arguments, 2, EACH_FLAVOR),
    CASE(types_that_do_not_suit, 2, BOTH_KINDS),
    CASE(memory_that_cannot_be_had, 2),
};
SUITE(errors, cases);
