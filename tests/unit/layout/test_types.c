#include "model.h"

#define DOUBLE FARSIDE_TYPE(DOUBLE)
#define LIST(...) ((const int64_t[]){__VA_ARGS__})

static farside_type_info_t info_of(const farside_type_t *type)
{
    farside_type_info_t info = {.struct_size = sizeof info};
    assert_ok(farside_type_query(type, &info));
    return info;
}

static size_t encoded_bytes(const farside_type_t *type)
{
    size_t bytes;
    fs_type_encoding(type, &bytes);
    return bytes;
}

static void measures_follow_the_model(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 10000; round++) {
        model_t model = model_random(&seed, FARSIDE_ELEMENT_MIXED, round % 5);
        int64_t low = model.size ? INT64_MAX : 0, high = model.size ? INT64_MIN : 0, runs = 0;
        for (int64_t i = 0; i < model.size; i++) {
            low = fs_min(low, model.offsets[i]);
            high = fs_max(high, model.offsets[i] + 1);
            runs += i == 0 || model.offsets[i] != model.offsets[i - 1] + 1;
        }
        farside_type_info_t info = info_of(model.type);
        assert_int_equal(info.size, model.size);
        assert_int_equal(info.lower_bound, model.lower);
        assert_int_equal(info.extent, model.upper - model.lower);
        assert_int_equal(info.true_lower_bound, low);
        assert_int_equal(info.true_extent, high - low);
        assert_true(model.type->runs >= runs);
        assert_int_equal(model.type->one_run, runs <= 1);
        assert_int_equal(model.type->dense, runs <= 1 && info.extent == info.size);
        model_free(&model);
    }
    assert_int_equal(allocations.live, 0);
}

static void a_struct_has_the_element_of_its_data(void **state)
{
    (void)state;
    const farside_type_t *inners[] = {FARSIDE_TYPE(INT32), DOUBLE, DOUBLE};
    farside_type_t *mixed, *pure;
    assert_ok(farside_type_struct(3, LIST(1, 1, 1), LIST(0, 8, 24), inners, &mixed));
    assert_ok(farside_type_struct(3, LIST(0, 1, 1), LIST(0, 8, 24), inners, &pure));
    assert_int_equal(info_of(mixed).element, FARSIDE_ELEMENT_MIXED);
    assert_int_equal(info_of(pure).element, FARSIDE_ELEMENT_DOUBLE);
    assert_int_equal(info_of(pure).lower_bound, 8);
    farside_type_free(mixed);
    farside_type_free(pure);
    assert_null(farside_type_of(FARSIDE_ELEMENT_MIXED));
    assert_null(farside_type_of((farside_element_t)FS_ELEMENT_COUNT));
}

static void a_list_of_a_box_becomes_that_box(void **state)
{
    (void)state;
    enum { X = 5, Y = 30, Z = 40, CELLS = X * Y * Z };
    static int64_t offsets[CELLS], lengths[CELLS];
    for (int64_t i = 0; i < CELLS; i++) {
        offsets[i] = 8 * (i % X + 64 * (i / X % Y) + 64 * 64 * (i / X / Y));
        lengths[i] = 8;
    }
    farside_type_t *listed, *box;
    assert_ok(farside_type_runs(CELLS, offsets, lengths, FARSIDE_ELEMENT_DOUBLE, &listed));
    assert_ok(farside_type_subarray(3, LIST(64, 64, 64), LIST(Z, Y, X), LIST(0, 0, 0),
                                    FARSIDE_ORDER_C, DOUBLE, &box));
    assert_int_equal(listed->runs, Y * Z);
    assert_int_equal(encoded_bytes(listed), encoded_bytes(box));
    farside_type_free(listed);
    farside_type_free(box);
}

static size_t encoded_list(int64_t count, const int64_t *offsets)
{
    farside_type_t *type;
    assert_ok(farside_type_indexed_block(count, 1, offsets, DOUBLE, &type));
    size_t bytes = encoded_bytes(type);
    farside_type_free(type);
    return bytes;
}

static void only_irregular_lists_keep_a_table(void **state)
{
    (void)state;
    enum { COUNT = 10001 };
    static int64_t offsets[COUNT];
    for (int64_t i = 0; i < COUNT; i++)
        offsets[i] = i / 3 * 400 + LIST(0, 24, 80)[i % 3];
    assert_in_range(encoded_list(COUNT, offsets), 0, 400);
    for (int64_t i = 0; i < COUNT; i++)
        offsets[i] = i < 3000 ? 16 * i : 40 * i;
    assert_in_range(encoded_list(COUNT, offsets), 0, 400);
    uint64_t seed = 2;
    for (int64_t i = 0; i < COUNT; i++)
        offsets[i] = 32 * i + 8 * random_between(&seed, 0, 3);
    assert_in_range(encoded_list(COUNT, offsets), 0, 4 * COUNT + 100);
}

static void lists_reach_beyond_four_gibibytes(void **state)
{
    (void)state;
    int64_t far = INT64_C(5) << 30;
    farside_type_t *type;
    assert_ok(farside_type_indexed_block(3, 1, LIST(16, far, -far), DOUBLE, &type));
    assert_int_equal(info_of(type).true_lower_bound, -far);
    assert_int_equal(info_of(type).true_extent, 2 * far + 8);
    double value = 3, copy = 0;
    fs_view_copy((fs_view_t){(char *)&copy, NULL}, 0, (fs_view_t){fs_offset(&value, far), type}, 16,
                 sizeof copy);
    assert_true(copy == 3);
    farside_type_free(type);
}

static void a_small_type_is_one_allocation(void **state)
{
    (void)state;
    farside_type_t *vector, *box;
    int64_t before = allocations.made;
    assert_ok(farside_type_vector(32, 32, 8000, DOUBLE, &vector));
    assert_ok(farside_type_subarray(3, LIST(9, 9, 9), LIST(2, 3, 4), LIST(1, 1, 1),
                                    FARSIDE_ORDER_FORTRAN, DOUBLE, &box));
    assert_int_equal(allocations.made - before, 2);
    farside_type_free(vector);
    farside_type_free(box);
}

static void references_keep_a_type_alive(void **state)
{
    (void)state;
    farside_type_t *type;
    assert_ok(farside_type_vector(2, 1, 16, DOUBLE, &type));
    fs_type_retain(type);
    assert_ok(farside_type_free(type));
    assert_int_equal(allocations.live, 1);
    fs_type_release(type);
    assert_int_equal(allocations.live, 0);
    assert_ok(farside_type_free(NULL));
    assert_ok(farside_type_free((farside_type_t *)DOUBLE));
    assert_int_equal(info_of(DOUBLE).size, 8);
}

static void bad_arguments_are_named(void **state)
{
    (void)state;
    farside_type_t *type = NULL;
    farside_status_t arg = FARSIDE_ERR_ARG;
    assert_fails(farside_type_contiguous(-1, DOUBLE, &type), arg, "contiguous: the count");
    assert_fails(farside_type_contiguous(1, NULL, &type), arg, "the inner type is null");
    assert_fails(farside_type_vector(1, -2, 8, DOUBLE, &type), arg, "length is negative (-2)");
    assert_fails(farside_type_resized(DOUBLE, 0, 8, NULL), arg, "null");
    assert_fails(farside_type_indexed(2, LIST(1, -1), LIST(0, 8), DOUBLE, &type), arg, "block 1");
    assert_fails(farside_type_indexed(2, NULL, LIST(0, 8), DOUBLE, &type), arg, "null");
    assert_fails(farside_type_indexed_block(0, -1, NULL, DOUBLE, &type), arg, "negative");
    const farside_type_t *inners[] = {DOUBLE, NULL};
    assert_fails(farside_type_struct(2, LIST(1, 1), LIST(0, 8), inners, &type), arg, "block 1");
    assert_fails(
        farside_type_subarray(1, LIST(4), LIST(3), LIST(2), FARSIDE_ORDER_C, DOUBLE, &type), arg,
        "3 elements from 2 on do not lie within 4");
    assert_fails(farside_type_runs(1, LIST(0), LIST(12), FARSIDE_ELEMENT_DOUBLE, &type), arg,
                 "whole number");
    assert_fails(farside_type_runs(1, LIST(0), LIST(12), FARSIDE_ELEMENT_DOUBLE_INT, &type),
                 FARSIDE_ERR_TYPE, "padding");
    assert_fails(farside_type_query(DOUBLE, NULL), arg, "null");
    assert_null(type);
}

static void overflow_is_refused(void **state)
{
    (void)state;
    farside_type_t *type = NULL;
    farside_status_t overflow = FARSIDE_ERR_OVERFLOW;
    int64_t huge = INT64_C(1) << 62;
    assert_fails(farside_type_contiguous(huge, DOUBLE, &type), overflow, "64 bits");
    assert_fails(farside_type_vector(huge, 1, 0, DOUBLE, &type), overflow, "");
    assert_fails(farside_type_vector(3, 1, huge, DOUBLE, &type), overflow, "");
    assert_fails(farside_type_vector(2, 1, INT64_MIN, DOUBLE, &type), overflow, "");
    assert_fails(farside_type_indexed_block(1, 1, LIST(INT64_MAX - 7), DOUBLE, &type), overflow,
                 "");
    assert_fails(farside_type_indexed_block(2, 1, LIST(-huge, huge), DOUBLE, &type), overflow, "");
    assert_fails(farside_type_indexed_block(2, huge / 8, LIST(0, 0), DOUBLE, &type), overflow, "");
    assert_fails(farside_type_resized(DOUBLE, INT64_MAX, 1, &type), overflow, "");
    assert_fails(farside_type_subarray(2, LIST(huge, 4), LIST(1, 1), LIST(0, 0), FARSIDE_ORDER_C,
                                       DOUBLE, &type),
                 overflow, "");
    assert_null(type);

    /* Small bounds must not hide data that is out of reach. */
    farside_type_t *far, *shrunk;
    assert_ok(farside_type_vector(2, 1, huge, DOUBLE, &far));
    assert_ok(farside_type_resized(far, 0, 8, &shrunk));
    assert_fails(farside_type_vector(2, 1, huge, shrunk, &type), overflow, "");
    farside_type_free(far);
    farside_type_free(shrunk);
    assert_int_equal(allocations.live, 0);
}

/* Wraps the type in a struct with one more field, before or after it, and frees it. */
static farside_type_t *with_field(farside_type_t *type, int64_t length, int64_t offset, bool first)
{
    farside_type_t *outer;
    const farside_type_t *inners[] = {DOUBLE, type, DOUBLE};
    assert_ok(farside_type_struct(2, LIST(length, 1, length) + !first,
                                  LIST(offset, 0, offset) + !first, inners + !first, &outer));
    farside_type_free(type);
    return outer;
}

/* Fields go to both ends, or one; the wrappers between the levels vanish. */
static void grow_struct(bool regular, bool both_ends)
{
    enum { FIELDS = 1500, PITCH = 8 };
    static double spread[FIELDS * PITCH], packed[FIELDS * PITCH], wanted[2 * FIELDS * PITCH];
    double *begin = wanted + FIELDS * PITCH, *end = begin;
    farside_type_t *type = (farside_type_t *)DOUBLE, *outer;
    *end++ = 0;
    for (int64_t i = 1; i < FIELDS; i++) {
        int64_t at = i * PITCH + (regular ? 0 : i * i % 7 % 3), length = regular ? 1 : 1 + i % 4;
        bool first = both_ends && i % 3 == 0;
        type = with_field(type, length, 8 * at, first);
        assert_ok(farside_type_resized(type, 0, 8 * i, &outer));
        farside_type_free(type);
        type = outer;
        double *place = first ? begin -= length : (end += length) - length;
        for (int64_t j = 0; j < length; j++)
            place[j] = (double)(at + j);
    }
    for (size_t i = 0; i < FS_COUNT_OF(spread); i++)
        spread[i] = (double)i;
    assert_int_equal(type->size, 8 * (end - begin));
    assert_in_range(type->body_bytes, 0, 100 * FIELDS);
    fs_view_copy((fs_view_t){(char *)packed, NULL}, 0, (fs_view_t){(char *)spread, type}, 0,
                 type->size);
    assert_memory_equal(packed, begin, type->size);
    farside_type_free(type);
}

static void a_struct_grows_field_by_field_without_limit(void **state)
{
    (void)state;
    for (int form = 0; form < 4; form++)
        grow_struct(form & 1, form & 2);
}

/* Each round doubles the size, and adds a stride and a mix. */
static void the_depth_limit_counts_only_what_cannot_merge(void **state)
{
    (void)state;
    farside_type_t *type = (farside_type_t *)DOUBLE, *outer;
    for (int64_t round = 0; round < FARSIDE_MAX_TYPE_DEPTH / 2; round++) {
        assert_ok(farside_type_vector(2, 1, 16, type, &outer));
        farside_type_free(type);
        type = with_field(outer, 1, -8, false);
    }
    assert_fails(farside_type_vector(2, 1, 16, type, &outer), FARSIDE_ERR_LIMIT, "64 deep");
    for (int wrappers = 0; wrappers < 1000; wrappers++) {
        assert_ok(farside_type_contiguous(1, type, &outer));
        farside_type_free(type);
        type = outer;
    }
    double spread[] = {1, 2, 3, 4}, packed[3];
    fs_view_copy((fs_view_t){(char *)packed, NULL}, 0, (fs_view_t){(char *)(spread + 1), type}, 0,
                 sizeof packed);
    assert_memory_equal(packed, ((double[]){2, 4, 1}), sizeof packed);
    farside_type_free(type);
}

static void each_failed_allocation_is_an_error(void **state)
{
    (void)state;
    enum { COUNT = 100 };
    farside_type_t *inner, *type;
    assert_ok(farside_type_indexed_block(3, 1, LIST(0, 16, 56), DOUBLE, &inner));
    int64_t lengths[COUNT], offsets[COUNT], failures = 0;
    const farside_type_t *inners[COUNT];
    for (int64_t i = 0; i < COUNT; i++) {
        lengths[i] = 1 + i;
        offsets[i] = 100 * i * i;
        inners[i] = i % 2 ? inner : FARSIDE_TYPE(SHORT_INT);
    }
    for (;; failures++) {
        allocations.fail_in = failures + 1;
        farside_status_t status = farside_type_struct(COUNT, lengths, offsets, inners, &type);
        if (!allocation_failed())
            break;
        assert_fails(status, FARSIDE_ERR_NO_MEMORY, "no memory");
        assert_int_equal(allocations.live, 1);
    }
    assert_true(failures >= 6);
    farside_type_free(type);
    farside_type_free(inner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(measures_follow_the_model),
        cmocka_unit_test(a_struct_has_the_element_of_its_data),
        cmocka_unit_test(a_list_of_a_box_becomes_that_box),
        cmocka_unit_test(only_irregular_lists_keep_a_table),
        cmocka_unit_test(lists_reach_beyond_four_gibibytes),
        cmocka_unit_test(a_small_type_is_one_allocation),
        cmocka_unit_test(references_keep_a_type_alive),
        cmocka_unit_test(bad_arguments_are_named),
        cmocka_unit_test(overflow_is_refused),
        cmocka_unit_test(a_struct_grows_field_by_field_without_limit),
        cmocka_unit_test(the_depth_limit_counts_only_what_cannot_merge),
        cmocka_unit_test(each_failed_allocation_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
