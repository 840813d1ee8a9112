/*
 * 16-bit reals, which not every compiler has. A float holds each exactly, and has so many digits
 * that a sum or product which is rounded through it comes out as if rounded once.
 */
#ifndef FS_LAYOUT_HALF_H
#define FS_LAYOUT_HALF_H

#include <stdint.h>
#include <string.h>

enum {
    FS_F32_INFINITY = 0x7f800000,
    FS_F16_INFINITY = 0x7c00,
    FS_F16_SMALLEST_NORMAL = 0x400,
    FS_F16_MISSING_DIGITS = 13,
    FS_F16_REBIAS = (127 - 15) << 23
};

static inline uint32_t fs_f32_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float fs_f32_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* To the nearest, and from a tie to the even one. */
static inline uint16_t fs_round_off(uint32_t bits, int digits)
{
    return (uint16_t)((bits + (1U << (digits - 1)) - 1 + (bits >> digits & 1)) >> digits);
}

static inline float fs_f16_widen(uint16_t half)
{
    uint32_t magnitude = half & 0x7fffU, bits = magnitude << FS_F16_MISSING_DIGITS;
    if (magnitude >= FS_F16_INFINITY)
        bits |= FS_F32_INFINITY;
    else if (magnitude >= FS_F16_SMALLEST_NORMAL)
        bits += FS_F16_REBIAS;
    else
        bits = fs_f32_bits((float)magnitude * 0x1p-24F);
    return fs_f32_of_bits((half & 0x8000U) << 16 | bits);
}

static inline uint16_t fs_f16_narrow(float value)
{
    uint32_t bits = fs_f32_bits(value) & 0x7fffffffU, half;
    float magnitude = fs_f32_of_bits(bits);
    if (bits > FS_F32_INFINITY)
        half = FS_F16_INFINITY | 0x200 | (bits >> FS_F16_MISSING_DIGITS & 0x3ff);
    else if (magnitude >= 0x1p16F)
        half = FS_F16_INFINITY;
    else if (magnitude >= 0x1p-14F)
        half = fs_round_off(bits - FS_F16_REBIAS, FS_F16_MISSING_DIGITS);
    else /* The last digit of 0.5 is worth what that of a subnormal half is. */
        half = fs_f32_bits(magnitude + 0.5F) - fs_f32_bits(0.5F);
    return (uint16_t)((fs_f32_bits(value) >> 16 & 0x8000) | half);
}

static inline float fs_bf16_widen(uint16_t half)
{
    return fs_f32_of_bits((uint32_t)half << 16);
}

static inline uint16_t fs_bf16_narrow(float value)
{
    uint32_t bits = fs_f32_bits(value);
    return (bits & 0x7fffffffU) > FS_F32_INFINITY ? (uint16_t)(bits >> 16 | 0x40)
                                                  : fs_round_off(bits, 16);
}

#endif
