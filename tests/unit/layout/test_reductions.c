#include <float.h>
#include <math.h>

#include "model.h"

enum { LARGEST_ELEMENT = 32 };

#if LDBL_MANT_DIG == 113
typedef long double wide_t;
#else
typedef __float128 wide_t;
#endif

typedef enum { RAW, TRUTH, SIGNED, UNSIGNED, F32, F64, EXTENDED, QUAD, F16, BF16 } kind_t;

typedef struct {
    kind_t kind;
    int bytes;
} scalar_t;

/* One scalar, two for a complex number, or a pair. */
typedef struct {
    scalar_t first;
    scalar_t second;
    bool pair;
} parts_t;

#define ONE(name, ...) [FARSIDE_ELEMENT_##name] = {.first = {__VA_ARGS__}}
#define TWO(name, pair, kind, bytes, ...) \
    [FARSIDE_ELEMENT_##name] = {{kind, bytes}, {__VA_ARGS__}, pair}

static const parts_t elements[FS_ELEMENT_COUNT] = {
    ONE(BYTE, RAW, 1),
    ONE(INT8, SIGNED, 1),
    ONE(INT16, SIGNED, 2),
    ONE(INT32, SIGNED, 4),
    ONE(INT64, SIGNED, 8),
    ONE(UINT8, UNSIGNED, 1),
    ONE(UINT16, UNSIGNED, 2),
    ONE(UINT32, UNSIGNED, 4),
    ONE(UINT64, UNSIGNED, 8),
    ONE(BOOL, TRUTH, 1),
    ONE(FLOAT, F32, 4),
    ONE(DOUBLE, F64, 8),
    ONE(LONG_DOUBLE, EXTENDED, 16),
    ONE(FLOAT128, QUAD, 16),
    TWO(FLOAT_COMPLEX, false, F32, 4, F32, 4),
    TWO(DOUBLE_COMPLEX, false, F64, 8, F64, 8),
    TWO(LONG_DOUBLE_COMPLEX, false, EXTENDED, 16, EXTENDED, 16),
    TWO(FLOAT128_COMPLEX, false, QUAD, 16, QUAD, 16),
    TWO(SHORT_INT, true, SIGNED, 2, SIGNED, 4),
    TWO(INT_INT, true, SIGNED, 4, SIGNED, 4),
    TWO(LONG_INT, true, SIGNED, 8, SIGNED, 4),
    TWO(FLOAT_INT, true, F32, 4, SIGNED, 4),
    TWO(DOUBLE_INT, true, F64, 8, SIGNED, 4),
    TWO(LONG_DOUBLE_INT, true, EXTENDED, 16, SIGNED, 4),
    TWO(FLOAT_FLOAT, true, F32, 4, F32, 4),
    TWO(DOUBLE_DOUBLE, true, F64, 8, F64, 8),
    ONE(INT128, SIGNED, 16),
    ONE(UINT128, UNSIGNED, 16),
    ONE(FLOAT16, F16, 2),
    ONE(BFLOAT16, BF16, 2),
    TWO(FLOAT16_COMPLEX, false, F16, 2, F16, 2),
};

/* MPI's table of operations and types. */
static bool is_defined(parts_t parts, farside_op_t op)
{
    kind_t kind = parts.first.kind;
    bool integer = kind == SIGNED || kind == UNSIGNED;
    if (op >= FARSIDE_OP_REPLACE)
        return true;
    if (parts.pair || op >= FARSIDE_OP_MINLOC)
        return parts.pair && op >= FARSIDE_OP_MINLOC;
    if (op >= FARSIDE_OP_LAND)
        return integer || kind == (op >= FARSIDE_OP_BAND ? RAW : TRUTH);
    return kind >= SIGNED && (op <= FARSIDE_OP_PROD || parts.second.bytes == 0);
}

__extension__ typedef __int128 signed_t;
__extension__ typedef unsigned __int128 bits_t;

/* A 16-bit real from its definition. Infinity counts as the next power of two. */
static double half_value(kind_t kind, unsigned bits)
{
    int digits = kind == F16 ? 10 : 7, bias = kind == F16 ? 15 : 127;
    int exponent = (int)(bits & 0x7fff) >> digits, fraction = (int)bits & ((1 << digits) - 1);
    double value = exponent ? ldexp(fraction + (1 << digits), exponent - bias - digits)
                            : ldexp(fraction, 1 - bias - digits);
    return bits & 0x8000 ? -value : value;
}

static unsigned half_infinity(kind_t kind)
{
    return kind == F16 ? 0x7c00 : 0x7f80;
}

/* The nearest one by bisection; from a tie, the even one. */
static unsigned nearest_half(kind_t kind, wide_t real)
{
    wide_t magnitude = real < 0 ? -real : real;
    unsigned low = 0, high = half_infinity(kind);
    while (high - low > 1) {
        unsigned middle = (low + high) / 2;
        *(half_value(kind, middle) <= magnitude ? &low : &high) = middle;
    }
    wide_t tie = (half_value(kind, low) + half_value(kind, high)) / 2;
    unsigned bits = magnitude < tie || (magnitude == tie && low % 2 == 0) ? low : high;
    return signbit((double)real) ? bits | 0x8000 : bits;
}

typedef union {
    bits_t bits;
    float f32;
    double f64;
    long double extended;
    wide_t quad;
} value_t;

static void load(scalar_t scalar, const char *from, value_t *value)
{
    memset(value, scalar.kind == SIGNED && from[scalar.bytes - 1] & 0x80 ? 0xff : 0, sizeof *value);
    memcpy(value, from, scalar.bytes);
}

/* Exact for the indices of pairs, and for the reals that the tests use. */
static wide_t number(scalar_t scalar, const char *from)
{
    value_t value;
    load(scalar, from, &value);
    switch (scalar.kind) {
    case SIGNED:
        return (signed_t)value.bits;
    case F16:
    case BF16:
        return half_value(scalar.kind, (unsigned)value.bits);
    case F32:
        return value.f32;
    case F64:
        return value.f64;
    case EXTENDED:
        return (double)value.extended;
    case QUAD:
        return value.quad;
    default:
        return value.bits;
    }
}

/* The padding of a long double stays as it is. */
static int value_bytes(scalar_t scalar)
{
    return scalar.kind == EXTENDED && LDBL_MANT_DIG == 64 ? 10 : scalar.bytes;
}

static void store(scalar_t scalar, char *to, wide_t real)
{
    value_t value = {0};
    if (scalar.kind == F32)
        value.f32 = (float)real;
    else if (scalar.kind == F64)
        value.f64 = (double)real;
    else if (scalar.kind == EXTENDED)
        value.extended = (double)real;
    else if (scalar.kind == QUAD)
        value.quad = real;
    else if (scalar.kind >= F16)
        value.bits = nearest_half(scalar.kind, real);
    else
        value.bits = (signed_t)real;
    memcpy(to, &value, value_bytes(scalar));
}

static bool is_less(scalar_t scalar, const char *left, const char *right)
{
    value_t a, b;
    load(scalar, left, &a);
    load(scalar, right, &b);
    if (scalar.kind >= F32)
        return number(scalar, left) < number(scalar, right);
    return scalar.kind == SIGNED ? (signed_t)a.bits < (signed_t)b.bits : a.bits < b.bits;
}

static void reduce_scalar(scalar_t scalar, farside_op_t op, char *to, const char *from)
{
    wide_t x = number(scalar, to), y = number(scalar, from);
    if (op == FARSIDE_OP_MIN || op == FARSIDE_OP_MAX) {
        if (op == FARSIDE_OP_MIN ? is_less(scalar, from, to) : is_less(scalar, to, from))
            memcpy(to, from, value_bytes(scalar));
    } else if (scalar.kind >= F32) {
        store(scalar, to, op == FARSIDE_OP_SUM ? x + y : x * y);
    } else {
        value_t ours, theirs;
        load(scalar, to, &ours);
        load(scalar, from, &theirs);
        bits_t a = ours.bits, b = theirs.bits;
        bits_t results[] = {a + b, a * b, 0, 0, a && b, a || b, !a != !b, a & b, a | b, a ^ b};
        memcpy(to, &results[op], scalar.bytes);
    }
}

static void reduce_naively(parts_t parts, farside_op_t op, char *to, const char *from)
{
    int at = parts.first.bytes;
    if (op >= FARSIDE_OP_REPLACE) {
        memcpy(to, from, op == FARSIDE_OP_REPLACE ? at + parts.second.bytes : 0);
        return;
    }
    if (parts.second.bytes == 0) {
        reduce_scalar(parts.first, op, to, from);
        return;
    }
    wide_t a = number(parts.first, to), b = number(parts.second, to + at);
    wide_t c = number(parts.first, from), d = number(parts.second, from + at);
    if (!parts.pair) {
        store(parts.first, to, op == FARSIDE_OP_SUM ? a + c : a * c - b * d);
        store(parts.second, to + at, op == FARSIDE_OP_SUM ? b + d : a * d + b * c);
    } else if (a == c ? d < b : (c < a) == (op == FARSIDE_OP_MINLOC)) {
        store(parts.first, to, c);
        store(parts.second, to + at, d);
    }
}

/* Integers keep their random bits half of the time; small values give zeros and ties. */
static void randomise(uint64_t *seed, scalar_t scalar, char *to)
{
    if (scalar.kind == TRUTH)
        store(scalar, to, random_between(seed, 0, 1));
    else if (scalar.kind >= F32)
        store(scalar, to, random_between(seed, -6, 6) / 2.0);
    else if (random_between(seed, 0, 1))
        store(scalar, to, random_between(seed, -2, 2));
}

static void random_element(uint64_t *seed, parts_t parts, char *to)
{
    random_fill(seed, to, LARGEST_ELEMENT);
    randomise(seed, parts.first, to);
    if (parts.second.bytes)
        randomise(seed, parts.second, to + parts.first.bytes);
}

static void single_elements_follow_the_model(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int op = 0; op < FS_OP_COUNT; op++) {
        assert_null(fs_reduce_one[FARSIDE_ELEMENT_MIXED][op]);
        for (int element = 1; element < FS_ELEMENT_COUNT; element++) {
            parts_t parts = elements[element];
            assert_int_equal(fs_element_bytes[element], parts.first.bytes + parts.second.bytes);
            assert_int_equal(fs_reduce_one[element][op] != NULL, is_defined(parts, op));
            for (int round = 0; round < 200 && is_defined(parts, op); round++) {
                char target[48] = {0}, origin[48], expected[48];
                int shift = round % 16;
                random_element(&seed, parts, target + shift);
                random_element(&seed, parts, origin + 1);
                memcpy(expected, target, sizeof target);
                reduce_naively(parts, op, expected + shift, origin + 1);
                fs_reduce_one[element][op](target + shift, origin + 1);
                if (memcmp(target, expected, sizeof target) != 0)
                    FAIL_TEST("%s of %s is wrong", fs_op_name(op), fs_element_name(element));
            }
        }
    }
}

/* Every finite value meets a random one, often a near one, and each result is rounded once. */
static void check_half_rounding(farside_element_t element, farside_op_t op)
{
    kind_t kind = elements[element].first.kind;
    uint64_t seed = 3;
    for (unsigned bits = 0; bits <= UINT16_MAX; bits++) {
        uint16_t target = (uint16_t)bits, expected = target;
        uint16_t origin = (uint16_t)(bits + random_between(&seed, 0, bits % 2 ? 4000 : UINT16_MAX));
        if ((target & 0x7fff) >= half_infinity(kind) || (origin & 0x7fff) >= half_infinity(kind))
            continue;
        reduce_naively(elements[element], op, (char *)&expected, (char *)&origin);
        fs_reduce_one[element][op](&target, &origin);
        if (target != expected)
            FAIL_TEST("%s of %#x and %#x is %#x", fs_op_name(op), bits, origin, target);
    }
}

static void halves_round_to_the_nearest(void **state)
{
    (void)state;
    for (farside_element_t element = FARSIDE_ELEMENT_FLOAT16; element <= FARSIDE_ELEMENT_BFLOAT16;
         element++) {
        check_half_rounding(element, FARSIDE_OP_SUM);
        check_half_rounding(element, FARSIDE_OP_PROD);
        uint16_t infinity = (uint16_t)half_infinity(elements[element].first.kind), sum = infinity;
        fs_reduce_one[element][FARSIDE_OP_SUM](&sum, &infinity);
        assert_int_equal(sum, infinity);
        fs_reduce_one[element][FARSIDE_OP_SUM](&sum, &(uint16_t){infinity | 0x8000});
        assert_true((sum & 0x7fff) > infinity);
    }
}

typedef struct side {
    model_t model;
    int64_t position;
    arena_t arena;
} side_t;

static void place(const side_t *side, char *memory, int64_t at, const char *packed, int64_t bytes)
{
    for (int64_t i = 0; i < bytes; i++)
        memory[model_offset(&side->model, side->position + at + i) - side->arena.lowest] =
            packed[i];
}

static side_t random_side(uint64_t *seed, farside_element_t element, int64_t bytes)
{
    for (;;) {
        side_t side = {.model = model_random(seed, element, (int)random_between(seed, 0, 2))};
        if (side.model.size > 0) {
            side.position = fs_element_bytes[element] * random_between(seed, 0, 3);
            side.arena = arena_open(seed, &side.model, side.position, bytes);
            if (!side.arena.overlaps)
                return side;
            arena_close(&side.arena);
        }
        model_free(&side.model);
    }
}

/* Without kernels, it takes the way that the library does. */
static void check_streams(uint64_t *seed, const fs_kernels_t *kernels, farside_op_t op,
                          farside_element_t element)
{
    int64_t each = fs_element_bytes[element];
    int64_t bytes = each * random_between(seed, 1, random_between(seed, 0, 3) ? 150 : 500);
    side_t to = random_side(seed, element, bytes), from = random_side(seed, element, bytes);
    for (int64_t at = 0; at < bytes; at += each) {
        char target[LARGEST_ELEMENT], origin[LARGEST_ELEMENT];
        random_element(seed, elements[element], target);
        random_element(seed, elements[element], origin);
        place(&to, to.arena.memory, at, target, each);
        place(&from, from.arena.memory, at, origin, each);
        reduce_naively(elements[element], op, target, origin);
        place(&to, to.arena.expected, at, target, each);
    }
    if (kernels)
        fs_kernels_reduce(kernels, to.arena.view, to.position, from.arena.view, from.position,
                          bytes, op, element);
    else
        fs_view_reduce(to.arena.view, to.position, from.arena.view, from.position, bytes, op,
                       element);
    if (memcmp(to.arena.memory, to.arena.expected, to.arena.bytes) != 0)
        FAIL_TEST("%s of %s is wrong", fs_op_name(op), fs_element_name(element));
    arena_close(&to.arena);
    arena_close(&from.arena);
    model_free(&to.model);
    model_free(&from.model);
}

static void streams_follow_the_model(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int element = 1; element < FS_ELEMENT_COUNT; element++)
        for (int op = 0; op < FS_OP_COUNT; op++)
            for (int round = 0; round < 45 && is_defined(elements[element], op); round++)
                check_streams(&seed, kernel_set(round % 5), op, element);
}

static void runs_that_split_elements_are_not_overrun(void **state)
{
    (void)state;
    farside_type_t *halves;
    assert_ok(farside_type_vector(4, 2, 3, FARSIDE_TYPE(BYTE), &halves));
    unsigned char target[] = {0xff, 0xff, 9, 1, 0, 9, 2, 0, 9, 0, 0};
    uint32_t origin[] = {1, 0x30000};
    fs_view_reduce((fs_view_t){(char *)target, halves}, 0, (fs_view_t){(char *)origin, NULL}, 0,
                   sizeof origin, FARSIDE_OP_SUM, FARSIDE_ELEMENT_UINT32);
    assert_memory_equal(target, ((unsigned char[]){0, 0, 9, 2, 0, 9, 2, 0, 9, 3, 0}), 11);
    farside_type_free(halves);
}

static void any_number_has_a_name(void **state)
{
    (void)state;
    assert_string_equal(fs_op_name(FARSIDE_OP_MAXLOC), "maxloc");
    assert_string_equal(fs_op_name((farside_op_t)-1), "an unknown operation");
    assert_string_equal(fs_element_name(FARSIDE_ELEMENT_UINT16), "uint16");
    assert_string_equal(fs_element_name((farside_element_t)99), "an unknown element");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(single_elements_follow_the_model),
        cmocka_unit_test(halves_round_to_the_nearest),
        cmocka_unit_test(streams_follow_the_model),
        cmocka_unit_test(runs_that_split_elements_are_not_overrun),
        cmocka_unit_test(any_number_has_a_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
