#include "layout/body.h"
#include "model.h"

/* A misaligned copy that ends where its allocation does. */
static farside_status_t decode(const void *encoding, size_t bytes, farside_type_t **type)
{
    char *copy = untracked_alloc(bytes + 1);
    memcpy(copy + 1, encoding, bytes);
    farside_status_t status = fs_type_decode(copy + 1, bytes, type);
    untracked_free(copy);
    return status;
}

typedef struct walk {
    const model_t *model; /* null if only the bounds are known */
    const farside_type_t *type;
    int64_t position;
} walk_t;

static bool check_runs(void *arg, const fs_runs_t *runs)
{
    walk_t *walk = arg;
    for (int64_t i = 0; i < runs->count; i++, walk->position += runs->length) {
        int64_t offset = runs->offset + i * runs->stride;
        REQUIRE(offset >= walk->type->true_lower);
        REQUIRE(offset <= walk->type->true_upper - runs->length);
        REQUIRE(!walk->model || offset == walk->model->offsets[walk->position]);
    }
    return true;
}

static void types_survive_the_wire(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        model_t model = model_random(&seed, FARSIDE_ELEMENT_MIXED, round % 5);
        size_t bytes;
        const void *encoding = fs_type_encoding(model.type, &bytes);
        farside_type_t *type;
        assert_ok(decode(encoding, bytes, &type));
        assert_memory_equal(type, model.type, offsetof(farside_type_t, bounded));
        fs_type_walk(type, 0, type->size, check_runs, &(walk_t){&model, type, 0});
        fs_type_release(type);
        size_t fewer = random_between(&seed, 0, (int64_t)bytes / 4 - 1) * 4;
        assert_fails(decode(encoding, fewer, &type), FARSIDE_ERR_PROTOCOL, "datatype");
        model_free(&model);
    }
    assert_int_equal(allocations.live, 0);
}

static void damaged_types_are_refused_or_stay_within_their_bounds(void **state)
{
    (void)state;
    static const int64_t extremes[] = {0, 1, -1, 2, INT64_MAX, INT64_MIN, INT64_C(1) << 32};
    uint64_t seed = 2;
    int accepted = 0, refused = 0;
    for (int round = 0; round < 500; round++) {
        model_t model = model_random(&seed, FARSIDE_ELEMENT_MIXED, 1 + round % 3);
        size_t bytes;
        const void *encoding = fs_type_encoding(model.type, &bytes);
        int64_t *words = untracked_alloc(bytes);
        for (int attempt = 0; attempt < 60; attempt++) {
            memcpy(words, encoding, bytes);
            int64_t *word = &words[random_bits(&seed) % (bytes / sizeof *words)];
            if (attempt % 2)
                *word ^= (int64_t)(UINT64_C(1) << random_between(&seed, 0, 63));
            else
                *word = extremes[random_bits(&seed) % FS_COUNT_OF(extremes)];
            farside_type_t *type;
            farside_status_t status = decode(words, bytes, &type);
            if (status != FARSIDE_OK) {
                assert_int_equal(status, FARSIDE_ERR_PROTOCOL);
                refused++;
                continue;
            }
            accepted++;
            fs_type_walk(type, 0, fs_min(type->size, 10000), check_runs, &(walk_t){NULL, type, 0});
            fs_type_release(type);
        }
        untracked_free(words);
        model_free(&model);
    }
    assert_true(accepted > 1000 && refused > 1000);
    assert_int_equal(allocations.live, 0);
}

static void nesting_beyond_the_limit_is_refused(void **state)
{
    (void)state;
    struct {
        fs_body_t header;
        fs_node_t nodes[FARSIDE_MAX_TYPE_DEPTH + 1];
    } deep = {.header = {.size = 1, .element = FARSIDE_ELEMENT_BYTE}};
    for (; deep.header.nodes < FS_COUNT_OF(deep.nodes); deep.header.nodes++)
        deep.nodes[deep.header.nodes] =
            (fs_node_t){FS_NODE_STRIDE, deep.header.nodes > 0, 1, 1, {0}};
    farside_type_t *type;
    assert_fails(decode(&deep, sizeof deep, &type), FARSIDE_ERR_PROTOCOL, "64 deep");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(types_survive_the_wire),
        cmocka_unit_test(damaged_types_are_refused_or_stay_within_their_bounds),
        cmocka_unit_test(nesting_beyond_the_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
