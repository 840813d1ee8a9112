/* The kernels for any processor, and the reductions that have no vector form. */
#include <float.h>

#include "layout/element.h"
#include "layout/half.h"

#define VECTOR_BYTES 16
#define TARGET
#include "layout/kernel_template.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names. */

#if LDBL_MANT_DIG == 113
typedef long double float128_t;
#else
typedef __float128 float128_t;
#endif

__extension__ typedef __int128 int128_t;
__extension__ typedef unsigned __int128 uint128_t;

/* An x87 number fills ten bytes. The rest of a computed one is whatever was on the stack. */
#define VALUE_BYTES(T) \
    _Generic((T)0, long double : LDBL_MANT_DIG == 64 ? 10 : sizeof(T), default : sizeof(T))

/* The kernel around a step of `bytes`. */
#define SCALAR_KERNEL(op, name, bytes) \
    FS_INLINE void op##_##name##_run(char *to, const char *from, int64_t length) \
    { \
        for (int64_t at = 0; at < length; at += bytes) \
            op##_##name##_one(to + at, from + at, bytes); \
    } \
    static void op##_##name##_runs(const fs_lane_t *to, const fs_lane_t *from, int64_t length, \
                                   int64_t count) \
    { \
        each_run(to, from, length, count, op##_##name##_run); \
    }

#define WIDE_REDUCTION(op, name, T) \
    FS_INLINE void op##_##name##_one(char *to, const char *from, int64_t length) \
    { \
        (void)length; \
        T a, b; \
        memcpy(&a, to, sizeof a); \
        memcpy(&b, from, sizeof b); \
        a = SCALAR_##op(a, b); \
        memcpy(to, &a, VALUE_BYTES(T)); \
    } \
    SCALAR_KERNEL(op, name, sizeof(T))

REAL(WIDE_REDUCTION, long_double, long double)
REAL(WIDE_REDUCTION, f128, float128_t)
INTEGERS(WIDE_REDUCTION, 128)

#define HALF_REDUCTION(op, name, unused) \
    FS_INLINE void op##_##name##_one(char *to, const char *from, int64_t length) \
    { \
        (void)length; \
        uint16_t a, b; \
        memcpy(&a, to, sizeof a); \
        memcpy(&b, from, sizeof b); \
        a = fs_##name##_narrow(SCALAR_##op(fs_##name##_widen(a), fs_##name##_widen(b))); \
        memcpy(to, &a, sizeof a); \
    } \
    SCALAR_KERNEL(op, name, sizeof(uint16_t))

REAL(HALF_REDUCTION, f16, )
REAL(HALF_REDUCTION, bf16, )

/* C's own product, which takes care over infinities, exists only for its own types. */
#define C_PRODUCT(T, a, b) \
    T _Complex left, right; \
    memcpy(&left, a, sizeof left); \
    memcpy(&right, b, sizeof right); \
    left *= right; \
    memcpy(a, &left, sizeof left)
#define PLAIN_PRODUCT(T, a, b) \
    T real = a[0] * b[0] - a[1] * b[1]; \
    a[1] = a[0] * b[1] + a[1] * b[0]; \
    a[0] = real
#define HALF_PRODUCT(T, a, b) \
    float left[] = {fs_f16_widen(a[0]), fs_f16_widen(a[1])}; \
    float right[] = {fs_f16_widen(b[0]), fs_f16_widen(b[1])}; \
    PLAIN_PRODUCT(float, left, right); \
    a[0] = fs_f16_narrow(left[0]); \
    a[1] = fs_f16_narrow(left[1])

/* In bulk, a complex sum is a sum of twice as many reals. */
#define COMPLEX_REDUCTIONS(name, real_name, T, PRODUCT) \
    FS_INLINE void sum_##name##_one(char *to, const char *from, int64_t length) \
    { \
        sum_##real_name##_one(to, from, length); \
        sum_##real_name##_one(to + sizeof(T), from + sizeof(T), length); \
    } \
    FS_INLINE void prod_##name##_one(char *to, const char *from, int64_t length) \
    { \
        (void)length; \
        T a[2], b[2]; \
        memcpy(a, to, sizeof a); \
        memcpy(b, from, sizeof b); \
        PRODUCT(T, a, b); \
        memcpy(to, &a[0], VALUE_BYTES(T)); \
        memcpy(to + sizeof(T), &a[1], VALUE_BYTES(T)); \
    } \
    SCALAR_KERNEL(prod, name, 2 * sizeof(T))

COMPLEX_REDUCTIONS(f16_complex, f16, uint16_t, HALF_PRODUCT)
COMPLEX_REDUCTIONS(f32_complex, f32, float, C_PRODUCT)
COMPLEX_REDUCTIONS(f64_complex, f64, double, C_PRODUCT)
COMPLEX_REDUCTIONS(long_double_complex, long_double, long double, C_PRODUCT)
COMPLEX_REDUCTIONS(f128_complex, f128, float128_t, PLAIN_PRODUCT)

#define PAIR_REDUCTION(op, beats, name, Value, Index) \
    FS_INLINE void op##_##name##_one(char *to, const char *from, int64_t length) \
    { \
        (void)length; \
        Value a, b; \
        Index a_index, b_index; \
        memcpy(&a, to, sizeof a); \
        memcpy(&b, from, sizeof b); \
        memcpy(&a_index, to + sizeof a, sizeof a_index); \
        memcpy(&b_index, from + sizeof b, sizeof b_index); \
        if (b beats a) \
            memmove(to, from, VALUE_BYTES(Value)); \
        if (b beats a || (b == a && b_index < a_index)) \
            memcpy(to + sizeof a, &b_index, sizeof b_index); \
    } \
    SCALAR_KERNEL(op, name, sizeof(Value) + sizeof(Index))

#define PAIRS(X, ...) \
    X(SHORT_INT, short, int, __VA_ARGS__) \
    X(INT_INT, int, int, __VA_ARGS__) \
    X(LONG_INT, long, int, __VA_ARGS__) \
    X(FLOAT_INT, float, int, __VA_ARGS__) \
    X(DOUBLE_INT, double, int, __VA_ARGS__) \
    X(LONG_DOUBLE_INT, long double, int, __VA_ARGS__) \
    X(FLOAT_FLOAT, float, float, __VA_ARGS__) \
    X(DOUBLE_DOUBLE, double, double, __VA_ARGS__)

#define PAIR_REDUCTIONS(NAME, Value, Index, unused) \
    PAIR_REDUCTION(minloc, <, NAME, Value, Index) PAIR_REDUCTION(maxloc, >, NAME, Value, Index)
PAIRS(PAIR_REDUCTIONS, )

#define OP_minloc FARSIDE_OP_MINLOC
#define OP_maxloc FARSIDE_OP_MAXLOC
#define PAIR_ROW(NAME, Value, Index, ROW, suffix) \
    ROW(NAME, CELL(minloc, NAME, suffix) CELL(maxloc, NAME, suffix))
#define SCALAR_ROWS(ROW, suffix) \
    ROW(LONG_DOUBLE, REAL(CELL, long_double, suffix)) \
    ROW(FLOAT128, REAL(CELL, f128, suffix)) \
    ROW(FLOAT16, REAL(CELL, f16, suffix)) \
    ROW(BFLOAT16, REAL(CELL, bf16, suffix)) \
    ROW(INT128, INTEGER_CELLS(i128, u128, suffix)) \
    ROW(UINT128, INTEGER_CELLS(u128, u128, suffix)) \
    PAIRS(PAIR_ROW, ROW, suffix)

const fs_kernels_t fs_kernels_portable = {
    COPY_KERNELS,
    {
        [FARSIDE_ELEMENT_FLOAT16_COMPLEX] = {sum_f16_runs, prod_f16_complex_runs},
        [FARSIDE_ELEMENT_FLOAT_COMPLEX] = {sum_f32_runs, prod_f32_complex_runs},
        [FARSIDE_ELEMENT_DOUBLE_COMPLEX] = {sum_f64_runs, prod_f64_complex_runs},
        [FARSIDE_ELEMENT_LONG_DOUBLE_COMPLEX] = {sum_long_double_runs,
                                                 prod_long_double_complex_runs},
        [FARSIDE_ELEMENT_FLOAT128_COMPLEX] = {sum_f128_runs, prod_f128_complex_runs},
        VECTOR_ROWS(KERNEL_ROW, runs) SCALAR_ROWS(KERNEL_ROW, runs) //
    },
};

/* Single elements. */

#define SINGLE(op, name, unused) \
    static void op##_##name##_single(void *target, const void *origin) \
    { \
        op##_##name##_one(target, origin, 0); \
    }
#define PAIR_SINGLES(NAME, Value, Index, unused) SINGLE(minloc, NAME, ) SINGLE(maxloc, NAME, )
#define REPLACE(NAME, text, packed, padded) \
    static void replace_##NAME(void *target, const void *origin) \
    { \
        memmove(target, origin, packed); \
    }

VECTOR_REDUCTIONS(SINGLE)
REAL(SINGLE, long_double, )
REAL(SINGLE, f128, )
REAL(SINGLE, f16, )
REAL(SINGLE, bf16, )
INTEGERS(SINGLE, 128)
ARITHMETIC(SINGLE, f16_complex, )
ARITHMETIC(SINGLE, f32_complex, )
ARITHMETIC(SINGLE, f64_complex, )
ARITHMETIC(SINGLE, long_double_complex, )
ARITHMETIC(SINGLE, f128_complex, )
PAIRS(PAIR_SINGLES, )
FS_ELEMENTS(REPLACE)

static void keep(void *target, const void *origin)
{
    (void)target;
    (void)origin;
}

#define SINGLE_ROW(NAME, ...) \
    KERNEL_ROW(NAME, [FARSIDE_OP_REPLACE] = replace_##NAME, [FARSIDE_OP_NO_OP] = keep, __VA_ARGS__)
#define COMPLEX_ROWS(ROW, suffix) \
    ROW(FLOAT16_COMPLEX, ARITHMETIC(CELL, f16_complex, suffix)) \
    ROW(FLOAT_COMPLEX, ARITHMETIC(CELL, f32_complex, suffix)) \
    ROW(DOUBLE_COMPLEX, ARITHMETIC(CELL, f64_complex, suffix)) \
    ROW(LONG_DOUBLE_COMPLEX, ARITHMETIC(CELL, long_double_complex, suffix)) \
    ROW(FLOAT128_COMPLEX, ARITHMETIC(CELL, f128_complex, suffix))

const fs_reduce_one_t fs_reduce_one[FS_ELEMENT_COUNT][FS_OP_COUNT] = {VECTOR_ROWS(
    SINGLE_ROW, single) SCALAR_ROWS(SINGLE_ROW, single) COMPLEX_ROWS(SINGLE_ROW, single)};

/* NOLINTEND(bugprone-macro-parentheses) */
