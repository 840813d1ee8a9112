/* What a context holds for its peers has one bound, however many they are. */
#include "cluster.h"
#include "rma/link/link.h"

enum { RANKS = 8, WORDS = 1 << 17, BOUND = 256 << 10, ONE_ANSWER = 256 << 10, TURNS = 500 };

static void run_bounded(void (*body)(rank_t *self))
{
    cluster_reset(TCP, FAKE_PROMPT);
    setenv("FARSIDE_PEER_MEMORY", "256KiB", 1);
    cluster_run(RANKS, body);
}

static void put_behind_a_held_lock(rank_t *self)
{
    static const int64_t ones[64] = {1};
    window_t window = window_open(self, WORDS, FARSIDE_HINT_LAZY_LOCKS);
    if (self->rank == 0)
        assert_ok(farside_win_lock(window.win, FARSIDE_LOCK_EXCLUSIVE, 0, 0));
    barrier(self);
    if (self->rank == 0) {
        size_t parked = 0;
        serve(self, TURNS);
        for (int rank = 1; rank < RANKS; rank++)
            parked += fs_link_at(window.win, rank)->target.parked.end;
        assert_in_range(parked, BOUND / 2, BOUND);
    } else {
        assert_ok(farside_win_lock(window.win, FARSIDE_LOCK_SHARED, 0, 0));
        for (int i = 0; i < 1000; i++)
            assert_ok(
                farside_accumulate(window.win, ones, 64, INT64, 0, 0, 64, INT64, FARSIDE_OP_SUM));
    }
    assert_ok(farside_win_unlock(window.win, 0));
    barrier(self);
    assert_int_equal(window.words[0], self->rank == 0 ? 1000 * (RANKS - 1) : 0);
    window_close(&window);
}

static void operations_behind_a_lock(void **state)
{
    (void)state;
    run_bounded(put_behind_a_held_lock);
}

/* The lock is taken as a direct origin that is stopped would have it. */
static void add_behind_an_accumulate_lock(rank_t *self)
{
    enum { ADDITIONS = 1500, ONE_POLL = 1 << 20 };
    static const int64_t ones[64] = {1};
    window_t window = window_open(self, WORDS, 0);
    assert_ok(farside_win_lock_all(window.win, FARSIDE_MODE_NOCHECK));
    fs_acc_lock_t *lock = window.win->control->acc_locks;
    assert_true(self->rank > 0 || fs_acc_try_one(lock, window.win->holder, 0));
    barrier(self);
    for (int i = 0; self->rank > 0 && i < ADDITIONS; i++) {
        assert_ok(farside_accumulate(window.win, ones, 64, INT64, 0, 0, 64, INT64, FARSIDE_OP_SUM));
        serve(self, i % 32 == 0);
    }
    if (self->rank == 0) {
        size_t parked = 0;
        serve(self, TURNS);
        for (int rank = 1; rank < RANKS; rank++)
            parked += fs_link_at(window.win, rank)->target.parked.end;
        assert_in_range(parked, BOUND, BOUND + ONE_POLL);
        fs_acc_unlock_one(lock);
    }
    assert_ok(farside_win_unlock_all(window.win));
    barrier(self);
    assert_int_equal(window.words[0], self->rank == 0 ? ADDITIONS * (RANKS - 1) : 0);
    window_close(&window);
}

static void operations_behind_an_accumulate(void **state)
{
    (void)state;
    run_bounded(add_behind_an_accumulate_lock);
}

/* All but the last rank stop reading once they have asked. */
static void ask_and_stall(rank_t *self)
{
    static int64_t fetched[RANKS][WORDS];
    window_t window = window_open(self, WORDS, 0);
    window.words[WORDS - 1] = 7;
    assert_ok(farside_win_lock_all(window.win, FARSIDE_MODE_NOCHECK));
    barrier(self);
    if (self->rank > 0) {
        fake_worker_stall(self->worker, self->rank < RANKS - 1);
        assert_ok(farside_get_accumulate(window.win, NULL, 0, INT64, fetched[self->rank], WORDS,
                                         INT64, 0, 0, WORDS, INT64, FARSIDE_OP_NO_OP));
    }
    if (self->rank == RANKS - 1)
        assert_ok(farside_win_flush(window.win, 0));
    serve(self, TURNS);
    barrier(self);
    if (self->rank == 0)
        assert_in_range(self->context->net.queued_bytes, BOUND, BOUND + (RANKS - 2) * ONE_ANSWER);
    barrier(self);
    fake_worker_stall(self->worker, false);
    assert_ok(farside_win_unlock_all(window.win));
    assert_int_equal(fetched[self->rank][WORDS - 1], self->rank > 0 ? 7 : 0);
    window_close(&window);
}

static void answers_to_origins_that_do_not_read(void **state)
{
    (void)state;
    run_bounded(ask_and_stall);
}

static farside_type_t *scattered(uint64_t *seed, int64_t *offsets, int count)
{
    farside_type_t *type;
    for (int i = 0; i < count; i++)
        offsets[i] = 8 * (16 * (int64_t)i + random_between(seed, 0, 14));
    assert_ok(farside_type_indexed_block(count, 1, offsets, INT64, &type));
    return type;
}

static void use_many_types(rank_t *self)
{
    enum { RUNS = 4000, TYPES = 4, ROUNDS = 3 };
    static int64_t offsets[RANKS][TYPES][RUNS], fetched[RANKS][RUNS];
    farside_type_t *types[TYPES];
    uint64_t seed = (uint64_t)self->rank + 1;
    window_t window = window_open(self, WORDS, 0);
    for (int i = 0; i < WORDS; i++)
        window.words[i] = 8 * (int64_t)i;
    for (int i = 0; i < TYPES; i++)
        types[i] = scattered(&seed, offsets[self->rank][i], RUNS);
    assert_ok(farside_win_lock_all(window.win, 0));
    barrier(self);
    for (int step = 0; step < ROUNDS * RANKS * TYPES; step++) {
        int rank = (self->rank + step / TYPES) % RANKS;
        assert_ok(farside_get(window.win, fetched[self->rank], RUNS, INT64, rank, 0, 1,
                              types[step % TYPES]));
        assert_ok(farside_win_flush(window.win, rank));
        assert_memory_equal(fetched[self->rank], offsets[self->rank][step % TYPES],
                            sizeof fetched[0]);
        assert_in_range(self->context->cached_type_bytes, 0, 3 * BOUND / 2);
    }
    assert_ok(farside_win_unlock_all(window.win));
    for (int i = 0; i < TYPES; i++)
        farside_type_free(types[i]);
    window_close(&window);
    assert_int_equal(self->context->cached_type_bytes, 0);
}

static void cached_types(void **state)
{
    (void)state;
    run_bounded(use_many_types);
}

static int count_peers(const rank_t *self)
{
    int count = 0;
    FS_LIST_EACH (node, &self->context->net.peers)
        count++;
    return count;
}

/* Rank 1 stands for a series of jobs that connect, make a window and end. */
static void meet_short_lived_contexts(rank_t *self)
{
    for (int round = 0; round < 20; round++) {
        window_t window = window_open(self, 1, 0);
        window_close(&window);
        barrier(self);
        if (self->rank == 1)
            cluster_renew_context(self);
        barrier(self);
    }
    for (int audit = 0; audit < 10; audit++) {
        self->context->net.next_audit = 0;
        FS_LIST_EACH (node, &self->context->net.peers)
            FS_CONTAINER_OF(node, fs_peer_t, node)->next_check = 0;
        serve(self, 40);
    }
    if (self->rank == 0)
        assert_int_equal(count_peers(self), 1);
}

static void peers_that_have_ended(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(2, meet_short_lived_contexts);
    cluster_reset(SHARED_MEMORY, FAKE_PROMPT);
    cluster_run(2, meet_short_lived_contexts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operations_behind_a_lock),
        cmocka_unit_test(operations_behind_an_accumulate),
        cmocka_unit_test(answers_to_origins_that_do_not_read),
        cmocka_unit_test(cached_types),
        cmocka_unit_test(peers_that_have_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
