/* What takes the card alone, and what a card is spared. */
#include "cluster.h"
#include "rma/core/window.h"

enum { WORDS = 4096, HALF = WORDS / 2 };

static int64_t got[WORDS], before[FAKE_CALLS];
static window_t target;
static void (*origin_steps)(rank_t *self, farside_win_t *win);

int __wrap_fs_cards_count(const char *sysfs, const char *devices)
{
    (void)sysfs;
    (void)devices;
    return strncmp(fake_ucp.resource, "rc_", 3) == 0;
}

static void start_counting(void)
{
    memcpy(before, fake_ucp.calls, sizeof before);
}

static int64_t calls(fake_call_t call)
{
    return fake_ucp.calls[call] - before[call];
}

static void run_origin(rank_t *self)
{
    window_t window = window_open(self, WORDS, 0);
    for (int64_t i = 0; i < WORDS; i++)
        window.words[i] = i;
    if (self->rank == 1)
        target = window;
    barrier(self);
    start_counting();
    if (self->rank == 0)
        origin_steps(self, window.win);
    barrier(self);
    window_close(&window);
}

static void check(const char *resource, void (*steps)(rank_t *self, farside_win_t *win))
{
    origin_steps = steps;
    cluster_run_all(resource, 2, run_origin);
}

static void lock_steps(rank_t *self, farside_win_t *win)
{
    (void)self;
    for (int round = 0; round < 4; round++) {
        farside_lock_kind_t kind = round < 2 ? FARSIDE_LOCK_SHARED : FARSIDE_LOCK_EXCLUSIVE;
        start_counting();
        assert_ok(farside_win_lock(win, kind, 1, 0));
        assert_ok(farside_win_unlock(win, 1));
        assert_int_equal(calls(FAKE_AM_SEND), 0);
        assert_int_equal(calls(FAKE_GET_NBX), 1);
        assert_int_equal(calls(FAKE_PUT_NBI), round % 2 ? 2 : 3);
    }
}

static void a_free_lock_is_two_writes_and_a_read(void **state)
{
    (void)state;
    check(VERBS, lock_steps);
}

static void read_atomically(farside_win_t *win, int64_t disp, int64_t count,
                            farside_element_t element)
{
    const farside_type_t *type = farside_type_of(element);
    memset(got, 0, sizeof got);
    start_counting();
    assert_ok(farside_get_accumulate(win, NULL, 0, type, got, count, type, 1, disp, count, type,
                                     FARSIDE_OP_NO_OP));
    assert_ok(farside_win_flush(win, 1));
    assert_int_equal(got[1], disp + 1);
}

static void read_steps(rank_t *self, farside_win_t *win)
{
    (void)self;
    bool is_soft = strcmp(fake_ucp.resource, SOFT_ROCE) == 0;
    assert_ok(farside_win_lock_all(win, FARSIDE_MODE_NOCHECK));
    read_atomically(win, 3, 512, FARSIDE_ELEMENT_INT64);
    assert_int_equal(calls(FAKE_GET_NBX), is_soft ? 2 : 1);
    assert_int_equal(calls(FAKE_AM_SEND) + calls(FAKE_FLUSH), 0);
    read_atomically(win, 4, 256, FARSIDE_ELEMENT_DOUBLE_COMPLEX);
    assert_int_equal(calls(FAKE_GET_NBX), 2);
    assert_int_equal(calls(FAKE_AM_SEND), 0);
    assert_ok(farside_win_unlock_all(win));
}

static void an_atomic_read_is_checked_unless_the_card_reads_it_whole(void **state)
{
    (void)state;
    check(VERBS, read_steps);
    check(SOFT_ROCE, read_steps);
}

static void disturbed_steps(rank_t *self, farside_win_t *win)
{
    (void)self;
    fs_acc_lock_t *lock = target.win->control->acc_locks;
    assert_ok(farside_win_lock_all(win, FARSIDE_MODE_NOCHECK));
    lock->version += 2;
    read_atomically(win, 0, 8, FARSIDE_ELEMENT_INT64);
    assert_int_equal(calls(FAKE_GET_NBX), 4);
    assert_int_equal(calls(FAKE_AM_SEND), 0);
    /* As a writer that is at work, or has died there, leaves it. */
    lock->version++;
    read_atomically(win, 0, 8, FARSIDE_ELEMENT_INT64);
    assert_true(calls(FAKE_AM_SEND) > 0);
    read_atomically(win, 0, 8, FARSIDE_ELEMENT_INT64);
    assert_int_equal(calls(FAKE_AM_SEND), 0);
    assert_ok(farside_win_unlock_all(win));
}

static void a_checked_read_is_repeated_after_a_writer_and_leaves_a_busy_one_to_frames(void **state)
{
    (void)state;
    check(SOFT_ROCE, disturbed_steps);
}

static void burst_steps(rank_t *self, farside_win_t *win)
{
    (void)self;
    assert_ok(farside_win_lock_all(win, FARSIDE_MODE_NOCHECK));
    for (int round = 0; round < 2; round++) {
        start_counting();
        for (int i = 0; i < 100; i++)
            assert_ok(farside_fetch_and_op(win, NULL, &got[i], FARSIDE_ELEMENT_INT64, 1, i,
                                           FARSIDE_OP_NO_OP));
        assert_ok(farside_win_flush(win, 1));
        /* The handler has taken the lock since, so one read only learns its version. */
        assert_int_equal(calls(FAKE_GET_NBX), 2 * (FS_MOST_CHECKED_READS + round));
        assert_int_equal(got[99], 99);
    }
    assert_ok(farside_win_unlock_all(win));
}

static void many_checked_reads_share_a_frame(void **state)
{
    (void)state;
    origin_steps = burst_steps;
    cluster_reset(SOFT_ROCE, FAKE_LATE);
    cluster_run(2, run_origin);
}

static void get_strided(farside_win_t *win, int64_t count, int64_t stride)
{
    farside_type_t *type = strided(count, 1, stride);
    int64_t first = stride < 0 ? WORDS - 1 : 1;
    start_counting();
    assert_ok(farside_get(win, got, count, INT64, 1, first, 1, type));
    farside_type_free(type);
    assert_ok(farside_win_flush(win, 1));
    for (int64_t i = 0; i < count; i++)
        assert_int_equal(got[i], first + i * stride);
}

/* In order, its words are 0, HALF, 1, HALF + 1, and so on. */
static void get_alternating(farside_win_t *win)
{
    farside_type_t *pair = strided(2, 1, HALF), *type;
    assert_ok(farside_type_vector(HALF, 1, sizeof(int64_t), pair, &type));
    start_counting();
    assert_ok(farside_get(win, got, WORDS, INT64, 1, 0, 1, type));
    assert_ok(farside_win_flush(win, 1));
    for (int64_t i = 0; i < WORDS; i++)
        assert_int_equal(got[i], i / 2 + i % 2 * HALF);
    farside_type_free(pair);
    farside_type_free(type);
}

static void strided_steps(rank_t *self, farside_win_t *win)
{
    (void)self;
    assert_ok(farside_win_lock_all(win, FARSIDE_MODE_NOCHECK));
    static const int64_t dense[][2] = {{64, 2}, {120, -4}, {3, 100}};
    for (size_t i = 0; i < FS_COUNT_OF(dense); i++) {
        get_strided(win, dense[i][0], dense[i][1]);
        assert_int_equal(calls(FAKE_GET_NBX), 1);
        assert_int_equal(calls(FAKE_AM_SEND), 0);
    }
    get_strided(win, 1000, 4);
    assert_int_equal(calls(FAKE_AM_SEND), 0);
    get_strided(win, 100, 40);
    assert_int_equal(calls(FAKE_GET_NBX), 0);
    get_alternating(win);
    assert_int_equal(calls(FAKE_GET_NBX), 0);
    assert_ok(farside_win_unlock_all(win));
}

static void a_dense_get_reads_its_gaps_too(void **state)
{
    (void)state;
    origin_steps = strided_steps;
    for (fake_timing_t timing = FAKE_PROMPT; timing <= FAKE_RANDOM; timing++) {
        cluster_reset(VERBS, timing);
        setenv("FARSIDE_BOUNCE_SIZE", "4KiB", 1);
        cluster_run(2, run_origin);
    }
}

static void put_steps(rank_t *self, farside_win_t *win)
{
    (void)self;
    assert_ok(farside_win_lock_all(win, FARSIDE_MODE_NOCHECK));
    assert_ok(farside_put_bytes(win, got, 8, 1, 0));
    assert_ok(farside_win_flush_local(win, 1));
    assert_int_equal(calls(FAKE_GET_NBX), 0);
    assert_ok(farside_win_flush(win, 1));
    assert_int_equal(calls(FAKE_GET_NBX), fake_ucp.second_resource != NULL);
    start_counting();
    assert_ok(farside_get_bytes(win, got, 8, 1, 0));
    assert_ok(farside_win_unlock_all(win));
    assert_int_equal(calls(FAKE_GET_NBX), 0);
}

static void only_several_cards_make_a_flush_read_behind_its_puts(void **state)
{
    (void)state;
    origin_steps = put_steps;
    for (int cards = 1; cards <= 2; cards++) {
        cluster_reset(VERBS, FAKE_LATE);
        fake_ucp.second_resource = cards > 1 ? "rc_mlx5/mlx5_1:1" : NULL;
        cluster_run(2, run_origin);
    }
}

static void open_windows(rank_t *self)
{
    bool has_no_use = strcmp(fake_ucp.resource, VERBS) != 0;
    for (int round = 0; round < 3; round++) {
        int64_t gathers = self->gathers;
        window_t window = window_open(self, WORDS, 0);
        assert_int_equal(fake_ucp.registered_bytes == 0, has_no_use);
        assert_true(round == 0 || self->gathers == gathers + 1);
        barrier(self);
        window_close(&window);
    }
}

static void only_a_window_across_hosts_is_registered(void **state)
{
    (void)state;
    cluster_reset(SHARED_MEMORY, FAKE_PROMPT);
    fake_ucp.second_resource = VERBS;
    cluster_run(3, open_windows);
    assert_int_equal(fake_ucp.calls[FAKE_MEM_MAP], 0);
    cluster_reset(VERBS, FAKE_PROMPT);
    cluster_run(3, open_windows);
}

static int64_t job_sizes[2];
static farside_status_t expected;

static void open_in_job(rank_t *self)
{
    farside_context_options_t options = {sizeof options, FARSIDE_CONTEXT_MANUAL_PROGRESS,
                                         .job_size = -1};
    assert_ok(farside_context_destroy(self->context));
    assert_fails(farside_context_create(&options, &self->context), FARSIDE_ERR_ARG, "size -1");
    options.job_size = job_sizes[self->rank];
    assert_ok(farside_context_create(&options, &self->context));
    farside_win_t *win;
    assert_int_equal(farside_win_create_dynamic(self->context, &self->group, NULL, &win), expected);
    if (expected == FARSIDE_OK)
        assert_ok(farside_win_free(win));
}

static void run_jobs(const char *resource, int64_t first, int64_t second, farside_status_t status)
{
    cluster_reset(resource, FAKE_PROMPT);
    fake_ucp.minor_version = 22;
    fake_ucp.second_resource = strcmp(resource, VERBS) == 0 ? "dc_mlx5/mlx5_0:1" : NULL;
    job_sizes[0] = first;
    job_sizes[1] = second;
    expected = status;
    cluster_run(2, open_in_job);
}

static void both_ends_choose_one_transport_that_has_puts(void **state)
{
    (void)state;
    run_jobs(VERBS, 200, 100, FARSIDE_OK);
    assert_int_equal(fake_ucp.estimated_endpoints, 32);
    run_jobs(SOFT_ROCE, 2048, 2048, FARSIDE_OK);
    assert_int_equal(fake_ucp.estimated_endpoints, 32);
    run_jobs(VERBS, 2048, 100, FARSIDE_ERR_UNSUPPORTED);
}

static void ucx_starts_once_and_knows_the_size_of_the_job(void **state)
{
    (void)state;
    static const char *const resources[] = {TCP, VERBS};
    for (size_t i = 0; i < FS_COUNT_OF(resources); i++) {
        run_jobs(resources[i], 3, 3, FARSIDE_OK);
        assert_int_equal(fake_ucp.contexts, 2);
        assert_int_equal(fake_ucp.estimated_endpoints, 3);
    }
    run_jobs(VERBS, 2048, 2048, FARSIDE_OK);
    assert_int_equal(fake_ucp.contexts, 2);
    assert_int_equal(fake_ucp.estimated_endpoints, 2048);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_free_lock_is_two_writes_and_a_read),
        cmocka_unit_test(an_atomic_read_is_checked_unless_the_card_reads_it_whole),
        cmocka_unit_test(a_checked_read_is_repeated_after_a_writer_and_leaves_a_busy_one_to_frames),
        cmocka_unit_test(many_checked_reads_share_a_frame),
        cmocka_unit_test(both_ends_choose_one_transport_that_has_puts),
        cmocka_unit_test(a_dense_get_reads_its_gaps_too),
        cmocka_unit_test(only_several_cards_make_a_flush_read_behind_its_puts),
        cmocka_unit_test(only_a_window_across_hosts_is_registered),
        cmocka_unit_test(ucx_starts_once_and_knows_the_size_of_the_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
