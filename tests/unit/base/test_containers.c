#include "allocations.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/ranges.h"
#include "base/sized.h"
#include "unit.h"

static bool overlaps(const fs_range_t *range, uint64_t start, uint64_t bytes)
{
    return start < range->start + (range->bytes ? range->bytes : 1) &&
           range->start < start + (bytes ? bytes : 1);
}

static void ranges_agree_with_a_linear_search(void **state)
{
    (void)state;
    uint64_t seed = 1;
    fs_ranges_t set = {0};
    fs_range_t ranges[64] = {{0}};
    bool present[FS_COUNT_OF(ranges)] = {false};
    for (int step = 0; step < 20000; step++) {
        uint64_t start = random_between(&seed, 0, 500), bytes = random_between(&seed, 0, 9);
        const fs_range_t *holder = NULL;
        bool taken = false;
        for (size_t i = 0; i < FS_COUNT_OF(ranges); i++) {
            taken |= present[i] && overlaps(&ranges[i], start, bytes);
            holder = present[i] && overlaps(&ranges[i], start, 1) ? &ranges[i] : holder;
        }
        assert_ptr_equal(fs_ranges_find(&set, start), holder);
        assert_int_equal(fs_ranges_overlap(&set, start, bytes) != NULL, taken);
        size_t slot = random_bits(&seed) % FS_COUNT_OF(ranges);
        if (present[slot]) {
            fs_ranges_remove(&set, &ranges[slot]);
            present[slot] = false;
        } else if (!taken) {
            ranges[slot] = (fs_range_t){start, bytes};
            assert_ok(fs_ranges_add(&set, &ranges[slot]));
            present[slot] = true;
        }
    }
    for (fs_range_t *range; (range = fs_ranges_pop(&set));)
        present[range - ranges] = !present[range - ranges];
    assert_null(memchr(present, true, sizeof present));
}

static void a_range_holds_nothing_that_wraps(void **state)
{
    (void)state;
    fs_range_t range = {100, 50};
    assert_true(fs_range_holds(&range, 100, 50));
    assert_true(fs_range_holds(&range, 150, 0));
    assert_false(fs_range_holds(&range, 99, 2));
    assert_false(fs_range_holds(&range, 101, 50));
    assert_false(fs_range_holds(&range, 120, UINT64_MAX - 10));
}

static void a_map_survives_a_failure_to_grow(void **state)
{
    (void)state;
    static char values[1000];
    fs_map_t map = {0};
    for (uint64_t i = 0; i < sizeof values; i++) {
        allocations.fail_in = 1;
        farside_status_t status = fs_map_put(&map, i << 40, &values[i]);
        assert_int_equal(status, allocation_failed() ? FARSIDE_ERR_NO_MEMORY : FARSIDE_OK);
        assert_int_equal(fs_map_find(&map, i << 40) != NULL, status == FARSIDE_OK);
        assert_ok(fs_map_put(&map, i << 40, &values[i]));
    }
    for (uint64_t i = 0; i < 2 * sizeof values; i += 2)
        fs_map_remove(&map, i << 40);
    for (uint64_t i = 0; i < sizeof values; i++)
        assert_ptr_equal(fs_map_find(&map, i << 40), i % 2 ? &values[i] : NULL);
    fs_map_destroy(&map);
    assert_int_equal(allocations.live, 0);
}

static void a_pool_keeps_a_bounded_number_of_spares(void **state)
{
    (void)state;
    fs_pool_t pool = fs_pool_of(32, 2);
    void *objects[5];
    for (size_t i = 0; i < FS_COUNT_OF(objects); i++)
        REQUIRE(objects[i] = fs_pool_get(&pool));
    for (size_t i = 0; i < FS_COUNT_OF(objects); i++)
        fs_pool_put(&pool, objects[i]);
    assert_int_equal(pool.spare_count, 2);
    void *recycled = fs_pool_get(&pool);
    assert_ptr_equal(recycled, objects[1]);
    fs_pool_put(&pool, recycled);
    fs_pool_drain(&pool);
    assert_null(pool.spares);
}

typedef struct {
    size_t struct_size;
    int64_t first;
} older_t;

typedef struct {
    size_t struct_size;
    int64_t first;
    int64_t second;
} newer_t;

static void sized_structs_are_read_across_versions(void **state)
{
    (void)state;
    newer_t newer = {0, -1, -1};
    older_t older = {sizeof older, 5};
    assert_ok(fs_sized_read(&newer, sizeof newer, &older, "options"));
    assert_true(newer.first == 5 && newer.second == 0);
    assert_ok(fs_sized_read(&newer, sizeof newer, NULL, "options"));
    assert_int_equal(newer.first, 0);

    newer = (newer_t){sizeof newer, 6, 0};
    assert_ok(fs_sized_read(&older, sizeof older, &newer, "options"));
    assert_int_equal(older.first, 6);
    newer.second = 1;
    assert_fails(fs_sized_read(&older, sizeof older, &newer, "options"), FARSIDE_ERR_UNSUPPORTED,
                 "the options set a field");
    newer.struct_size = 0;
    assert_fails(fs_sized_read(&older, sizeof older, &newer, "options"), FARSIDE_ERR_ARG,
                 "struct_size");
}

static void sized_structs_are_written_only_as_far_as_they_reach(void **state)
{
    (void)state;
    newer_t theirs = {sizeof(older_t), -1, -1};
    assert_ok(fs_sized_write(&theirs, &(newer_t){0, 7, 8}, sizeof(newer_t), "info"));
    assert_true(theirs.struct_size == sizeof(older_t) && theirs.first == 7 && theirs.second == -1);
    theirs.struct_size = sizeof theirs;
    assert_ok(fs_sized_write(&theirs, &(older_t){0, 9}, sizeof(older_t), "info"));
    assert_true(theirs.first == 9 && theirs.second == 0);
    assert_fails(fs_sized_write(NULL, &theirs, sizeof theirs, "info"), FARSIDE_ERR_ARG, "null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ranges_agree_with_a_linear_search),
        cmocka_unit_test(a_range_holds_nothing_that_wraps),
        cmocka_unit_test(a_map_survives_a_failure_to_grow),
        cmocka_unit_test(a_pool_keeps_a_bounded_number_of_spares),
        cmocka_unit_test(sized_structs_are_read_across_versions),
        cmocka_unit_test(sized_structs_are_written_only_as_far_as_they_reach),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
