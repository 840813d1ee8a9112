#include "element.h"

#include <float.h>

/* The unit tests check these conversions against their definition. */
#include "../../../src/layout/half.h"

#if LDBL_MANT_DIG == 113
typedef long double quad_t;
#else
typedef __float128 quad_t;
#endif

#define LONG_DOUBLE \
    { \
        EXTENDED, sizeof(long double) \
    }

static const element_t elements[ELEMENT_END] = {
    [FARSIDE_ELEMENT_BYTE] = {.first = {OPAQUE, 1}},
    [FARSIDE_ELEMENT_INT8] = {.first = {SIGNED, 1}},
    [FARSIDE_ELEMENT_INT16] = {.first = {SIGNED, 2}},
    [FARSIDE_ELEMENT_INT32] = {.first = {SIGNED, 4}},
    [FARSIDE_ELEMENT_INT64] = {.first = {SIGNED, 8}},
    [FARSIDE_ELEMENT_UINT8] = {.first = {UNSIGNED, 1}},
    [FARSIDE_ELEMENT_UINT16] = {.first = {UNSIGNED, 2}},
    [FARSIDE_ELEMENT_UINT32] = {.first = {UNSIGNED, 4}},
    [FARSIDE_ELEMENT_UINT64] = {.first = {UNSIGNED, 8}},
    [FARSIDE_ELEMENT_BOOL] = {.first = {LOGICAL, 1}},
    [FARSIDE_ELEMENT_FLOAT] = {.first = {BINARY, 4}},
    [FARSIDE_ELEMENT_DOUBLE] = {.first = {BINARY, 8}},
    [FARSIDE_ELEMENT_LONG_DOUBLE] = {.first = LONG_DOUBLE},
    [FARSIDE_ELEMENT_FLOAT128] = {.first = {QUAD, 16}},
    [FARSIDE_ELEMENT_FLOAT_COMPLEX] = {{BINARY, 4}, {BINARY, 4}, 4, false},
    [FARSIDE_ELEMENT_DOUBLE_COMPLEX] = {{BINARY, 8}, {BINARY, 8}, 8, false},
    [FARSIDE_ELEMENT_LONG_DOUBLE_COMPLEX] = {LONG_DOUBLE, LONG_DOUBLE, sizeof(long double), false},
    [FARSIDE_ELEMENT_FLOAT128_COMPLEX] = {{QUAD, 16}, {QUAD, 16}, 16, false},
    [FARSIDE_ELEMENT_SHORT_INT] = {{SIGNED, 2}, {SIGNED, 4}, 4, true},
    [FARSIDE_ELEMENT_INT_INT] = {{SIGNED, 4}, {SIGNED, 4}, 4, true},
    [FARSIDE_ELEMENT_LONG_INT] = {{SIGNED, sizeof(long)}, {SIGNED, 4}, sizeof(long), true},
    [FARSIDE_ELEMENT_FLOAT_INT] = {{BINARY, 4}, {SIGNED, 4}, 4, true},
    [FARSIDE_ELEMENT_DOUBLE_INT] = {{BINARY, 8}, {SIGNED, 4}, 8, true},
    [FARSIDE_ELEMENT_LONG_DOUBLE_INT] = {LONG_DOUBLE, {SIGNED, 4}, sizeof(long double), true},
    [FARSIDE_ELEMENT_FLOAT_FLOAT] = {{BINARY, 4}, {BINARY, 4}, 4, true},
    [FARSIDE_ELEMENT_DOUBLE_DOUBLE] = {{BINARY, 8}, {BINARY, 8}, 8, true},
    [FARSIDE_ELEMENT_INT128] = {.first = {SIGNED, 16}},
    [FARSIDE_ELEMENT_UINT128] = {.first = {UNSIGNED, 16}},
    [FARSIDE_ELEMENT_FLOAT16] = {.first = {HALF, 2}},
    [FARSIDE_ELEMENT_BFLOAT16] = {.first = {BRAIN, 2}},
    [FARSIDE_ELEMENT_FLOAT16_COMPLEX] = {{HALF, 2}, {HALF, 2}, 2, false},
};

__extension__ typedef __int128 signed_t;
__extension__ typedef unsigned __int128 bits_t;

/* A scalar of any kind. Like the library, the model expects a little-endian machine. */
typedef union {
    bits_t bits;
    float single;
    double twice;
    long double extended;
    quad_t quad;
} scalar_value_t;

static bool is_real(scalar_t scalar)
{
    return scalar.kind >= BINARY;
}

static bits_t load_bits(scalar_t scalar, const uint8_t *from)
{
    bits_t bits = 0;
    memcpy(&bits, from, (size_t)scalar.bytes);
    if (scalar.kind == SIGNED && scalar.bytes < 16 && from[scalar.bytes - 1] >= 0x80)
        bits |= ~(bits_t)0 << (8 * scalar.bytes);
    return bits;
}

/* A long double holds every 64-bit integer, and every real that the tests use. */
static long double load(scalar_t scalar, const uint8_t *from)
{
    scalar_value_t value = {0};
    memcpy(&value, from, (size_t)scalar.bytes);
    switch (scalar.kind) {
    case SIGNED:
        return (long double)(signed_t)load_bits(scalar, from);
    case HALF:
        return fs_f16_widen((uint16_t)value.bits);
    case BRAIN:
        return fs_bf16_widen((uint16_t)value.bits);
    case BINARY:
        return scalar.bytes == 4 ? value.single : value.twice;
    case EXTENDED:
        return value.extended;
    case QUAD:
        return (long double)value.quad;
    default:
        return (long double)value.bits;
    }
}

static void store(scalar_t scalar, uint8_t *to, long double number)
{
    scalar_value_t value = {.quad = 0};
    if (scalar.kind == QUAD)
        value.quad = number;
    else if (scalar.kind == EXTENDED)
        value.extended = number;
    else if (scalar.kind == HALF)
        value.bits = fs_f16_narrow((float)number);
    else if (scalar.kind == BRAIN)
        value.bits = fs_bf16_narrow((float)number);
    else if (scalar.kind != BINARY)
        value.bits = (bits_t)(signed_t)number;
    else if (scalar.bytes == 4)
        value.single = (float)number;
    else
        value.twice = (double)number;
    memcpy(to, &value, (size_t)scalar.bytes);
}

const element_t *element_of(farside_element_t element)
{
    return &elements[element];
}

int64_t element_bytes(farside_element_t element)
{
    return elements[element].first.bytes + elements[element].second.bytes;
}

bool element_is_dense(farside_element_t element)
{
    return elements[element].first.kind != EXTENDED;
}

bool element_takes(farside_element_t element, farside_op_t op)
{
    const element_t *e = &elements[element];
    bool single = e->second.bytes == 0;
    bool integer = single && (e->first.kind == SIGNED || e->first.kind == UNSIGNED);
    if (op <= FARSIDE_OP_PROD)
        return integer || (is_real(e->first) && !e->is_pair);
    if (op <= FARSIDE_OP_MAX)
        return integer || (is_real(e->first) && single);
    if (op <= FARSIDE_OP_LXOR)
        return integer || e->first.kind == LOGICAL;
    if (op <= FARSIDE_OP_BXOR)
        return integer || e->first.kind == OPAQUE;
    return op > FARSIDE_OP_MAXLOC || e->is_pair;
}

/* Few distinct values make ties between pairs; zeros give the logical operations work. */
static void randomize(random_t *random, scalar_t scalar, bool few_values, uint8_t *to)
{
    if (scalar.kind == LOGICAL)
        *to = one_in(random, 2);
    else if (few_values || is_real(scalar))
        store(scalar, to, (long double)(2 * random_below(random, 6) - 5));
    else if (one_in(random, 4))
        store(scalar, to, 0);
    else
        random_fill(random, to, scalar.bytes);
}

void elements_randomize(random_t *random, farside_element_t element, void *packed, int64_t count)
{
    const element_t *e = &elements[element];
    for (int64_t i = 0; i < count; i++) {
        uint8_t *to = (uint8_t *)packed + i * element_bytes(element);
        randomize(random, e->first, e->is_pair, to);
        if (e->second.bytes)
            randomize(random, e->second, e->is_pair, to + e->first.bytes);
    }
}

static bits_t combine_bits(farside_op_t op, bits_t left, bits_t right)
{
    switch (op) {
    case FARSIDE_OP_SUM:
        return left + right;
    case FARSIDE_OP_PROD:
        return left * right;
    case FARSIDE_OP_LAND:
        return left && right;
    case FARSIDE_OP_LOR:
        return left || right;
    case FARSIDE_OP_LXOR:
        return !left != !right;
    case FARSIDE_OP_BAND:
        return left & right;
    case FARSIDE_OP_BOR:
        return left | right;
    default:
        return left ^ right;
    }
}

static void combine_reals(const element_t *e, farside_op_t op, uint8_t *target,
                          const uint8_t *origin)
{
    int second = e->first.bytes;
    long double a = load(e->first, target), b = load(e->second, target + second);
    long double c = load(e->first, origin), d = load(e->second, origin + second);
    store(e->first, target, op == FARSIDE_OP_SUM ? a + c : a * c - b * d);
    store(e->second, target + second, op == FARSIDE_OP_SUM ? b + d : a * d + b * c);
}

static bool origin_wins(const element_t *e, farside_op_t op, const uint8_t *target,
                        const uint8_t *origin)
{
    long double held = load(e->first, target), offered = load(e->first, origin);
    if (held == offered)
        return load(e->second, origin + e->first.bytes) < load(e->second, target + e->first.bytes);
    return (offered < held) == (op == FARSIDE_OP_MIN || op == FARSIDE_OP_MINLOC);
}

static void combine(farside_element_t element, farside_op_t op, uint8_t *target,
                    const uint8_t *origin)
{
    const element_t *e = &elements[element];
    if (op == FARSIDE_OP_MIN || op == FARSIDE_OP_MAX || op >= FARSIDE_OP_MINLOC) {
        if (op == FARSIDE_OP_REPLACE || origin_wins(e, op, target, origin))
            memcpy(target, origin, (size_t)element_bytes(element));
    } else if (is_real(e->first)) {
        combine_reals(e, op, target, origin);
    } else {
        bits_t bits = combine_bits(op, load_bits(e->first, target), load_bits(e->first, origin));
        memcpy(target, &bits, (size_t)e->first.bytes);
    }
}

void elements_combine(farside_element_t element, farside_op_t op, void *target, const void *origin,
                      int64_t count)
{
    int64_t bytes = element_bytes(element);
    for (int64_t i = 0; op != FARSIDE_OP_NO_OP && i < count; i++)
        combine(element, op, (uint8_t *)target + i * bytes, (const uint8_t *)origin + i * bytes);
}

int64_t elements_agree(farside_element_t element, const void *left, const void *right,
                       int64_t count)
{
    const element_t *e = &elements[element];
    for (int64_t i = 0; i < count; i++) {
        const uint8_t *a = (const uint8_t *)left + i * element_bytes(element);
        const uint8_t *b = (const uint8_t *)right + i * element_bytes(element);
        if ((!is_real(e->first) && load_bits(e->first, a) != load_bits(e->first, b)) ||
            load(e->first, a) != load(e->first, b) ||
            load(e->second, a + e->first.bytes) != load(e->second, b + e->first.bytes))
            return i;
    }
    return count;
}
