/*
 * The kernels that gain from vectors. A source file includes this once, having defined
 * VECTOR_BYTES, and TARGET as the attribute that selects its instruction set.
 */
#include <string.h>

#include "base/bytes.h"
#include "layout/cursor.h"
#include "layout/kernel.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): arguments are types and names. */

typedef void (*run_step_t)(char *to, const char *from, int64_t length);

/* `step` is a constant wherever these two are inlined, so it is inlined in turn. */
FS_INLINE TARGET void each_run(const fs_lane_t *to_lane, const fs_lane_t *from_lane, int64_t length,
                               int64_t count, run_step_t step)
{
    fs_lane_t to = *to_lane, from = *from_lane;
    for (int64_t i = 0; i < count; i++) {
        step(to.offsets ? fs_offset(to.base, to.offsets[i]) : to.base,
             from.offsets ? fs_offset(from.base, from.offsets[i]) : from.base, length);
        to.base = fs_offset(to.base, to.stride);
        from.base = fs_offset(from.base, from.stride);
    }
}

/* Four runs share one advance of each base, so that no address waits for the one before. */
FS_INLINE TARGET void each_four(fs_lane_t to, fs_lane_t from, int64_t length, int64_t count,
                                run_step_t step)
{
    int64_t i = 0;
    for (; i < count - 3; i += 4) {
#pragma GCC unroll 4
        for (int64_t k = 0; k < 4; k++)
            step(fs_offset(to.base, to.offsets ? to.offsets[i + k] : k * to.stride),
                 fs_offset(from.base, from.offsets ? from.offsets[i + k] : k * from.stride),
                 length);
        to.base = fs_offset(to.base, fs_stride_offset(4, to.stride));
        from.base = fs_offset(from.base, fs_stride_offset(4, from.stride));
    }
    to.offsets = to.offsets ? to.offsets + i : NULL;
    from.offsets = from.offsets ? from.offsets + i : NULL;
    each_run(&to, &from, length, count - i, step);
}

/* For runs so short that the loop around them counts. Each common pair of lanes has its own. */
FS_INLINE TARGET void each_short_run(const fs_lane_t *to, const fs_lane_t *from, int64_t length,
                                     int64_t count, run_step_t step)
{
    fs_lane_t to_strided = {to->base, to->stride, NULL};
    fs_lane_t from_strided = {from->base, from->stride, NULL};
    if (!to->offsets && !from->offsets)
        each_four(to_strided, from_strided, length, count, step);
    else if (!from->offsets)
        each_four((fs_lane_t){to->base, 0, to->offsets}, from_strided, length, count, step);
    else if (!to->offsets)
        each_four(to_strided, (fs_lane_t){from->base, 0, from->offsets}, length, count, step);
    else
        each_run(to, from, length, count, step);
}

/* Copying. */

typedef char chunk_t __attribute__((vector_size(VECTOR_BYTES), aligned(1), may_alias));

enum { LONGEST_INLINE_COPY = 1024 };

FS_INLINE TARGET void copy_fixed(char *to, const char *from, int64_t length)
{
    if (length < VECTOR_BYTES) {
        memmove(to, from, length);
        return;
    }
#pragma GCC unroll 8
    for (int64_t at = 0; at < length; at += VECTOR_BYTES)
        *(chunk_t *)(to + at) = *(const chunk_t *)(from + at);
}

/* From `width` to twice as many bytes, as two moves that may overlap. */
#define COPY_ENDS(width) \
    FS_INLINE TARGET void copy_ends_##width(char *to, const char *from, int64_t length) \
    { \
        copy_fixed(to, from, width); \
        copy_fixed(to + length - width, from + length - width, width); \
    }
COPY_ENDS(2)
COPY_ENDS(4)
COPY_ENDS(8)
COPY_ENDS(16)
COPY_ENDS(32)
COPY_ENDS(64)

FS_INLINE TARGET void copy_medium(char *to, const char *from, int64_t length)
{
    for (int64_t at = 0; at < length - 128; at += 128)
        copy_fixed(to + at, from + at, 128);
    copy_fixed(to + length - 128, from + length - 128, 128);
}

/*
 * Copies most of the lines from `at` on, fetching well ahead, since the processor's own prefetcher
 * stops at each page. From memory, two streams at once are faster still. Returns where it ends.
 */
FS_INLINE TARGET int64_t copy_lines_ahead(char *to, const char *from, int64_t at, int64_t length)
{
    enum { AHEAD = 2048, TWO_STREAMS_FROM = 2 << 20 };
    if (length >= TWO_STREAMS_FROM) {
        int64_t half = (length - at) / 2 & -(int64_t)FS_CACHE_LINE;
        for (int64_t end = at + half; at < end; at += FS_CACHE_LINE) {
            copy_fixed(to + at, from + at, FS_CACHE_LINE);
            copy_fixed(to + at + half, from + at + half, FS_CACHE_LINE);
        }
        at += half;
    }
    for (; at < length - AHEAD; at += FS_CACHE_LINE) {
        __builtin_prefetch(from + at + AHEAD);
        fs_prefetch_for_write(to + at + AHEAD);
        copy_fixed(to + at, from + at, FS_CACHE_LINE);
    }
    return at;
}

static FS_NOINLINE TARGET void copy_lines(char *to, const char *from, int64_t length)
{
    copy_fixed(to, from, FS_CACHE_LINE);
    int64_t at = (int64_t)(-(uintptr_t)to % FS_CACHE_LINE);
    /* AMD's cores with AVX-512 fetch ahead better alone: the help costs them 10 to 30%. */
    if (VECTOR_BYTES < 64)
        at = copy_lines_ahead(to, from, at, length);
    for (; at < length - FS_CACHE_LINE; at += FS_CACHE_LINE)
        copy_fixed(to + at, from + at, FS_CACHE_LINE);
    copy_fixed(to + length - FS_CACHE_LINE, from + length - FS_CACHE_LINE, FS_CACHE_LINE);
}

/*
 * On AMD's cores with AVX-512 the string instruction writes lines without reading them, and so is
 * twice as fast where another core has them. It crawls if `to` lies just past `from` in its page.
 */
FS_INLINE TARGET bool copy_as_string(char *to, const char *from, int64_t length)
{
#if VECTOR_BYTES == 64 && defined(__x86_64__)
    if (length >= FS_LONG_PUT && ((uintptr_t)to - (uintptr_t)from - 1) % 4096 >= FS_CACHE_LINE) {
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(length) : : "memory");
        return true;
    }
#endif
    (void)to, (void)from, (void)length;
    return false;
}

FS_INLINE TARGET bool suits_loop(const char *to, const char *from, int64_t length)
{
    return VECTOR_BYTES > 16 && fs_lie_apart(to, from, (size_t)length) &&
           fs_loop_beats_memcpy(length);
}

/* If the writer and the reader of a long stream both use the string instruction, it is half as
 * fast. */
static TARGET void copy_received(char *to, const char *from, int64_t length)
{
    if (suits_loop(to, from, length))
        copy_lines(to, from, length);
    else
        memmove(to, from, length);
}

FS_INLINE TARGET void copy_long(char *to, const char *from, int64_t length)
{
    if (!suits_loop(to, from, length))
        memmove(to, from, length);
    else if (!copy_as_string(to, from, length))
        copy_lines(to, from, length);
}

static TARGET void copy_runs(const fs_lane_t *to, const fs_lane_t *from, int64_t length,
                             int64_t count)
{
    if (length == 8)
        each_short_run(to, from, 8, count, copy_fixed);
    else if (length > LONGEST_INLINE_COPY)
        each_run(to, from, length, count, copy_long);
    else if (length > 128)
        each_run(to, from, length, count, copy_medium);
    else if (length > 64)
        each_run(to, from, length, count, copy_ends_64);
    else if (length > 32)
        each_short_run(to, from, length, count, copy_ends_32);
    else if (length == 32)
        each_short_run(to, from, 32, count, copy_fixed);
    else if (length > 16)
        each_short_run(to, from, length, count, copy_ends_16);
    else if (length == 16)
        each_short_run(to, from, 16, count, copy_fixed);
    else if (length > 8)
        each_short_run(to, from, length, count, copy_ends_8);
    else if (length > 4)
        each_short_run(to, from, length, count, copy_ends_4);
    else if (length == 4)
        each_short_run(to, from, 4, count, copy_fixed);
    else if (length == 3)
        each_short_run(to, from, 3, count, copy_ends_2);
    else if (length == 2)
        each_short_run(to, from, 2, count, copy_fixed);
    else
        each_short_run(to, from, 1, count, copy_fixed);
}

/* Reducing. Each operation has a form for scalars and one for vectors, whose tests give masks. */

#define SELECT(mask, yes, no) \
    (__typeof__(yes))(((mask) & (__typeof__(mask))(yes)) | (~(mask) & (__typeof__(mask))(no)))
#define TRUTH(like, mask) (__typeof__(like))(-(mask))

#define SCALAR_sum(a, b) (a + b)
#define VECTOR_sum(a, b) (a + b)
#define SCALAR_prod(a, b) (1u * a * b) /* unsigned, or 16-bit factors could overflow an int */
#define VECTOR_prod(a, b) (a * b)
#define SCALAR_min(a, b) (b < a ? b : a)
#define VECTOR_min(a, b) SELECT(b < a, b, a)
#define SCALAR_max(a, b) (b > a ? b : a)
#define VECTOR_max(a, b) SELECT(b > a, b, a)
#define SCALAR_land(a, b) ((a != 0) & (b != 0))
#define VECTOR_land(a, b) TRUTH(a, (a != 0) & (b != 0))
#define SCALAR_lor(a, b) ((a | b) != 0)
#define VECTOR_lor(a, b) TRUTH(a, (a | b) != 0)
#define SCALAR_lxor(a, b) ((a != 0) ^ (b != 0))
#define VECTOR_lxor(a, b) TRUTH(a, (a != 0) ^ (b != 0))
#define SCALAR_band(a, b) (a & b)
#define VECTOR_band(a, b) (a & b)
#define SCALAR_bor(a, b) (a | b)
#define VECTOR_bor(a, b) (a | b)
#define SCALAR_bxor(a, b) (a ^ b)
#define VECTOR_bxor(a, b) (a ^ b)
#define SCALAR_replace(a, b) ((void)a, b)
#define VECTOR_replace(a, b) ((void)a, b)

#define VECTOR_REDUCTION(op, name, T) \
    FS_INLINE TARGET void op##_##name##_one(char *to, const char *from, int64_t length) \
    { \
        (void)length; \
        T a, b; \
        memcpy(&a, to, sizeof a); \
        memcpy(&b, from, sizeof b); \
        a = (T)SCALAR_##op(a, b); \
        memcpy(to, &a, sizeof a); \
    } \
    FS_INLINE TARGET void op##_##name##_vector(char *to, const char *from) \
    { \
        typedef T vector_t __attribute__((vector_size(VECTOR_BYTES))); \
        vector_t a = (vector_t) * (const chunk_t *)to, b = (vector_t) * (const chunk_t *)from; \
        *(chunk_t *)to = (chunk_t)VECTOR_##op(a, b); \
    } \
    FS_INLINE TARGET void op##_##name##_half(char *to, const char *from) \
    { \
        typedef T vector_t __attribute__((vector_size(VECTOR_BYTES / 2))); \
        vector_t a, b; \
        memcpy(&a, to, sizeof a); \
        memcpy(&b, from, sizeof b); \
        a = VECTOR_##op(a, b); \
        memcpy(to, &a, sizeof a); \
    } \
    FS_INLINE TARGET void op##_##name##_run(char *to, const char *from, int64_t length) \
    { \
        int64_t at = 0; \
        for (; at <= length - 2 * VECTOR_BYTES; at += 2 * VECTOR_BYTES) { \
            op##_##name##_vector(to + at, from + at); \
            op##_##name##_vector(to + at + VECTOR_BYTES, from + at + VECTOR_BYTES); \
        } \
        if (length & VECTOR_BYTES) { \
            op##_##name##_vector(to + at, from + at); \
            at += VECTOR_BYTES; \
        } \
        if (VECTOR_BYTES > 32 && (length & 32)) { \
            op##_##name##_half(to + at, from + at); \
            at += 32; \
        } \
        for (; at < length; at += sizeof(T)) \
            op##_##name##_one(to + at, from + at, sizeof(T)); \
    } \
    static TARGET void op##_##name##_runs(const fs_lane_t *to, const fs_lane_t *from, \
                                          int64_t length, int64_t count) \
    { \
        if (length == sizeof(T)) \
            each_short_run(to, from, length, count, op##_##name##_one); \
        else \
            each_run(to, from, length, count, op##_##name##_run); \
    }

#define ARITHMETIC(X, name, T) X(sum, name, T) X(prod, name, T)
#define ORDER(X, name, T) X(min, name, T) X(max, name, T)
#define LOGIC(X, name, T) X(land, name, T) X(lor, name, T) X(lxor, name, T)
#define BITS(X, name, T) X(band, name, T) X(bor, name, T) X(bxor, name, T)
#define REAL(X, name, T) ARITHMETIC(X, name, T) ORDER(X, name, T)

/* Signed integers share the unsigned kernels, which wrap, wherever the bits come out the same. */
#define INTEGERS(X, bits) \
    REAL(X, u##bits, uint##bits##_t) \
    LOGIC(X, u##bits, uint##bits##_t) \
    BITS(X, u##bits, uint##bits##_t) ORDER(X, i##bits, int##bits##_t)

/* X(op, name, T) for each of them. */
#define VECTOR_REDUCTIONS(X) \
    INTEGERS(X, 8) \
    INTEGERS(X, 16) INTEGERS(X, 32) INTEGERS(X, 64) REAL(X, f32, float) REAL(X, f64, double)

VECTOR_REDUCTIONS(VECTOR_REDUCTION)

VECTOR_REDUCTION(replace, u16, uint16_t)
VECTOR_REDUCTION(replace, u32, uint32_t)
VECTOR_REDUCTION(replace, u64, uint64_t)
#define COPY_KERNELS \
    copy_runs, copy_received, \
    { \
        replace_u16_runs, replace_u32_runs, replace_u64_runs \
    }

/* Rows of a table by element and operation, whose functions' names end in `suffix`. */
#define OP_sum FARSIDE_OP_SUM
#define OP_prod FARSIDE_OP_PROD
#define OP_min FARSIDE_OP_MIN
#define OP_max FARSIDE_OP_MAX
#define OP_land FARSIDE_OP_LAND
#define OP_lor FARSIDE_OP_LOR
#define OP_lxor FARSIDE_OP_LXOR
#define OP_band FARSIDE_OP_BAND
#define OP_bor FARSIDE_OP_BOR
#define OP_bxor FARSIDE_OP_BXOR
#define CELL(op, name, suffix) [OP_##op] = op##_##name##_##suffix,
#define INTEGER_CELLS(ordered, name, suffix) \
    ARITHMETIC(CELL, name, suffix) \
    ORDER(CELL, ordered, suffix) LOGIC(CELL, name, suffix) BITS(CELL, name, suffix)

#define VECTOR_ROWS(ROW, suffix) \
    ROW(BYTE, BITS(CELL, u8, suffix)) \
    ROW(BOOL, LOGIC(CELL, u8, suffix)) \
    ROW(INT8, INTEGER_CELLS(i8, u8, suffix)) \
    ROW(INT16, INTEGER_CELLS(i16, u16, suffix)) \
    ROW(INT32, INTEGER_CELLS(i32, u32, suffix)) \
    ROW(INT64, INTEGER_CELLS(i64, u64, suffix)) \
    ROW(UINT8, INTEGER_CELLS(u8, u8, suffix)) \
    ROW(UINT16, INTEGER_CELLS(u16, u16, suffix)) \
    ROW(UINT32, INTEGER_CELLS(u32, u32, suffix)) \
    ROW(UINT64, INTEGER_CELLS(u64, u64, suffix)) \
    ROW(FLOAT, REAL(CELL, f32, suffix)) \
    ROW(DOUBLE, REAL(CELL, f64, suffix))

#define KERNEL_ROW(NAME, ...) [FARSIDE_ELEMENT_##NAME] = {__VA_ARGS__},

/* NOLINTEND(bugprone-macro-parentheses) */
