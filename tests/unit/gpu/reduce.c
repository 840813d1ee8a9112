/* Reductions against the host's own, bit for bit. */
#include <math.h>

#include "fixture.h"

enum { LARGEST_ELEMENT = 32 };

/* How many of an element's leading numbers are reals, and their size. */
static const struct {
    int count;
    size_t bytes;
} reals_of[FS_ELEMENT_COUNT] = {
    [FARSIDE_ELEMENT_FLOAT] = {1, 4},         [FARSIDE_ELEMENT_DOUBLE] = {1, 8},
    [FARSIDE_ELEMENT_FLOAT_COMPLEX] = {2, 4}, [FARSIDE_ELEMENT_DOUBLE_COMPLEX] = {2, 8},
    [FARSIDE_ELEMENT_FLOAT_INT] = {1, 4},     [FARSIDE_ELEMENT_DOUBLE_INT] = {1, 8},
    [FARSIDE_ELEMENT_FLOAT_FLOAT] = {2, 4},   [FARSIDE_ELEMENT_DOUBLE_DOUBLE] = {2, 8}};

static bool is_long_double(farside_element_t element)
{
    return element == FARSIDE_ELEMENT_LONG_DOUBLE ||
           element == FARSIDE_ELEMENT_LONG_DOUBLE_COMPLEX ||
           element == FARSIDE_ELEMENT_LONG_DOUBLE_INT;
}

/* Few different values, so that ties and zeros are common; thirds, so that rounding shows. */
static void make_element(farside_element_t element, char *packed)
{
    size_t bytes = fs_element_bytes[element];
    for (size_t at = 0; at < bytes; at++)
        packed[at] = (char)(element == FARSIDE_ELEMENT_BOOL ? random_below(2) : random_below(256));
    bool pair = fs_reduce_one[element][FARSIDE_OP_MINLOC];
    if (random_below(3) == 0)
        memset(packed, 0, pair ? bytes - sizeof(int) : bytes);
    for (int i = 0; i < reals_of[element].count; i++) {
        double wide = ((double)random_below(9) - 4) / 3;
        float narrow = (float)wide;
        size_t size = reals_of[element].bytes;
        memcpy(packed + i * size, size == sizeof wide ? (void *)&wide : (void *)&narrow, size);
    }
    for (size_t at = 0; is_long_double(element) && at + sizeof(long double) <= bytes;
         at += sizeof(long double)) {
        static long double value; /* static, so that its padding is the same each time */
        value = (long double)random_below(9) - 4;
        memcpy(packed + at, &value, sizeof value);
    }
}

static void fill(const area_t *area, farside_element_t element, int64_t bytes)
{
    char packed[LARGEST_ELEMENT];
    for (int64_t at = 0; at < bytes; at += fs_element_bytes[element]) {
        make_element(element, packed);
        fs_view_copy(area->model_view, at, (fs_view_t){packed, NULL}, 0, fs_element_bytes[element]);
    }
    area_upload(area);
}

static void check_reduce(const area_t *target, int64_t position, const area_t *origin,
                         int64_t bytes, farside_op_t op, farside_element_t element)
{
    OK(fs_buffer_reduce(&target->buffer, position, &origin->buffer, 0, bytes, op, element));
    fs_view_reduce(target->model_view, position, origin->model_view, 0, bytes, op, element);
    area_check(target);
    area_check(origin);
}

static void reduce_by_each_op(const area_t *target, const area_t *origin, farside_element_t element,
                              int64_t count)
{
    int64_t unit = fs_element_bytes[element];
    fill(origin, element, count * unit);
    for (farside_op_t op = 0; op < (farside_op_t)FS_OP_COUNT; op++) {
        if (!fs_reduce_one[element][op])
            continue;
        fill(target, element, count * unit);
        check_reduce(target, 3 * unit, origin, (count - 3) * unit, op, element);
    }
}

/* Arrays; misaligned and strided; and runs that split elements, against a packed origin. */
static void reduce_every_element(kind_t target_kind, kind_t origin_kind, int origin_device)
{
    const int64_t count = 300;
    for (farside_element_t element = FARSIDE_ELEMENT_BYTE;
         element < (farside_element_t)FS_ELEMENT_COUNT; element++) {
        const farside_type_t *array = farside_type_of(element);
        int64_t bytes = count * fs_element_bytes[element];
        farside_type_t *strided = NULL;
        farside_type_t *split = irregular_runs(bytes, 1);
        OK(farside_type_vector(count, 1, -3 * array->extent, array, &strided));
        runtime_select(origin_device);
        area_t origins[] = {area_new(origin_kind, array, count, 0),
                            area_new(origin_kind, strided, 1, 4),
                            area_of_bytes(origin_kind, bytes)};
        runtime_select(0);
        area_t targets[] = {area_new(target_kind, array, count, 0),
                            area_new(target_kind, strided, 1, 1),
                            area_new(target_kind, split, 1, 0)};
        for (size_t i = 0; i < FS_COUNT_OF(targets); i++) {
            reduce_by_each_op(&targets[i], &origins[i], element, count);
            area_free(&targets[i]);
            area_free(&origins[i]);
        }
        OK(farside_type_free(strided));
        OK(farside_type_free(split));
    }
}

TEST(every_element_reduces_within_a_device)
{
    reduce_every_element(DEVICE, DEVICE, 0);
}

TEST(every_element_reduces_from_and_into_the_host)
{
    reduce_every_element(DEVICE, PAGEABLE, 0);
    reduce_every_element(PINNED, MANAGED, 0);
}

TEST(every_element_reduces_between_devices)
{
    SKIP_UNLESS(runtime.devices > 1, "there is only one device");
    reduce_every_element(DEVICE, DEVICE, 1);
}

TEST(every_element_reduces_without_a_kernel)
{
    NEEDS_FAKE();
    runtime.fake->always_failing = by_vendor("cuModuleLoadData", "hiprtcCompileProgram");
    reduce_every_element(DEVICE, DEVICE, 0);
}

TEST(minima_and_maxima_of_odd_reals_are_the_hosts)
{
    const double odd[] = {NAN, INFINITY, -INFINITY, 0.0, -0.0, 1, 5e-324};
    const int64_t count = FS_COUNT_OF(odd) * FS_COUNT_OF(odd);
    for (farside_op_t op = FARSIDE_OP_MIN; op <= FARSIDE_OP_MAX; op++) {
        area_t target = area_of_bytes(DEVICE, 8 * count);
        area_t origin = area_of_bytes(DEVICE, 8 * count);
        for (int64_t i = 0; i < count; i++) {
            memcpy(target.model_view.base + 8 * i, &odd[i / FS_COUNT_OF(odd)], 8);
            memcpy(origin.model_view.base + 8 * i, &odd[i % FS_COUNT_OF(odd)], 8);
        }
        area_upload(&target);
        area_upload(&origin);
        check_reduce(&target, 0, &origin, 8 * count, op, FARSIDE_ELEMENT_DOUBLE);
        area_free(&target);
        area_free(&origin);
    }
}

/* Twelve bytes do not divide a slot. */
TEST(pieces_end_between_elements)
{
    const farside_element_t element = FARSIDE_ELEMENT_LONG_INT;
    const int64_t count = 200000;
    for (int out = 0; out < 2; out++) {
        area_t target = area_new(out ? PAGEABLE : DEVICE, farside_type_of(element), count, 0);
        area_t origin = area_new(out ? DEVICE : PAGEABLE, farside_type_of(element), count, 0);
        check_reduce(&target, 0, &origin, target.stream_bytes, FARSIDE_OP_MAXLOC, element);
        area_free(&target);
        area_free(&origin);
    }
}

TEST(a_sum_never_leaves_the_device)
{
    NEEDS_FAKE();
    area_t target = area_of_bytes(DEVICE, 4 * MIB);
    area_t origin = area_of_bytes(DEVICE, 4 * MIB);
    clear_counts();
    OK(fs_device_reduce(&target.buffer, 0, &origin.buffer, 0, 4 * MIB, FARSIDE_OP_SUM,
                        FARSIDE_ELEMENT_DOUBLE));
    assert_int_equal(runtime.fake->counts.launches, 1);
    assert_int_equal(runtime.fake->counts.copied_bytes, 0);
    area_free(&target);
    area_free(&origin);
}

int run_reduce_tests(void)
{
    const struct CMUnitTest tests[] = {
        ENTRY(every_element_reduces_within_a_device),
        ENTRY(every_element_reduces_from_and_into_the_host),
        ENTRY(every_element_reduces_between_devices),
        ENTRY(every_element_reduces_without_a_kernel),
        ENTRY(minima_and_maxima_of_odd_reals_are_the_hosts),
        ENTRY(pieces_end_between_elements),
        ENTRY(a_sum_never_leaves_the_device),
    };
    return cmocka_run_group_tests_name("reduce", tests, NULL, NULL);
}
