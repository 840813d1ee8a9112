/* Copies against the host's own, and how many driver calls they take. */
#include "fixture.h"

enum { SHAPES = 10 };

static farside_type_t *resized(farside_type_t *inner, int64_t extent)
{
    farside_type_t *type = NULL;
    OK(farside_type_resized(inner, 0, extent, &type));
    OK(farside_type_free(inner));
    return type;
}

/* One shape for each way in which a pattern can be described and issued. */
static farside_type_t *new_shape(int shape)
{
    farside_type_t *type = NULL;
    switch (shape) {
    case 0:
        return NULL;
    case 1:
        return vector_of_bytes(1000, 8, 24);
    case 2:
        return vector_of_bytes(20, 512, 700);
    case 3:
        return vector_of_bytes(30, 300, -333);
    case 4:
        return irregular_runs(700, 1);
    case 5:
        return irregular_runs(3, 4);
    case 6:
        return resized(irregular_runs(2, 2), -46);
    case 7:
        return resized(vector_of_bytes(1, 512, 0), 1024);
    case 8:
        return resized(vector_of_bytes(5, 8, 16), 96);
    default:
        OK(farside_type_subarray(3, (int64_t[]){9, 12, 50}, (int64_t[]){6, 5, 40},
                                 (int64_t[]){1, 2, 3}, FARSIDE_ORDER_C, FARSIDE_TYPE(DOUBLE),
                                 &type));
        return type;
    }
}

static area_t area_holding(kind_t kind, const farside_type_t *type, int64_t bytes, int64_t skew)
{
    return area_new(kind, type, type ? (bytes + type->size - 1) / type->size : bytes, skew);
}

static void copy_whole_and_parts(const area_t *to, const area_t *from, int64_t bytes)
{
    check_copy(to, 0, from, 0, bytes);
    for (int i = 0; i < 3; i++) {
        int64_t part = (int64_t)random_below((uint64_t)bytes >> 3 * i);
        check_copy(to, (int64_t)random_below((uint64_t)(bytes - part)), from,
                   (int64_t)random_below((uint64_t)(bytes - part)), part);
    }
}

static void copy_between_all_shapes(kind_t to_kind, kind_t from_kind, int from_device)
{
    const int64_t bytes = 20 * KIB;
    for (int pair = 0; pair < SHAPES * SHAPES; pair++) {
        farside_type_t *to_type = new_shape(pair / SHAPES);
        farside_type_t *from_type = new_shape(pair % SHAPES);
        runtime_select(from_device);
        area_t from = area_holding(from_kind, from_type, bytes, pair % 7 ? 0 : 2);
        runtime_select(0);
        area_t to = area_holding(to_kind, to_type, bytes, pair % 9 ? 0 : 1);
        copy_whole_and_parts(&to, &from, bytes);
        area_free(&to);
        area_free(&from);
        OK(farside_type_free(to_type));
        OK(farside_type_free(from_type));
    }
    assert_true(!runtime.fake || runtime.fake->counts.pageable_copies == 0);
}

TEST(every_shape_goes_to_and_from_the_host)
{
    for (kind_t host = PAGEABLE; host <= PINNED; host++) {
        copy_between_all_shapes(DEVICE, host, 0);
        copy_between_all_shapes(host, DEVICE, 0);
    }
}

TEST(every_shape_goes_within_a_device)
{
    copy_between_all_shapes(DEVICE, DEVICE, 0);
    copy_between_all_shapes(MANAGED, POOLED, 0);
}

TEST(every_shape_goes_between_devices)
{
    SKIP_UNLESS(runtime.devices > 1, "there is only one device");
    copy_between_all_shapes(DEVICE, DEVICE, 1);
}

TEST(every_shape_goes_where_pitches_are_refused)
{
    NEEDS_FAKE();
    runtime.fake->refuses_pitches = true;
    copy_between_all_shapes(DEVICE, DEVICE, 0);
    copy_between_all_shapes(PINNED, DEVICE, 0);
}

TEST(every_shape_goes_without_a_kernel)
{
    NEEDS_FAKE();
    runtime.fake->always_failing = by_vendor("cuModuleLoadData", "hiprtcCompileProgram");
    copy_between_all_shapes(DEVICE, DEVICE, 0);
    runtime.fake->refuses_pitches = true;
    copy_between_all_shapes(DEVICE, PINNED, 0);
    assert_int_equal(runtime.fake->counts.launches, 0);
}

/* Copies all of one type, which it frees, and gives what the fake counted. */
static fake_gpu_counts_t count_calls(kind_t to_kind, farside_type_t *to_type, kind_t from_kind,
                                     farside_type_t *from_type, int64_t bytes)
{
    area_t to = area_holding(to_kind, to_type, bytes, 0);
    area_t from = area_holding(from_kind, from_type, bytes, 0);
    if (runtime.fake)
        clear_counts();
    check_copy(&to, 0, &from, 0, bytes);
    area_free(&to);
    area_free(&from);
    OK(farside_type_free(to_type));
    OK(farside_type_free(from_type));
    return runtime.fake ? runtime.fake->counts : (fake_gpu_counts_t){0};
}

TEST(long_transfers_are_cut_into_pieces)
{
    const int64_t bytes = 3 * MIB + 5;
    count_calls(DEVICE, NULL, PAGEABLE, NULL, bytes);
    count_calls(PAGEABLE, new_shape(2), DEVICE, new_shape(7), bytes);
    count_calls(DEVICE, new_shape(8), PAGEABLE, new_shape(4), bytes);
    count_calls(PAGEABLE, NULL, DEVICE, irregular_runs(90000, 8), 2 * MIB);
    count_calls(DEVICE, irregular_runs(40000, 8), DEVICE, irregular_runs(99000, 2), 512 * KIB);
    runtime_select(1);
    area_t far = area_holding(DEVICE, NULL, 9 * MIB, 0);
    runtime_select(0);
    farside_type_t *rows = new_shape(7);
    area_t near = area_holding(DEVICE, rows, 9 * MIB, 0);
    check_copy(&near, 0, &far, 0, 9 * MIB);
    area_free(&far);
    area_free(&near);
    OK(farside_type_free(rows));
}

TEST(contiguous_data_takes_one_copy)
{
    static const kind_t pairs[][2] = {{DEVICE, DEVICE}, {DEVICE, PINNED}, {PINNED, DEVICE}};
    NEEDS_FAKE();
    for (size_t i = 0; i < FS_COUNT_OF(pairs); i++) {
        fake_gpu_counts_t counts = count_calls(pairs[i][0], NULL, pairs[i][1], NULL, 4 * MIB);
        assert_int_equal(counts.copies, 1);
        assert_int_equal(counts.launches + counts.pitched_copies, 0);
    }
}

TEST(pageable_memory_keeps_both_pinned_slots_busy)
{
    NEEDS_FAKE();
    for (int out = 0; out < 2; out++) {
        fake_gpu_counts_t counts =
            count_calls(out ? PAGEABLE : DEVICE, NULL, out ? DEVICE : PAGEABLE, NULL, 5 * MIB);
        assert_int_equal(counts.copies, 5);
        assert_int_equal(counts.most_queued, 2);
        assert_int_equal(counts.pageable_copies, 0);
    }
}

TEST(wide_rows_take_one_pitched_copy)
{
    NEEDS_FAKE();
    fake_gpu_counts_t counts = count_calls(DEVICE, vector_of_bytes(1024, KIB, 2 * KIB), DEVICE,
                                           vector_of_bytes(1024, KIB, 3 * KIB), MIB);
    assert_int_equal(counts.pitched_copies, 1);
    assert_int_equal(counts.launches + counts.copies, 0);
}

TEST(a_million_strided_doubles_take_one_launch)
{
    NEEDS_FAKE();
    fake_gpu_counts_t counts =
        count_calls(DEVICE, vector_of_bytes(1000000, 8, 16), DEVICE, NULL, 8000000);
    assert_int_equal(counts.launches, 1);
    assert_int_equal(counts.copies + counts.pitched_copies, 0);
}

TEST(irregular_runs_take_a_launch_for_each_table)
{
    NEEDS_FAKE();
    farside_type_t *type = irregular_runs(100000, 8);
    fake_gpu_counts_t counts = count_calls(DEVICE, type, DEVICE, NULL, type->size);
    assert_in_range(counts.launches, 1, 7);
    assert_in_range(counts.copies, 1, 7);
}

TEST(overlapping_ranges_move_as_on_the_host)
{
    area_t area = area_of_bytes(DEVICE, 10 * MIB);
    check_copy(&area, 100, &area, 0, 9 * MIB);
    check_copy(&area, 0, &area, 3, 1000);
    check_copy(&area, 8, &area, 8, 8);
    area_free(&area);
}

TEST(absolute_addresses_reach_several_allocations)
{
    area_t parts[2] = {area_of_bytes(DEVICE, 64), area_of_bytes(DEVICE, 64)};
    area_t host = area_of_bytes(PAGEABLE, 128);
    int64_t addresses[2] = {(intptr_t)parts[1].buffer.view.base,
                            (intptr_t)parts[0].buffer.view.base};
    farside_type_t *type = NULL;
    OK(farside_type_indexed_block(2, 64, addresses, FARSIDE_TYPE(BYTE), &type));
    OK(fs_device_copy(&(fs_buffer_t){{NULL, type}, parts[0].buffer.device}, 0, &host.buffer, 0,
                      128));
    for (int i = 0; i < 2; i++) {
        fs_view_copy(parts[i].model_view, 0, host.model_view, 64 - 64 * i, 64);
        area_check(&parts[i]);
        area_free(&parts[i]);
    }
    area_free(&host);
    OK(farside_type_free(type));
}

TEST(a_run_may_cross_into_an_adjacent_allocation)
{
    NEEDS_FAKE();
    farside_type_t *rows = vector_of_bytes(8, 512, 1024);
    area_t split = area_of_bytes(DEVICE, 4 * KIB);
    area_t others[] = {area_of_bytes(PAGEABLE, 4 * KIB), area_of_bytes(DEVICE, 4 * KIB),
                       area_new(DEVICE, rows, 1, 0)};
    for (size_t i = 0; i < FS_COUNT_OF(others); i++) {
        runtime.fake->seam = split.buffer.view.base + 1000;
        OK(fs_device_copy(&others[i].buffer, 0, &split.buffer, 0, 4 * KIB));
        OK(fs_device_copy(&split.buffer, 0, &others[i].buffer, 512, 3 * KIB));
        runtime.fake->seam = NULL;
        fs_view_copy(others[i].model_view, 0, split.model_view, 0, 4 * KIB);
        fs_view_copy(split.model_view, 0, others[i].model_view, 512, 3 * KIB);
        area_check(&split);
        area_check(&others[i]);
        area_free(&others[i]);
    }
    area_free(&split);
    OK(farside_type_free(rows));
}

TEST(a_run_that_leaves_all_allocations_is_an_error)
{
    NEEDS_FAKE();
    area_t small = area_of_bytes(DEVICE, 64);
    area_t host = area_of_bytes(PAGEABLE, 2 * KIB);
    assert_int_equal(fs_device_copy(&small.buffer, 0, &host.buffer, 0, 2 * KIB),
                     FARSIDE_ERR_DEVICE);
    assert_error_has(by_vendor("cuMemcpyAsync gave CUDA_ERROR_INVALID_VALUE",
                               "hipMemcpyAsync gave hipErrorInvalidValue"));
    area_check(&small);
    area_free(&small);
    area_free(&host);
}

int run_copy_tests(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(every_shape_goes_to_and_from_the_host),
        ENTRY(every_shape_goes_within_a_device),
        ENTRY(every_shape_goes_between_devices),
        ENTRY(every_shape_goes_where_pitches_are_refused),
        ENTRY(every_shape_goes_without_a_kernel),
        ENTRY(long_transfers_are_cut_into_pieces),
        ENTRY(contiguous_data_takes_one_copy),
        ENTRY(pageable_memory_keeps_both_pinned_slots_busy),
        ENTRY(wide_rows_take_one_pitched_copy),
        ENTRY(a_million_strided_doubles_take_one_launch),
        ENTRY(irregular_runs_take_a_launch_for_each_table),
        ENTRY(overlapping_ranges_move_as_on_the_host),
        ENTRY(absolute_addresses_reach_several_allocations),
        ENTRY(a_run_may_cross_into_an_adjacent_allocation),
        ENTRY(a_run_that_leaves_all_allocations_is_an_error),
    };
    return cmocka_run_group_tests_name("copy", tests, NULL, NULL);
}
