/* What cannot go the usual way goes another, and nobody waits for ever. */
#include "cluster.h"
#include "rma/link/link.h"

enum { WORDS = 8192, FEW = 64 };

static farside_stats_t stats_of(farside_win_t *win)
{
    farside_stats_t stats = {.struct_size = sizeof stats};
    assert_ok(farside_win_stats(win, &stats));
    return stats;
}

static void put_and_get_back(farside_win_t *win, int64_t disp, bool packed)
{
    static int64_t out[2 * WORDS], back[2 * WORDS];
    farside_type_t *type = strided(WORDS, 1, packed ? 2 : 1);
    farside_request_t *request;
    for (int64_t i = 0; i < 2 * WORDS; i++)
        out[i] = back[i] = i + packed;
    assert_ok(farside_put(win, out, 1, type, 1, disp, WORDS, INT64));
    assert_ok(farside_win_flush(win, 1));
    for (int64_t i = 0; i < WORDS; i++)
        back[packed ? 2 * i : i] = -1;
    assert_ok(farside_rget(win, back, 1, type, 1, disp, WORDS, INT64, &request));
    assert_ok(farside_request_wait(request));
    assert_memory_equal(back, out, sizeof out);
    farside_type_free(type);
}

static void expose_too_much(rank_t *self)
{
    static int64_t attached[WORDS];
    farside_win_t *dynamic;
    window_t window = window_open(self, WORDS, FARSIDE_HINT_WORD_ATOMICS);
    assert_ok(farside_win_create_dynamic(self->context, &self->group, NULL, &dynamic));
    assert_ok(farside_win_attach(dynamic, attached, sizeof attached));
    barrier(self);
    for (int i = 0; i < 2 && self->rank == 0; i++) {
        farside_win_t *win = i ? dynamic : window.win;
        int64_t disp = i ? (intptr_t)attached : 0, found = 0;
        assert_ok(farside_win_lock_all(win, 0));
        put_and_get_back(win, disp, true);
        assert_ok(farside_fetch_and_op(win, NULL, &found, FARSIDE_ELEMENT_INT64, 1, disp,
                                       FARSIDE_OP_NO_OP));
        assert_ok(farside_win_unlock_all(win));
        assert_int_equal(found, 1);
        assert_int_equal(stats_of(win).frames.operations, 3);
    }
    assert_ok(farside_win_free(dynamic));
    window_close(&window);
}

static void memory_that_cannot_be_registered_is_served_in_frames(void **state)
{
    (void)state;
    cluster_reset(VERBS, FAKE_RANDOM);
    fake_ucp.most_registered = FEW * sizeof(int64_t);
    cluster_run(2, expose_too_much);
}

/* The window is registered, and then nothing more is: no buffer of the caller's, nor of ours. */
static void transfer_too_much(rank_t *self)
{
    for (int packed = 0; packed < 2; packed++) {
        window_t window = window_open(self, WORDS, 0);
        if (self->rank == 0) {
            fake_ucp.most_registered = FEW * sizeof(int64_t);
            assert_ok(farside_win_lock_all(window.win, 0));
            put_and_get_back(window.win, 0, packed);
            assert_ok(farside_put(window.win, window.words, FEW, INT64, 1, 0, FEW, INT64));
            assert_ok(farside_win_unlock_all(window.win));
            assert_int_equal(stats_of(window.win).frames.operations, 2);
            assert_int_equal(stats_of(window.win).rdma.operations, 1);
            fake_ucp.most_registered = 0;
        }
        window_close(&window);
    }
}

static void so_are_buffers(void **state)
{
    (void)state;
    cluster_run_all(VERBS, 2, transfer_too_much);
}

/* The accumulate lock is taken as a direct origin that is stopped would have it. */
static void define_behind_a_blocked_link(rank_t *self)
{
    enum { RUNS = 3 << 20, TURNS = 3000 };
    window_t window = window_open(self, 3 * (int64_t)RUNS, 0);
    fs_acc_lock_t *lock = window.win->control->acc_locks;
    assert_ok(farside_win_lock_all(window.win, FARSIDE_MODE_NOCHECK));
    assert_true(self->rank == 0 || fs_acc_try_one(lock, window.win->holder, 0));
    barrier(self);
    if (self->rank == 0) {
        int64_t *offsets = untracked_alloc(RUNS * sizeof *offsets);
        uint64_t seed = 1;
        farside_type_t *type;
        for (int64_t i = 0; i < RUNS; i++)
            offsets[i] = 8 * (3 * i + (int64_t)(random_bits(&seed) % 2));
        assert_ok(farside_type_indexed_block(RUNS, 1, offsets, INT64, &type));
        assert_ok(
            farside_accumulate(window.win, offsets, 1, INT64, 1, 2, 1, INT64, FARSIDE_OP_SUM));
        assert_ok(farside_put(window.win, offsets, RUNS, INT64, 1, 0, 1, type));
        farside_type_free(type);
        untracked_free(offsets);
    } else {
        serve(self, TURNS);
        assert_in_range(fs_link_at(window.win, 0)->target.parked.end, 1, 2 << 20);
        fs_acc_unlock_one(lock);
    }
    assert_ok(farside_win_unlock_all(window.win));
    barrier(self);
    for (int64_t i = 0; self->rank == 1 && i < 3 * (int64_t)RUNS; i += 3)
        REQUIRE(window.words[i] + window.words[i + 1] == 8 * (i + (window.words[i + 1] != 0)));
    window_close(&window);
}

static void a_long_type_waits_for_its_link(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(2, define_behind_a_blocked_link);
}

/* Rank 1 plays a neighbour that takes its own lock again as soon as it has let go of it. */
static void draw_beside_a_busy_neighbour(rank_t *self)
{
    enum { TICKETS = 20, MOST_TURNS = 20 * TICKETS };
    static int drawn;
    window_t window = window_open(self, FEW, 0);
    fs_acc_lock_t *lock = window.win->control->acc_locks;
    fs_holder_t neighbour = window.win->holder;
    assert_ok(farside_win_lock_all(window.win, FARSIDE_MODE_NOCHECK));
    drawn = 0;
    barrier(self);
    for (int64_t one = 1, ticket; self->rank == 0 && drawn < TICKETS; drawn++) {
        assert_ok(farside_fetch_and_op(window.win, &one, &ticket, FARSIDE_ELEMENT_INT64, 1, 0,
                                       FARSIDE_OP_SUM));
        assert_ok(farside_win_flush(window.win, 1));
        assert_int_equal(ticket, drawn);
    }
    for (int turn = 0; self->rank == 1 && drawn < TICKETS; turn++) {
        REQUIRE(turn < MOST_TURNS);
        bool held = fs_acc_try_one(lock, neighbour, neighbour);
        serve(self, 1);
        if (held)
            fs_acc_unlock_one(lock);
    }
    assert_ok(farside_win_unlock_all(window.win));
    window_close(&window);
}

static void the_handler_gets_its_turn_at_an_accumulate_lock(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(2, draw_beside_a_busy_neighbour);
}

static void add_past_a_reservation(rank_t *self)
{
    window_t window = window_open(self, FEW, 0);
    window.win->control->acc_locks->next = FS_NEXT_IS_HANDLER;
    assert_ok(farside_win_lock_all(window.win, 0));
    assert_ok(
        farside_accumulate(window.win, &(int64_t){5}, 1, INT64, 0, 0, 1, INT64, FARSIDE_OP_SUM));
    assert_ok(farside_win_unlock_all(window.win));
    assert_int_equal(window.words[0], 5);
    window_close(&window);
}

static void the_turn_of_a_stopped_waiter_lapses(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(1, add_past_a_reservation);
}

/* The origin does not poll from before the detach until its next put. */
static void detach_from_absent_origin(rank_t *self)
{
    static int64_t region[WORDS], source[WORDS];
    static atomic_int step;
    farside_win_t *win;
    assert_ok(farside_win_create_dynamic(self->context, &self->group, NULL, &win));
    assert_ok(farside_win_attach(win, region, sizeof region));
    assert_ok(farside_win_lock_all(win, 0));
    step = 0;
    barrier(self);
    for (int round = 1; round <= 2 && self->rank == 0; round++) {
        source[0] = round;
        assert_ok(farside_put_bytes(win, source, sizeof source, 1, (intptr_t)region));
        assert_ok(farside_win_flush(win, 1));
        assert_int_equal(region[0], round);
        assert_int_equal(stats_of(win).rdma.operations, round);
        for (step += round == 1; step < 2;)
            fibers_yield();
    }
    if (self->rank == 1) {
        while (step < 1)
            serve(self, 1);
        assert_ok(farside_win_detach(win, region));
        assert_ok(farside_win_attach(win, region, sizeof region));
        step = 2;
    }
    assert_ok(farside_win_unlock_all(win));
    assert_ok(farside_win_free(win));
}

static void a_detach_needs_only_the_origins_card(void **state)
{
    (void)state;
    cluster_run_all(VERBS, 2, detach_from_absent_origin);
}

/* The second put is already waiting for its post when its attachment is made anew. */
static void reattach_before_post(rank_t *self)
{
    static int64_t region[WORDS], source[WORDS];
    farside_win_t *win;
    assert_ok(farside_win_create_dynamic(self->context, &self->group, NULL, &win));
    for (int round = 1; round <= 2; round++) {
        if (self->rank == 0) {
            source[0] = round;
            assert_ok(farside_win_start(win, &(int){1}, 1, 0));
            assert_ok(farside_put_bytes(win, source, sizeof source, 1, (intptr_t)region));
            assert_ok(farside_win_complete(win));
            assert_int_equal(stats_of(win).rdma.operations, round);
            continue;
        }
        serve(self, 500);
        if (round > 1)
            assert_ok(farside_win_detach(win, region));
        assert_ok(farside_win_attach(win, region, sizeof region));
        assert_ok(farside_win_post(win, &(int){0}, 1, 0));
        assert_ok(farside_win_wait(win));
        assert_int_equal(region[0], round);
    }
    assert_ok(farside_win_free(win));
}

static void a_key_from_before_the_post_is_not_used(void **state)
{
    (void)state;
    cluster_run_all(VERBS, 2, reattach_before_post);
}

static void notify_and_put_to_absent_target(rank_t *self)
{
    static int64_t source[WORDS];
    static atomic_bool issued;
    window_t window = window_open(self, WORDS, 0);
    issued = false;
    assert_ok(farside_win_lock_all(window.win, FARSIDE_MODE_NOCHECK));
    assert_ok(farside_put_bytes(window.win, source, sizeof source, !self->rank, 0));
    assert_ok(farside_win_flush_all(window.win));
    barrier(self);
    if (self->rank == 0) {
        assert_ok(farside_put_notify(window.win, NULL, 0, BYTE, 1, 0, 0, BYTE, 0, NULL));
        assert_ok(farside_put_bytes(window.win, source, sizeof source, 1, 0));
        assert_int_equal(stats_of(window.win).rdma.operations, 2);
        issued = true;
    }
    while (!issued)
        fibers_yield();
    assert_ok(farside_win_unlock_all(window.win));
    window_close(&window);
}

static void a_bare_notification_holds_up_no_put(void **state)
{
    (void)state;
    cluster_run_all(VERBS, 2, notify_and_put_to_absent_target);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(memory_that_cannot_be_registered_is_served_in_frames),
        cmocka_unit_test(so_are_buffers),
        cmocka_unit_test(a_long_type_waits_for_its_link),
        cmocka_unit_test(the_handler_gets_its_turn_at_an_accumulate_lock),
        cmocka_unit_test(the_turn_of_a_stopped_waiter_lapses),
        cmocka_unit_test(a_detach_needs_only_the_origins_card),
        cmocka_unit_test(a_key_from_before_the_post_is_not_used),
        cmocka_unit_test(a_bare_notification_holds_up_no_put),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
