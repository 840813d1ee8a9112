/* An origin that is faster than its target waits, instead of filling memory. */
#include "cluster.h"

enum {
    WORDS = 1 << 16,
    MILLION = 1000000,
    STALLED_TURNS = 300,
    MOST_BYTES = 16 << 20,
    MOST_UCP_OBJECTS = 1 << 16
};

typedef enum { PUT, GET, ACCUMULATE, FETCH, PACKED_PUT, SCATTERED_PUT, KINDS } kind_t;

static int64_t local[WORDS], issued;
static kind_t kind;
static bool behind_lock;

static int64_t operations(void)
{
    return kind >= PACKED_PUT ? 400 : MILLION;
}

static farside_status_t issue(farside_win_t *win, const farside_type_t *half)
{
    static const int64_t one = 1;
    int64_t word = issued % WORDS;
    switch (kind) {
    case PUT:
        return farside_put_bytes(win, &one, sizeof one, 1, word);
    case GET:
        return farside_get_bytes(win, &local[word], sizeof one, 1, word);
    case ACCUMULATE:
        return farside_accumulate(win, &one, 1, INT64, 1, 0, 1, INT64, FARSIDE_OP_SUM);
    case FETCH:
        return farside_fetch_and_op(win, &one, &local[word], FARSIDE_ELEMENT_INT64, 1, 0,
                                    FARSIDE_OP_SUM);
    case PACKED_PUT:
        return farside_put(win, local, 1, half, 1, 0, WORDS / 2, INT64);
    default:
        return farside_put(win, local, WORDS / 2, INT64, 1, 0, 1, half);
    }
}

static void flood(rank_t *self, farside_win_t *win)
{
    farside_type_t *half = strided(WORDS / 2, 1, 2);
    barrier(self);
    assert_ok(farside_win_lock(win, FARSIDE_LOCK_SHARED, 1, 0));
    if (!behind_lock) {
        assert_ok(farside_put_bytes(win, local, 8, 1, 1));
        assert_ok(farside_win_flush(win, 1));
        fake_worker_stall(ranks[1].worker, true);
    }
    for (issued = 0; issued < operations(); issued++)
        assert_ok(issue(win, half));
    assert_ok(farside_win_unlock(win, 1));
    farside_type_free(half);
}

static void hold_up(rank_t *self, farside_win_t *win)
{
    if (behind_lock)
        assert_ok(farside_win_lock(win, FARSIDE_LOCK_EXCLUSIVE, 1, 0));
    barrier(self);
    int64_t seen;
    do {
        seen = issued;
        serve(self, STALLED_TURNS);
    } while (issued != seen);
    assert_in_range(issued, 0, operations() - 1);
    assert_in_range(fake_ucp.live_objects, 0, MOST_UCP_OBJECTS);
    fake_worker_stall(self->worker, false);
    if (behind_lock)
        assert_ok(farside_win_unlock(win, 1));
}

static void run_rank(rank_t *self)
{
    window_t window = window_open(self, WORDS, FARSIDE_HINT_LAZY_LOCKS);
    barrier(self);
    int64_t before = allocations.peak_bytes = allocations.live_bytes;
    if (self->rank == 0)
        flood(self, window.win);
    else
        hold_up(self, window.win);
    barrier(self);
    assert_in_range(allocations.peak_bytes - before, 0, MOST_BYTES);
    if (self->rank == 1 && (kind == ACCUMULATE || kind == FETCH))
        assert_int_equal(window.words[0], MILLION);
    window_close(&window);
}

static void run_every_kind(const char *resource, bool locked)
{
    for (kind = 0; kind < KINDS; kind++) {
        behind_lock = locked;
        issued = 0;
        cluster_reset(resource, FAKE_PROMPT);
        cluster_run(2, run_rank);
    }
}

static void a_stalled_target_takes_bounded_memory(void **state)
{
    (void)state;
    run_every_kind(TCP, false);
    run_every_kind(VERBS, false);
}

static void a_held_lock_takes_bounded_memory_on_both_sides(void **state)
{
    (void)state;
    run_every_kind(TCP, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stalled_target_takes_bounded_memory),
        cmocka_unit_test(a_held_lock_takes_bounded_memory_on_both_sides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
