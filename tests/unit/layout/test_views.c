#include "model.h"

static model_t nonempty_model(uint64_t *seed, int depth)
{
    for (;;) {
        model_t model = model_random(seed, FARSIDE_ELEMENT_MIXED, depth);
        if (model.size > 0)
            return model;
        model_free(&model);
    }
}

/* Up to some copies of the type, but not so many small ones that they span too much memory. */
static int64_t some_bytes(uint64_t *seed, const model_t *model)
{
    if (!model->type)
        return INT64_MAX;
    int64_t copies = fs_min(300, 1 + 100000 / (1 + llabs(model->upper - model->lower)));
    return random_between(seed, 1, fs_min(8000, copies * model->size));
}

static void check_copy(uint64_t *seed, const model_t *to, const model_t *from, bool aligned)
{
    int64_t bytes = fs_min(some_bytes(seed, to), some_bytes(seed, from));
    int64_t to_position = aligned ? 0 : random_between(seed, 0, 2 * to->size);
    int64_t from_position = aligned ? 0 : random_between(seed, 0, 2 * from->size);
    for (int set = 0; kernel_set(set); set++) {
        arena_t target = arena_open(seed, to, to_position, bytes);
        arena_t source = arena_open(seed, from, from_position, bytes);
        for (int64_t i = 0; i < bytes && !target.overlaps; i++)
            target.expected[model_offset(to, to_position + i) - target.lowest] =
                source.memory[model_offset(from, from_position + i) - source.lowest];
        int64_t cut = random_between(seed, 0, 1) ? bytes : random_between(seed, 0, bytes);
        fs_kernels_copy(kernel_set(set), target.view, to_position, source.view, from_position, cut);
        fs_view_copy(target.view, to_position + cut, source.view, from_position + cut, bytes - cut);
        /* MPI forbids a target that overlaps itself; it need only stay within bounds. */
        REQUIRE(target.overlaps || memcmp(target.memory, target.expected, target.bytes) == 0);
        REQUIRE(memcmp(source.memory, source.expected, source.bytes) == 0);
        arena_close(&target);
        arena_close(&source);
    }
}

static void copies_follow_the_model(void **state)
{
    (void)state;
    uint64_t seed = 1;
    model_t plain = {.offsets = (int64_t[]){0}, .size = 1, .upper = 1};
    for (int round = 0; round < 1500; round++) {
        model_t a = nonempty_model(&seed, round % 4), b = nonempty_model(&seed, round / 4 % 4);
        bool aligned = random_between(&seed, 0, 1);
        check_copy(&seed, &a, &b, aligned);
        check_copy(&seed, &a, &a, aligned);
        check_copy(&seed, &a, &plain, aligned);
        check_copy(&seed, &plain, &a, aligned);
        model_free(&a);
        model_free(&b);
    }
}

static void every_run_length_is_copied_exactly(void **state)
{
    (void)state;
    enum { RUNS = 7, LONGEST = 1100, BYTES = RUNS * (LONGEST + 20) };
    static char from[BYTES], to[BYTES], expected[BYTES];
    uint64_t seed = 2;
    random_fill(&seed, from, sizeof from);
    for (int64_t length = 1; length <= LONGEST; length++) {
        int32_t offsets[RUNS];
        for (int i = 0; i < RUNS; i++)
            offsets[i] = (int32_t)((i * 3 % RUNS) * (length + 5));
        for (int variant = 0; kernel_set(variant / 4); variant++) {
            fs_lane_t target = {to + 1, length + 3, NULL}, source = {from + 2, length + 9, NULL};
            if (variant & 1)
                target = (fs_lane_t){to, 0, offsets};
            if (variant & 2)
                source = (fs_lane_t){from, 0, offsets};
            memset(to, 0, sizeof to);
            memset(expected, 0, sizeof expected);
            for (int i = 0; i < RUNS; i++)
                memcpy(expected + (variant & 1 ? offsets[i] : 1 + i * target.stride),
                       from + (variant & 2 ? offsets[i] : 2 + i * source.stride), length);
            kernel_set(variant / 4)->copy(&target, &source, length, RUNS);
            REQUIRE(memcmp(to, expected, sizeof to) == 0);
        }
    }
}

static void overlapping_contiguous_copies_move(void **state)
{
    (void)state;
    uint64_t seed = 3;
    farside_type_t *one_run;
    assert_ok(farside_type_resized(FARSIDE_TYPE(BYTE), 0, 1, &one_run));
    for (int round = 0; round < 3000; round++) {
        char memory[700], expected[sizeof memory];
        int64_t bytes = 1 + round % 600, to = round % 7, from = round % 11;
        farside_type_t *padded, *block;
        assert_ok(farside_type_contiguous(bytes, one_run, &block));
        assert_ok(farside_type_resized(block, 0, bytes + round % 2, &padded));
        random_fill(&seed, memory, sizeof memory);
        memcpy(expected, memory, sizeof memory);
        memmove(expected + to, expected + from, bytes);
        fs_view_copy((fs_view_t){memory + to, padded}, 0, (fs_view_t){memory, NULL}, from, bytes);
        REQUIRE(memcmp(memory, expected, sizeof memory) == 0);
        farside_type_free(padded);
        farside_type_free(block);
    }
    farside_type_free(one_run);
}

typedef struct walk {
    const model_t *model;
    int64_t position;
    int64_t visits;
    int64_t stop_after;
} walk_t;

static bool check_runs(void *arg, const fs_runs_t *runs)
{
    walk_t *walk = arg;
    REQUIRE(runs->count > 0 && runs->length > 0);
    for (int64_t run = 0; run < runs->count; run++)
        for (int64_t i = 0; i < runs->length; i++)
            REQUIRE(runs->offset + run * runs->stride + i ==
                    model_offset(walk->model, walk->position++));
    return ++walk->visits != walk->stop_after;
}

static void walks_follow_the_model(void **state)
{
    (void)state;
    uint64_t seed = 4;
    for (int round = 0; round < 3000; round++) {
        model_t model = nonempty_model(&seed, round % 5);
        int64_t position = random_between(&seed, 0, 1) * random_between(&seed, 0, INT64_C(1) << 34);
        int64_t bytes = random_between(&seed, 1, 3 * model.size);
        walk_t walk = {&model, position, 0, 0};
        assert_true(fs_type_walk(model.type, position, bytes, check_runs, &walk));
        assert_int_equal(walk.position, position + bytes);
        walk = (walk_t){&model, position, 0, 1};
        assert_false(fs_type_walk(model.type, position, bytes, check_runs, &walk));
        assert_int_equal(walk.visits, 1);
        model_free(&model);
    }
}

static bool keep_runs(void *arg, const fs_runs_t *runs)
{
    *(fs_runs_t *)arg = *runs;
    return false;
}

static void a_walk_keeps_a_stride_together(void **state)
{
    (void)state;
    int64_t count = INT64_C(1) << 40;
    farside_type_t *type;
    assert_ok(farside_type_vector(count, 2, -48, FARSIDE_TYPE(DOUBLE), &type));
    fs_runs_t runs;
    fs_type_walk(type, 32, 16 * count - 32, keep_runs, &runs);
    assert_memory_equal(&runs, (&(fs_runs_t){-96, 16, count - 2, -48}), sizeof runs);
    farside_type_free(type);
}

static void long_copies_are_exact_and_may_overlap(void **state)
{
    (void)state;
    enum { ROOM = 5 << 20, MARGIN = 200 };
    static const int64_t lengths[] = {FS_LONG_COPY, FS_LONG_COPY + 63, 100001, (2 << 20) + 129};
    static char memory[ROOM], expected[ROOM];
    uint64_t seed = 1;
    for (int i = 0; i < ROOM; i++)
        expected[i] = memory[i] = (char)random_bits(&seed);
    for (int set = 0; kernel_set(set); set++) {
        for (size_t i = 0; i < FS_COUNT_OF(lengths); i++) {
            int64_t length = lengths[i], distances[] = {1, length - 1, length, length + 77};
            for (int variant = 0; variant < 16; variant++) {
                int64_t low = random_between(&seed, 1, MARGIN), high = low + distances[variant / 4];
                int64_t to = variant % 2 ? low : high, from = variant % 2 ? high : low;
                memmove(expected + to, expected + from, length);
                if (variant & 2)
                    kernel_set(set)->copy_received(memory + to, memory + from, length);
                else
                    kernel_set(set)->copy(&(fs_lane_t){.base = memory + to},
                                          &(fs_lane_t){.base = memory + from}, length, 1);
                assert_true(memcmp(memory, expected, high + length + MARGIN) == 0);
            }
        }
    }
}

/* Such lists skip the general construction, so they are held against what a peer would derive. */
static void irregular_lists_have_the_right_runs_and_measures(void **state)
{
    (void)state;
    enum { MOST = 1100, REACH = 40000 };
    static int64_t offsets[MOST], lengths[MOST];
    static int32_t source[2 * REACH + 4], packed[3 * MOST];
    for (int i = 0; i < 2 * REACH + 4; i++)
        source[i] = i - REACH;
    for (uint64_t seed = 1, round = 0; round < 200; round++) {
        int64_t count = random_between(&seed, 14, round % 2 ? 40 : MOST),
                length = 1 + (int)round % 3;
        for (int64_t i = 0; i < count; i++) {
            offsets[i] = 4 * random_between(&seed, -REACH, REACH);
            lengths[i] = length;
        }
        farside_type_t *type, *decoded;
        assert_ok(
            round % 4 < 2
                ? farside_type_indexed_block(count, length, offsets, FARSIDE_TYPE(INT32), &type)
                : farside_type_indexed(count, lengths, offsets, FARSIDE_TYPE(INT32), &type));
        fs_view_copy((fs_view_t){(char *)packed, NULL}, 0,
                     (fs_view_t){(char *)&source[REACH], type}, 0, 4 * count * length);
        for (int64_t i = 0; i < count * length; i++)
            assert_int_equal(packed[i], offsets[i / length] / 4 + i % length);
        size_t bytes;
        const void *encoding = fs_type_encoding(type, &bytes);
        assert_ok(fs_type_decode(encoding, bytes, &decoded));
        assert_int_equal(type->size, decoded->size);
        assert_int_equal(type->true_lower, decoded->true_lower);
        assert_int_equal(type->true_upper, decoded->true_upper);
        assert_int_equal(type->lower_bound, decoded->true_lower);
        assert_int_equal(type->extent, decoded->true_upper - decoded->true_lower);
        farside_type_free(type);
        farside_type_free(decoded);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(copies_follow_the_model),
        cmocka_unit_test(every_run_length_is_copied_exactly),
        cmocka_unit_test(overlapping_contiguous_copies_move),
        cmocka_unit_test(long_copies_are_exact_and_may_overlap),
        cmocka_unit_test(irregular_lists_have_the_right_runs_and_measures),
        cmocka_unit_test(walks_follow_the_model),
        cmocka_unit_test(a_walk_keeps_a_stride_together),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
