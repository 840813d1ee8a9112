/* Seeded random numbers (SplitMix64), so that a failure can be run again. */
#ifndef SYSTEM_RANDOM_H
#define SYSTEM_RANDOM_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct {
    uint64_t state;
} random_t;

static inline uint64_t random_bits(random_t *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

/* One of many unrelated sequences that follow from a seed. */
static inline random_t random_stream(uint64_t seed, int64_t stream)
{
    random_t random = {seed};
    random.state = random_bits(&random) ^ (uint64_t)stream;
    return (random_t){random_bits(&random)};
}

static inline int64_t random_below(random_t *random, int64_t limit)
{
    return limit > 1 ? (int64_t)(random_bits(random) % (uint64_t)limit) : 0;
}

static inline bool one_in(random_t *random, int64_t chances)
{
    return random_below(random, chances) == 0;
}

static inline void random_fill(random_t *random, void *memory, int64_t bytes)
{
    int64_t at = 0;
    for (uint64_t bits; at + 8 <= bytes; at += 8) {
        bits = random_bits(random);
        memcpy((uint8_t *)memory + at, &bits, 8);
    }
    for (; at < bytes; at++)
        ((uint8_t *)memory)[at] = (uint8_t)random_bits(random);
}

#endif
