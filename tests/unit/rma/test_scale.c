/* What one rank of a very large window pays for the ranks that it does not talk to. */
#include <inttypes.h>

#include "phantoms.h"
#include "rma/core/directory.h"
#include "rma/core/window.h"
#ifdef WITH_MPI
#include "mpi/window.h"
#endif

enum { RANKS = 100000, ROUNDS = 17, /* of a barrier: the logarithm of RANKS */ TARGETS = 3 };

static const int targets[TARGETS] = {5, 31337, 77777};

static void put_to_targets(farside_win_t *win)
{
    static const int64_t value = 1;
    for (int i = 0; i < TARGETS; i++)
        assert_ok(farside_put_bytes(win, &value, sizeof value, targets[i], 0));
}

static void check_passive_epoch(farside_win_t *win)
{
    assert_ok(farside_win_lock_all(win, 0));
    assert_ok(farside_win_flush_all(win));
    assert_ok(farside_win_unlock_all(win));
    assert_int_equal(fake_ucp.calls[FAKE_AM_SEND], 0);
    assert_int_equal(fake_ucp.calls[FAKE_EP_CREATE], 0);

    assert_ok(farside_win_lock_all(win, 0));
    put_to_targets(win);
    assert_ok(farside_win_unlock_all(win));
    assert_int_equal(phantom_counts.receivers, TARGETS);
    assert_int_equal(phantom_counts.lookups, win->group.lookup ? TARGETS : 0);
    assert_int_equal(fake_ucp.calls[FAKE_EP_CREATE], TARGETS);
    print_message("lock_all with puts to %d ranks: %" PRId64 " endpoints, %" PRId64 " frames\n",
                  TARGETS, fake_ucp.calls[FAKE_EP_CREATE], phantom_counts.frames);
}

static void check_fences(farside_win_t *win)
{
    int64_t before = phantom_counts.frames;
    assert_ok(farside_win_fence(win, 0));
    int64_t empty = phantom_counts.frames - before;
    put_to_targets(win);
    assert_ok(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    int64_t dirty = phantom_counts.frames - before - empty;
    assert_int_equal(empty, ROUNDS);
    assert_in_range(dirty, ROUNDS, ROUNDS + TARGETS);
    assert_in_range(fake_ucp.calls[FAKE_EP_CREATE], 0, 2 * ROUNDS + TARGETS);
    print_message("fence: %" PRId64 " frames; after those puts %" PRId64 "; %" PRId64
                  " endpoints in all\n",
                  empty, dirty, fake_ucp.calls[FAKE_EP_CREATE]);
}

static void use_large_window(rank_t *self)
{
    phantoms_surround(self, RANKS);
    int64_t before = allocations.peak_bytes = allocations.live_bytes;
    window_t window = window_open(self, PHANTOM_WINDOW_BYTES / 8, 0);
    double kept = (double)(allocations.live_bytes - before) / RANKS;
    print_message("%d ranks: %.1f bytes kept for each, %.1f at the peak of creation\n", RANKS, kept,
                  (double)(allocations.peak_bytes - before) / RANKS);
    check_passive_epoch(window.win);
    check_fences(window.win);
    assert_in_range(allocations.live_bytes - before, 0, 64 * RANKS);
    window_close(&window);
}

static void untouched_ranks_cost_a_few_bytes_and_no_traffic(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(1, use_large_window);
}

static void create_without_room_to_gather(rank_t *self)
{
    static char memory[PHANTOM_WINDOW_BYTES];
    farside_win_t *win;
    phantoms_surround(self, RANKS);
    allocations.fail_in = 1;
    assert_ok(
        farside_win_create(self->context, &self->group, memory, sizeof memory, 8, NULL, &win));
    assert_true(allocation_failed());
    assert_ok(farside_win_free(win));
}

static void a_rank_without_memory_still_gathers(void **state)
{
    (void)state;
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(1, create_without_room_to_gather);
}

#ifdef WITH_MPI
static farside_win_t *make_as_mpi_does(rank_t *self)
{
    static char memory[PHANTOM_WINDOW_BYTES];
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_CREATE, memory, sizeof memory, 8};
    farside_win_t *win;
    assert_int_equal(
        fs_mpi_window_make(self->context, &self->group, &recipe, &(fs_mpi_hints_t){0}, &win),
        MPI_SUCCESS);
    return win;
}

/* The one real rank has its host to itself, so the host's table is among its own memory. */
static void use_windows_without_lookup(rank_t *self)
{
    phantoms_surround(self, RANKS);
    self->group.lookup = NULL;
    int64_t before = allocations.peak_bytes = allocations.live_bytes;
    farside_win_t *win = make_as_mpi_does(self);
    int64_t address = (int64_t)win->directory->stride, first = phantom_counts.gathered_bytes;
    before += address * RANKS;
    print_message("through MPI: %.1f bytes kept for each rank, %.1f at the peak, beside the table; "
                  "%" PRId64 " gathered\n",
                  (double)(allocations.live_bytes - before) / RANKS,
                  (double)(allocations.peak_bytes - before) / RANKS, first);
    assert_in_range(allocations.peak_bytes - before, 0, 80 * RANKS);
    assert_in_range(first, 0, 2 * address + 10 * INT64_C(32));
    check_passive_epoch(win);
    check_fences(win);
    assert_in_range(allocations.live_bytes - before, 0, 48 * RANKS);
    assert_ok(farside_win_free(win));
}
#endif

static void so_they_do_under_mpi(void **state)
{
    (void)state;
#ifdef WITH_MPI
    cluster_reset(TCP, FAKE_PROMPT);
    cluster_run(1, use_windows_without_lookup);
#else
    print_message("this build has no mpi.h of MPICH's\n");
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(untouched_ranks_cost_a_few_bytes_and_no_traffic),
        cmocka_unit_test(a_rank_without_memory_still_gathers),
        cmocka_unit_test(so_they_do_under_mpi),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
