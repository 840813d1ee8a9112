/* Completion and order, on a network that keeps no promise that it need not. */
#include "cluster.h"

enum { WORDS = 60000, HALF = WORDS / 2 };

static int64_t *memory_of[MOST_FIBERS];

static window_t open_and_publish(rank_t *self, uint64_t hints)
{
    window_t window = window_open(self, WORDS, hints);
    memory_of[self->rank] = window.words;
    barrier(self);
    return window;
}

static void fill(int64_t *words, int64_t count, int64_t first)
{
    for (int64_t i = 0; i < count; i++)
        words[i] = first + i;
}

static void assert_filled(const int64_t *words, int64_t count, int64_t first, int64_t step)
{
    for (int64_t i = 0; i < count; i++)
        if (words[i] != first + i * step)
            FAIL_TEST("word %lld is %lld", (long long)i, (long long)words[i]);
}

static void on_both_networks(int size, void (*body)(rank_t *self))
{
    cluster_run_all(VERBS, size, body);
    cluster_run_all(TCP, size, body);
}

static void flush_locally(rank_t *self)
{
    static int64_t plain[HALF], spread[WORDS];
    window_t window = open_and_publish(self, 0);
    if (self->rank == 0) {
        farside_type_t *type = strided(HALF, 1, 2);
        fill(plain, HALF, 1);
        fill(spread, WORDS, 1);
        assert_ok(farside_win_lock_all(window.win, 0));
        assert_ok(farside_put(window.win, plain, HALF, INT64, 1, 0, HALF, INT64));
        assert_ok(farside_put(window.win, spread, 1, type, 1, HALF, HALF, INT64));
        farside_type_free(type);
        assert_ok(farside_win_flush_local(window.win, 1));
        memset(plain, 0xff, sizeof plain);
        memset(spread, 0xff, sizeof spread);
        assert_ok(farside_win_flush(window.win, 1));
        assert_filled(memory_of[1], HALF, 1, 1);
        assert_filled(memory_of[1] + HALF, HALF, 1, 2);
        assert_ok(farside_win_unlock_all(window.win));
    }
    window_close(&window);
}

static void a_local_flush_covers_a_put_in_flight_before_a_packed_one(void **state)
{
    (void)state;
    on_both_networks(2, flush_locally);
}

static void request_transfers(rank_t *self)
{
    static int64_t local[WORDS];
    window_t window = open_and_publish(self, 0);
    if (self->rank == 0) {
        farside_type_t *type = strided(HALF, 1, 2);
        farside_request_t *request;
        fill(memory_of[1], WORDS, 1);
        assert_ok(farside_win_lock_all(window.win, 0));
        for (int scattered = 0; scattered < 2; scattered++) {
            memset(local, 0, sizeof local);
            assert_ok(farside_rget(window.win, local, 1, type, 1, 0, scattered ? 1 : HALF,
                                   scattered ? type : INT64, &request));
            for (bool done = false; !done; fibers_yield())
                assert_ok(farside_request_test(request, &done));
            for (int64_t i = 0; i < WORDS; i++)
                REQUIRE(local[i] == (i % 2 ? 0 : 1 + (scattered ? i : i / 2)));
        }
        fill(local, WORDS, -7);
        assert_ok(farside_rput(window.win, local, WORDS, INT64, 1, 0, WORDS, INT64, &request));
        assert_ok(farside_request_wait(request));
        memset(local, 0, sizeof local);
        assert_ok(farside_win_unlock_all(window.win));
        assert_filled(memory_of[1], WORDS, -7, 1);
        farside_type_free(type);
    }
    window_close(&window);
}

static void a_request_is_not_complete_early(void **state)
{
    (void)state;
    on_both_networks(2, request_transfers);
}

static void count_under_locks(rank_t *self)
{
    window_t window = open_and_publish(self, 0);
    for (int round = 0; round < 20; round++) {
        int64_t count;
        assert_ok(farside_win_lock(window.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
        assert_ok(farside_get_bytes(window.win, &count, sizeof count, 0, 0));
        assert_ok(farside_win_flush_local(window.win, 0));
        count++;
        assert_ok(farside_put_bytes(window.win, &count, sizeof count, 0, 0));
        assert_ok(farside_win_unlock(window.win, 0));
    }
    barrier(self);
    assert_int_equal(memory_of[0][0], 20 * self->group.size);
    window_close(&window);
}

static void an_unlock_does_not_overtake_a_put(void **state)
{
    (void)state;
    on_both_networks(4, count_under_locks);
}

/* Each rank writes the next one's window, which checks and spoils it between two epochs. */
static void pass_around(rank_t *self)
{
    static int64_t sources[MOST_FIBERS][HALF];
    window_t window = open_and_publish(self, 0);
    int size = self->group.size, next = (self->rank + 1) % size;
    int previous = (self->rank + size - 1) % size;
    for (int round = 0; round < 6; round++) {
        bool fenced = round / 2 != 1;
        serve(self, 10 * ((self->rank + round) % size));
        memset(window.words, 0xff, HALF * sizeof(int64_t));
        if (fenced) {
            assert_ok(farside_win_fence(window.win, FARSIDE_MODE_NOPRECEDE));
        } else {
            assert_ok(farside_win_post(window.win, &previous, 1, 0));
            assert_ok(farside_win_start(window.win, &next, 1, 0));
        }
        fill(sources[self->rank], HALF, round);
        assert_ok(farside_put(window.win, sources[self->rank], HALF, INT64, next, 0, HALF, INT64));
        if (fenced) {
            assert_ok(farside_win_fence(window.win, FARSIDE_MODE_NOSUCCEED));
        } else {
            assert_ok(farside_win_complete(window.win));
            memset(sources[self->rank], 0, sizeof sources[0]);
            assert_ok(farside_win_wait(window.win));
        }
        assert_filled(window.words, HALF, round, 1);
    }
    window_close(&window);
}

static void puts_stay_within_their_epoch(void **state)
{
    (void)state;
    on_both_networks(3, pass_around);
}

static void notify(rank_t *self)
{
    static int64_t source[WORDS];
    window_t window = open_and_publish(self, 0);
    assert_ok(farside_win_lock_all(window.win, 0));
    if (self->rank == 0) {
        fill(source, WORDS, 3);
        assert_ok(
            farside_put_notify(window.win, source, WORDS, INT64, 1, 0, WORDS, INT64, 0, NULL));
        memset(window.words, 0, WORDS * sizeof(int64_t));
        assert_ok(farside_notify_wait(window.win, 0, 1, 1));
    } else {
        assert_ok(farside_notify_wait(window.win, 0, 1, 0));
        assert_filled(window.words, WORDS, 3, 1);
        assert_ok(farside_put_notify(window.win, NULL, 0, INT64, 0, 0, 0, INT64, 0, NULL));
    }
    assert_ok(farside_win_unlock_all(window.win));
    window_close(&window);
}

static void a_notification_does_not_overtake_its_data(void **state)
{
    (void)state;
    on_both_networks(2, notify);
}

static void swap_in_order(rank_t *self, uint64_t hints)
{
    enum { SWAPS = 300 };
    int64_t values[SWAPS], fetched[SWAPS];
    window_t window = open_and_publish(self, hints);
    fill(values, SWAPS, 1);
    assert_ok(farside_win_lock_all(window.win, 0));
    for (int i = 0; i < SWAPS; i++) {
        assert_ok(farside_fetch_and_op(window.win, &values[i], &fetched[i], FARSIDE_ELEMENT_INT64,
                                       !self->rank, 0, FARSIDE_OP_REPLACE));
        serve(self, i % 7 == 0);
    }
    assert_ok(farside_win_unlock_all(window.win));
    assert_filled(fetched, SWAPS, 0, 1);
    window_close(&window);
}

static void swap_by_frames(rank_t *self)
{
    swap_in_order(self, 0);
}

static void swap_by_hardware(rank_t *self)
{
    swap_in_order(self, FARSIDE_HINT_WORD_ATOMICS);
}

static void atomics_from_one_origin_keep_their_order(void **state)
{
    (void)state;
    on_both_networks(2, swap_by_frames);
    on_both_networks(2, swap_by_hardware);
}

/* Ways to reach one word, each by another route. The first two take RDMA, which has no order. */
typedef enum way { PLAIN, WIDE, SCATTERED, ATOMIC, WAYS } way_t;

static void access_word(const window_t *window, way_t way, bool writes, int64_t *words)
{
    farside_type_t *ends = strided(2, 1, HALF);
    int64_t count = way == WIDE ? HALF : way == SCATTERED ? 2 : 1;
    const farside_type_t *type = way == SCATTERED ? ends : INT64;
    int64_t copies = way == SCATTERED ? 1 : count;
    if (way == ATOMIC && writes)
        assert_ok(
            farside_accumulate(window->win, words, 1, INT64, 1, 0, 1, INT64, FARSIDE_OP_REPLACE));
    else if (way == ATOMIC)
        assert_ok(farside_fetch_and_op(window->win, NULL, words, FARSIDE_ELEMENT_INT64, 1, 0,
                                       FARSIDE_OP_NO_OP));
    else if (writes)
        assert_ok(farside_put(window->win, words, count, INT64, 1, 0, copies, type));
    else
        assert_ok(farside_get(window->win, words, count, INT64, 1, 0, copies, type));
    farside_type_free(ends);
}

/* Each bit of `scene` is a choice. The word is 1 at first, and the two would write 2 and 3. */
static void access_twice(const window_t *window, way_t first, way_t second, unsigned scene)
{
    static int64_t earlier[HALF], later[HALF];
    bool first_writes = scene & 1, second_writes = scene & 2, flushes_locally = scene & 4;
    memory_of[1][0] = 1;
    earlier[0] = 2;
    later[0] = 3;
    access_word(window, first, first_writes, earlier);
    if (flushes_locally)
        assert_ok(farside_win_flush_local(window->win, 1));
    access_word(window, second, second_writes, later);
    assert_ok(farside_win_flush(window->win, 1));
    int64_t between = first_writes ? 2 : 1;
    if (earlier[0] != between || later[0] != (second_writes ? 3 : between) ||
        memory_of[1][0] != later[0])
        FAIL_TEST("ways %d and %d were reordered in scene %u", first, second, scene);
}

static void change_routes(rank_t *self, uint64_t hints)
{
    window_t window = open_and_publish(self, hints);
    assert_ok(farside_win_lock_all(window.win, 0));
    for (way_t first = 0; first < WAYS && self->rank == 0; first++)
        for (way_t second = 0; second < WAYS; second++)
            for (unsigned scene = 0; scene < 8 && (first > WIDE || second > WIDE); scene++)
                access_twice(&window, first, second, scene);
    assert_ok(farside_win_unlock_all(window.win));
    window_close(&window);
}

static void change_routes_with_frames(rank_t *self)
{
    change_routes(self, 0);
}

static void change_routes_with_hardware(rank_t *self)
{
    change_routes(self, FARSIDE_HINT_WORD_ATOMICS);
}

static void a_change_of_route_keeps_the_order(void **state)
{
    (void)state;
    cluster_run_all(VERBS, 2, change_routes_with_frames);
    cluster_run_all(VERBS, 2, change_routes_with_hardware);
}

static void put_then_notify(rank_t *self)
{
    static int64_t source[WORDS];
    window_t window = open_and_publish(self, 0);
    assert_ok(farside_win_lock_all(window.win, 0));
    if (self->rank == 0) {
        fill(source, WORDS, 3);
        assert_ok(farside_put_bytes(window.win, source, sizeof source, 1, 0));
        assert_ok(farside_put_notify(window.win, NULL, 0, INT64, 1, 0, 0, INT64, 0, NULL));
    } else {
        assert_ok(farside_notify_wait(window.win, 0, 1, 0));
        assert_filled(window.words, WORDS, 3, 1);
    }
    assert_ok(farside_win_unlock_all(window.win));
    window_close(&window);
}

static void a_bare_notification_does_not_overtake_a_put(void **state)
{
    (void)state;
    on_both_networks(2, put_then_notify);
}

/* With the target stalled, an operation that waited for anything would never return. */
static void stay_on_each_route(rank_t *self)
{
    enum { OPERATIONS = 50 };
    static int64_t words[OPERATIONS];
    window_t window = open_and_publish(self, 0);
    assert_ok(farside_win_lock_all(window.win, FARSIDE_MODE_NOCHECK));
    for (int turn = 0; turn < 4 && self->rank == 0; turn++) {
        way_t way = turn % 2 ? ATOMIC : PLAIN;
        access_word(&window, way, true, words);
        int64_t flushes = fake_ucp.calls[FAKE_FLUSH];
        fake_worker_stall(ranks[1].worker, true);
        for (int i = 1; i < OPERATIONS; i++)
            access_word(&window, way, i % 2, &words[i]);
        fake_worker_stall(ranks[1].worker, false);
        assert_int_equal(fake_ucp.calls[FAKE_FLUSH], flushes);
        assert_ok(farside_win_flush(window.win, 1));
    }
    farside_stats_t stats = {.struct_size = sizeof stats};
    assert_ok(farside_win_stats(window.win, &stats));
    assert_int_equal(stats.rdma.operations, self->rank == 0 ? 2 * OPERATIONS : 0);
    assert_ok(farside_win_unlock_all(window.win));
    window_close(&window);
}

static void staying_on_a_route_waits_for_nothing(void **state)
{
    (void)state;
    cluster_run_all(VERBS, 2, stay_on_each_route);
}

static void reattach(rank_t *self)
{
    static int64_t region[1000], source[1000];
    farside_win_t *win;
    assert_ok(farside_win_create_dynamic(self->context, &self->group, NULL, &win));
    assert_ok(farside_win_lock_all(win, 0));
    for (int round = 0; round < 4; round++) {
        if (self->rank == 1)
            assert_ok(farside_win_attach(win, region, sizeof region));
        barrier(self);
        for (int put = 0; put < 2 && self->rank == 0; put++) {
            fill(source, 1000, round + put);
            assert_ok(farside_put_bytes(win, source, sizeof source, 1, (intptr_t)region));
            assert_ok(farside_win_flush(win, 1));
            assert_filled(region, 1000, round + put, 1);
        }
        barrier(self);
        if (self->rank == 1)
            assert_ok(farside_win_detach(win, region));
    }
    assert_ok(farside_win_unlock_all(win));
    assert_ok(farside_win_free(win));
}

static void no_key_is_used_after_a_detach(void **state)
{
    (void)state;
    on_both_networks(2, reattach);
}

/* The answer is sent from the window itself, and the put from the caller's buffer. */
static void get_then_overwrite(rank_t *self)
{
    static int64_t fetched[WORDS], source[WORDS];
    window_t window = open_and_publish(self, 0);
    if (self->rank == 0) {
        fill(memory_of[1], WORDS, 1);
        assert_ok(farside_win_lock_all(window.win, 0));
        for (int64_t round = 1; round <= 3; round++) {
            int64_t zero = 0;
            fill(source, WORDS, round + 1);
            assert_ok(farside_get_bytes(window.win, fetched, sizeof fetched, 1, 0));
            assert_ok(farside_put_bytes(window.win, &zero, sizeof zero, 1, HALF));
            assert_ok(farside_accumulate(window.win, source, WORDS, INT64, 1, 0, WORDS, INT64,
                                         FARSIDE_OP_REPLACE));
            assert_ok(farside_win_flush_local(window.win, 1));
            memset(source, 0xff, sizeof source);
            assert_filled(fetched, WORDS, round, 1);
            assert_ok(farside_win_flush(window.win, 1));
            assert_filled(memory_of[1], WORDS, round + 1, 1);
        }
        assert_ok(farside_win_unlock_all(window.win));
    }
    window_close(&window);
}

static void nothing_changes_memory_during_a_zero_copy_send(void **state)
{
    (void)state;
    cluster_run_all(TCP, 2, get_then_overwrite);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_local_flush_covers_a_put_in_flight_before_a_packed_one),
        cmocka_unit_test(a_request_is_not_complete_early),
        cmocka_unit_test(an_unlock_does_not_overtake_a_put),
        cmocka_unit_test(puts_stay_within_their_epoch),
        cmocka_unit_test(a_notification_does_not_overtake_its_data),
        cmocka_unit_test(atomics_from_one_origin_keep_their_order),
        cmocka_unit_test(a_change_of_route_keeps_the_order),
        cmocka_unit_test(a_bare_notification_does_not_overtake_a_put),
        cmocka_unit_test(staying_on_a_route_waits_for_nothing),
        cmocka_unit_test(nothing_changes_memory_during_a_zero_copy_send),
        cmocka_unit_test(no_key_is_used_after_a_detach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
