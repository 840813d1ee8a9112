/* Which calls of ucp each kind of operation takes. */
#include "cluster.h"

enum { WORDS = 4096 };

static int64_t buffer[WORDS];
static int64_t calls_before[FAKE_CALLS], allocations_before;

static void start_counting(void)
{
    memcpy(calls_before, fake_ucp.calls, sizeof calls_before);
    allocations_before = allocations.made;
}

static int64_t calls(fake_call_t call)
{
    return fake_ucp.calls[call] - calls_before[call];
}

static void assert_only(fake_call_t only, int64_t count)
{
    for (fake_call_t call = 0; call < FAKE_CALLS; call++)
        assert_int_equal(calls(call), call == only ? count : 0);
}

static void (*origin_steps)(farside_win_t *win);
static uint64_t window_hints;

/* Rank 0 takes the steps with its lock granted, its frames connected and its key unpacked. */
static void run_origin(rank_t *self)
{
    window_t window = window_open(self, WORDS, window_hints);
    if (self->rank == 0) {
        assert_ok(farside_win_lock(window.win, FARSIDE_LOCK_SHARED, 1, 0));
        assert_ok(farside_accumulate(window.win, buffer, 1, INT64, 1, 0, 1, INT64, FARSIDE_OP_SUM));
        assert_ok(farside_put_bytes(window.win, buffer, 8, 1, 0));
        assert_ok(farside_win_flush(window.win, 1));
        serve(self, 20);
        start_counting();
        origin_steps(window.win);
        assert_ok(farside_win_unlock(window.win, 1));
    }
    barrier(self);
    window_close(&window);
}

static void check(const char *resource, uint64_t hints, void (*steps)(farside_win_t *win))
{
    origin_steps = steps;
    window_hints = hints;
    cluster_run_all(resource, 2, run_origin);
}

static void contiguous_steps(farside_win_t *win)
{
    assert_ok(farside_put(win, buffer, 100, INT64, 1, 3, 100, INT64));
    assert_only(FAKE_PUT_NBI, 1);
    assert_ptr_equal(fake_ucp.last_buffer, buffer);
    assert_int_equal(allocations.made, allocations_before);

    start_counting();
    assert_ok(farside_get_bytes(win, buffer + 200, 8, 1, 200));
    assert_only(FAKE_GET_NBI, 1);
    assert_ptr_equal(fake_ucp.last_buffer, buffer + 200);
    assert_int_equal(allocations.made, allocations_before);

    start_counting();
    assert_ok(farside_win_flush(win, 1));
    assert_only(FAKE_FLUSH, 1);
    assert_ok(farside_win_flush_all(win));
    assert_ok(farside_put_bytes(win, buffer, 0, 1, 0));
    assert_only(FAKE_FLUSH, 1);
}

static void a_contiguous_transfer_is_one_call_and_no_allocation(void **state)
{
    (void)state;
    check(VERBS, 0, contiguous_steps);
}

static void request_steps(farside_win_t *win)
{
    farside_request_t *request;
    assert_ok(farside_rput_bytes(win, buffer, 800, 1, 0, &request));
    assert_ok(farside_request_wait(request));
    assert_only(FAKE_PUT_NBX, 1);
    assert_ptr_equal(fake_ucp.last_buffer, buffer);

    start_counting();
    assert_ok(farside_rget_bytes(win, buffer, 800, 1, 200, &request));
    assert_ok(farside_request_wait(request));
    assert_only(FAKE_GET_NBX, 1);
}

static void a_request_takes_the_request_form_and_no_flush(void **state)
{
    (void)state;
    check(VERBS, 0, request_steps);
}

static void packed_steps(farside_win_t *win)
{
    farside_type_t *type = strided(100, 1, 2);
    for (int round = 0; round < 3; round++) {
        start_counting();
        assert_ok(farside_put(win, buffer, 1, type, 1, 0, 100, INT64));
        assert_int_equal(calls(FAKE_PUT_NBX), 1);
        assert_ptr_not_equal(fake_ucp.last_buffer, buffer);
        assert_int_equal(calls(FAKE_FLUSH) + calls(FAKE_AM_SEND), 0);
        assert_int_equal(calls(FAKE_MEM_MAP), round == 0);
        assert_true(round == 0 || allocations.made == allocations_before);
        assert_ok(farside_win_flush(win, 1));
    }
    farside_type_free(type);
}

static void a_noncontiguous_origin_reuses_a_bounce_buffer_and_does_not_wait(void **state)
{
    (void)state;
    check(VERBS, 0, packed_steps);
}

static void scattered_steps(farside_win_t *win)
{
    farside_type_t *short_runs = strided(100, 1, 2), *long_runs = strided(3, 512, 1000);
    assert_ok(farside_put(win, buffer, 100, INT64, 1, 0, 1, short_runs));
    assert_ok(farside_win_flush(win, 1));
    assert_only(FAKE_AM_SEND, 2);

    start_counting();
    assert_ok(farside_put(win, buffer, 3 * 512, INT64, 1, 0, 1, long_runs));
    assert_int_equal(calls(FAKE_PUT_NBI) + calls(FAKE_PUT_NBX), 3);
    assert_ok(farside_win_flush(win, 1));
    assert_int_equal(calls(FAKE_AM_SEND), 0);
    farside_type_free(short_runs);
    farside_type_free(long_runs);
}

static void short_target_runs_take_a_frame_and_long_ones_a_put_each(void **state)
{
    (void)state;
    check(VERBS, 0, scattered_steps);
}

static void batched_steps(farside_win_t *win)
{
    assert_ok(farside_put_bytes(win, buffer, 8, 1, 0));
    assert_ok(farside_win_flush(win, 1));
    assert_only(FAKE_AM_SEND, 2);

    for (int round = 0; round < 3; round++) {
        start_counting();
        for (int i = 0; i < 1024; i++)
            assert_ok(farside_put_bytes(win, buffer, 8, 1, i));
        assert_ok(farside_win_flush(win, 1));
        assert_only(FAKE_AM_SEND, 2);
    }
    assert_int_equal(allocations.made, allocations_before);
}

static void over_tcp_a_batch_and_its_flush_are_one_round_trip(void **state)
{
    (void)state;
    check(TCP, 0, batched_steps);
}

static void atomic_steps(farside_win_t *win)
{
    int64_t five = 5, nine = 9, fetched = -1;
    assert_ok(
        farside_fetch_and_op(win, &five, &fetched, FARSIDE_ELEMENT_INT64, 1, 7, FARSIDE_OP_SUM));
    assert_ok(farside_win_flush(win, 1));
    assert_int_equal(fetched, 0);
    assert_ok(farside_compare_and_swap(win, &nine, &five, &fetched, FARSIDE_ELEMENT_INT64, 1, 7));
    assert_ok(farside_win_flush(win, 1));
    assert_int_equal(fetched, 5);
    assert_ok(
        farside_fetch_and_op(win, NULL, &fetched, FARSIDE_ELEMENT_INT64, 1, 7, FARSIDE_OP_NO_OP));
    assert_ok(farside_win_flush(win, 1));
    assert_int_equal(fetched, 9);
    assert_int_equal(calls(FAKE_AM_SEND), 4);
}

static void an_update_is_one_message_each_way_and_a_read_none(void **state)
{
    (void)state;
    check(VERBS, 0, atomic_steps);
    check(VERBS, FARSIDE_HINT_WORD_ATOMICS, atomic_steps);
}

static void open_and_close(rank_t *self)
{
    window_t window = window_open(self, WORDS, 0);
    window_close(&window);
}

static void no_release_leaves_gets_to_the_targets_processor(void **state)
{
    (void)state;
    static const struct {
        const char *resource;
        unsigned minor_version;
        bool new_protocols;
    } cases[] = {{VERBS, 15, false},
                 {VERBS, 16, false},
                 {VERBS, 18, false},
                 {VERBS, 19, true},
                 {TCP, 17, true}};
    for (size_t i = 0; i < FS_COUNT_OF(cases); i++) {
        cluster_reset(cases[i].resource, FAKE_PROMPT);
        fake_ucp.minor_version = cases[i].minor_version;
        cluster_run(2, open_and_close);
        assert_int_equal(fake_ucp.new_protocols, cases[i].new_protocols);
    }
}

static void the_engine_follows_the_users_setting(void **state)
{
    (void)state;
    for (int enabled = 0; enabled < 2; enabled++) {
        cluster_reset(VERBS, FAKE_PROMPT);
        fake_ucp.minor_version = 17;
        setenv("UCX_PROTO_ENABLE", enabled ? "y" : "n", 1);
        cluster_run(2, open_and_close);
        assert_int_equal(fake_ucp.new_protocols, enabled);
    }
    unsetenv("UCX_PROTO_ENABLE");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_contiguous_transfer_is_one_call_and_no_allocation),
        cmocka_unit_test(a_request_takes_the_request_form_and_no_flush),
        cmocka_unit_test(a_noncontiguous_origin_reuses_a_bounce_buffer_and_does_not_wait),
        cmocka_unit_test(short_target_runs_take_a_frame_and_long_ones_a_put_each),
        cmocka_unit_test(over_tcp_a_batch_and_its_flush_are_one_round_trip),
        cmocka_unit_test(an_update_is_one_message_each_way_and_a_read_none),
        cmocka_unit_test(no_release_leaves_gets_to_the_targets_processor),
        cmocka_unit_test(the_engine_follows_the_users_setting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
