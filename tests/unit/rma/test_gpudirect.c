/* unit_rma_gpudirect DRIVER: cards that reach device memory, on the fake UCX and a fake driver. */
#include <stdio.h>
#include <string.h>
#include <ucs/memory/memory_type.h>

#include "cluster.h"
#include "runtime.h"

enum { WORDS = 8, BYTES = WORDS * sizeof(int64_t), ORIGIN = 0, TARGET = 1 };

typedef enum sync { FENCE, POST, OWN_LOCK, WIN_SYNC, NOTIFY, OWN_GET, ACCUMULATE, SYNCS } sync_t;

static int64_t *memory; /* the target's */
static sync_t sync_under_test;
static farside_route_t expected_route;

static void set_up(fake_timing_t timing)
{
    cluster_reset(VERBS, timing);
    unsetenv("FARSIDE_GPU");
    fake_ucp.minor_version = 22;
    fake_ucp.second_resource = "rc_verbs/mlx5_1:1";
    fake_ucp.device_view = runtime_symbol("fake_gpu_host_view");
    fake_ucp.device_type = runtime.is_cuda ? UCS_MEMORY_TYPE_CUDA : UCS_MEMORY_TYPE_ROCM;
    fake_ucp.cards_reach_devices = true;
    runtime.fake->on_flush = fake_ucp_flush_writes;
    runtime.fake->rdma_ordering = 100;
    fake_ucp.device_orders_writes = runtime.is_cuda;
    runtime.fake->rdma_flush_options = 0;
    runtime.fake->counts.flushes = 0;
    runtime_copy(memory, (int64_t[WORDS]){0}, BYTES);
    expected_route = FARSIDE_ROUTE_RDMA;
}

static farside_win_t *open_on_device(rank_t *self)
{
    farside_win_t *win;
    farside_route_t route;
    bool is_target = self->rank == TARGET;
    assert_ok(farside_win_create(self->context, &self->group, is_target ? memory : NULL,
                                 is_target ? BYTES : 0, sizeof *memory, NULL, &win));
    if (!is_target) {
        assert_ok(farside_win_route(win, TARGET, 0, &route));
        assert_int_equal(route, expected_route);
    }
    return win;
}

/* One for each word, so that both cards have some. */
static void put_words(farside_win_t *win)
{
    static const int64_t words[WORDS] = {1, 2, 3, 4, 5, 6, 7, 8};
    for (int i = 0; i < WORDS; i++)
        assert_ok(farside_put_bytes(win, &words[i], sizeof *words, TARGET, i));
}

static void check_words(const int64_t *words, int64_t added)
{
    for (int i = 0; i < WORDS; i++)
        assert_int_equal(words[i], i + 1 + added);
}

/* What a kernel that is launched now would read. */
static void check_device(int64_t added)
{
    int64_t seen[WORDS];
    runtime_copy(seen, memory, BYTES);
    check_words(seen, added);
}

static void in_active_epoch(rank_t *self, farside_win_t *win)
{
    int other = 1 - self->rank;
    if (sync_under_test == FENCE)
        assert_ok(farside_win_fence(win, 0));
    else
        assert_ok((self->rank == TARGET ? farside_win_post : farside_win_start)(win, &other, 1, 0));
    if (self->rank == ORIGIN)
        put_words(win);
    if (sync_under_test == FENCE)
        assert_ok(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    else
        assert_ok((self->rank == TARGET ? farside_win_wait : farside_win_complete)(win));
    if (self->rank == TARGET)
        check_device(0);
}

static void put_passively(farside_win_t *win)
{
    static const int64_t ones[WORDS] = {1, 1, 1, 1, 1, 1, 1, 1};
    assert_ok(farside_win_lock(win, FARSIDE_LOCK_SHARED, TARGET, 0));
    put_words(win);
    if (sync_under_test == ACCUMULATE)
        assert_ok(
            farside_accumulate(win, ones, WORDS, INT64, TARGET, 0, WORDS, INT64, FARSIDE_OP_SUM));
    if (sync_under_test == NOTIFY)
        assert_ok(farside_put_notify(win, NULL, 0, INT64, TARGET, 0, 0, INT64, 0, NULL));
    assert_ok(farside_win_unlock(win, TARGET));
    /* Another rank could read it now, through the other card. */
    if (fake_ucp.second_resource)
        check_device(sync_under_test == ACCUMULATE);
}

static void look_passively(farside_win_t *win)
{
    int64_t got[WORDS];
    if (sync_under_test == OWN_LOCK)
        assert_ok(farside_win_lock(win, FARSIDE_LOCK_SHARED, TARGET, 0));
    if (sync_under_test == WIN_SYNC)
        assert_ok(farside_win_sync(win));
    if (sync_under_test == NOTIFY)
        assert_ok(farside_notify_wait(win, 0, 1, ORIGIN));
    if (sync_under_test == OWN_GET) {
        assert_ok(farside_get_bytes(win, got, BYTES, TARGET, 0));
        assert_ok(farside_win_flush(win, TARGET));
        check_words(got, 0);
    }
    check_device(sync_under_test == ACCUMULATE);
    assert_ok(farside_win_unlock(win, TARGET));
}

static void put_and_look(rank_t *self)
{
    farside_win_t *win = open_on_device(self);
    if (sync_under_test <= POST) {
        in_active_epoch(self, win);
    } else {
        if (self->rank == TARGET && sync_under_test != OWN_LOCK)
            assert_ok(farside_win_lock(win, FARSIDE_LOCK_SHARED, TARGET, 0));
        barrier(self);
        if (self->rank == ORIGIN)
            put_passively(win);
        barrier(self);
        if (self->rank == TARGET)
            look_passively(win);
    }
    assert_ok(farside_win_free(win));
}

static void with_every_synchronisation(void (*adjust)(void), void (*check)(void))
{
    for (sync_under_test = 0; sync_under_test < SYNCS; sync_under_test++) {
        for (fake_timing_t timing = FAKE_PROMPT; timing <= FAKE_RANDOM; timing++) {
            set_up(timing);
            if (adjust)
                adjust();
            cluster_run(2, put_and_look);
            check();
        }
    }
}

static void both_cards_read_back(void)
{
    assert_int_equal(fake_ucp.device_writes[0], WORDS / 2);
    assert_int_equal(fake_ucp.device_writes[1], WORDS / 2);
    assert_true(fake_ucp.device_reads[0] > 1 && fake_ucp.device_reads[1] > 1);
    assert_int_equal(runtime.fake->counts.flushes > 0, fake_ucp.device_holds_writes);
}

static void have_one_card(void)
{
    fake_ucp.second_resource = NULL;
}

static void only_the_first_card_works(void)
{
    assert_int_equal(fake_ucp.device_writes[0], WORDS);
    assert_true(fake_ucp.device_reads[0] > 1);
    assert_int_equal(fake_ucp.device_writes[1] + fake_ucp.device_reads[1], 0);
}

static void reading_back_flushes_every_card(void **state)
{
    (void)state;
    with_every_synchronisation(NULL, both_cards_read_back);
    with_every_synchronisation(have_one_card, only_the_first_card_works);
}

static void offer_a_flush(void)
{
    runtime.fake->rdma_flush_options = 1;
    fake_ucp.device_holds_writes = true;
}

static void order_writes(void)
{
    runtime.fake->rdma_flush_options = 1;
    runtime.fake->rdma_ordering = 200;
}

static void a_driver_that_flushes_or_orders_drains_no_card(void **state)
{
    (void)state;
    if (!runtime.is_cuda) {
        print_message("skipped: HIP does neither\n");
        skip();
    }
    with_every_synchronisation(offer_a_flush, both_cards_read_back);
    with_every_synchronisation(order_writes, both_cards_read_back);
}

static void a_card_that_takes_no_device_memory_leaves_it_to_the_others(void **state)
{
    (void)state;
    sync_under_test = FENCE;
    set_up(FAKE_LATE);
    fake_ucp.second_card_is_blind = true;
    cluster_run(2, put_and_look);
    only_the_first_card_works();
    set_up(FAKE_LATE);
    fake_ucp.second_resource = "rc_gda/cuda0-mlx5_0:1";
    fake_ucp.second_card_is_blind = true;
    cluster_run(2, put_and_look);
    only_the_first_card_works();
}

static void expect_staging(const char *reason)
{
    expected_route = FARSIDE_ROUTE_FRAMES;
    sync_under_test = FENCE;
    char said[2048] = "";
    FILE *usual = stderr;
    stderr = fmemopen(said, sizeof said - 1, "w");
    cluster_run(2, put_and_look);
    fclose(stderr);
    stderr = usual;
    assert_non_null(strstr(said, "through the host"));
    assert_non_null(strstr(said, reason));
    assert_int_equal(fake_ucp.device_writes[0] + fake_ucp.device_writes[1], 0);
}

static void what_a_card_cannot_reach_is_staged(void **state)
{
    (void)state;
    set_up(FAKE_PROMPT);
    fake_ucp.cards_reach_devices = false;
    expect_staging("mlx5_1:1");
    set_up(FAKE_PROMPT);
    fake_ucp.refused_memory = memory;
    expect_staging("ucp_mem_map");
    set_up(FAKE_PROMPT);
    fake_ucp.skipped_memory = memory;
    expect_staging("refused");
    set_up(FAKE_PROMPT);
    fake_ucp.device_type = UCS_MEMORY_TYPE_HOST;
    expect_staging("no module");
    set_up(FAKE_PROMPT);
    fake_ucp.minor_version = 17;
    expect_staging("UCX 1.1");
}

static void put_and_get_with_device_buffer(rank_t *self)
{
    window_t window = window_open(self, WORDS, 0);
    assert_ok(farside_win_lock_all(window.win, 0));
    if (self->rank == ORIGIN) {
        runtime_copy(memory, (int64_t[WORDS]){1, 2, 3, 4, 5, 6, 7, 8}, BYTES);
        assert_ok(farside_put_bytes(window.win, memory, BYTES, TARGET, 0));
        assert_ok(farside_win_flush(window.win, TARGET));
        runtime_copy(memory, (int64_t[WORDS]){0}, BYTES);
        assert_ok(farside_get_bytes(window.win, memory, BYTES, TARGET, 0));
        assert_ok(farside_win_flush_local(window.win, TARGET));
        check_device(0);
    }
    assert_ok(farside_win_unlock_all(window.win));
    window_close(&window);
}

static void a_card_takes_a_device_buffer_where_it_can(void **state)
{
    (void)state;
    for (int ordering = 0; ordering <= 200; ordering += 100) {
        for (int reaches = 0; reaches <= 1; reaches++) {
            set_up(FAKE_LATE);
            fake_ucp.second_resource = NULL;
            runtime.fake->rdma_ordering = ordering;
            fake_ucp.device_orders_writes &= ordering > 0;
            fake_ucp.cards_reach_devices = reaches;
            cluster_run(2, put_and_get_with_device_buffer);
            /* The get is bounced where its data would not be visible. */
            assert_int_equal(fake_ucp.device_buffers,
                             reaches * (1 + fake_ucp.device_orders_writes));
        }
    }
}

/* It could take the card nearest to the GPU, which the flush of host memory does not drain. */
static void among_several_cards_a_put_to_host_memory_is_bounced(void **state)
{
    (void)state;
    set_up(FAKE_LATE);
    cluster_run(2, put_and_get_with_device_buffer);
    assert_int_equal(fake_ucp.device_buffers, fake_ucp.device_orders_writes);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_back_flushes_every_card),
        cmocka_unit_test(a_driver_that_flushes_or_orders_drains_no_card),
        cmocka_unit_test(a_card_that_takes_no_device_memory_leaves_it_to_the_others),
        cmocka_unit_test(what_a_card_cannot_reach_is_staged),
        cmocka_unit_test(a_card_takes_a_device_buffer_where_it_can),
        cmocka_unit_test(among_several_cards_a_put_to_host_memory_is_bounced),
    };
    if (argc != 2 || runtime_load(argv[1]) || !runtime.fake || runtime_start()) {
        fprintf(stderr, "usage: %s FAKE_DRIVER\n", argv[0]);
        return 2;
    }
    runtime_select(0);
    memory = runtime_alloc(DEVICE, BYTES);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
