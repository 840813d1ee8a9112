/* What every unit test includes. */
#ifndef FS_TESTS_UNIT_H
#define FS_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "base/status.h"

/* CMocka leaves a failed test by longjmp, but does not tell the compiler or the analyser. */
#define FAIL_TEST(...) \
    do { \
        fail_msg(__VA_ARGS__); \
        abort(); \
    } while (0)

#define REQUIRE(condition) \
    do { \
        if (!(condition)) \
            FAIL_TEST("%s is false", #condition); \
    } while (0)

/* The call fails with `status`, and its message contains `words`. */
#define assert_fails(call, status, words) \
    do { \
        farside_status_t got_ = (call); \
        if (got_ != (status) || (got_ != FARSIDE_OK && !strstr(farside_last_error(), (words)))) \
            FAIL_TEST("%s gave %s (%s), not %s (%s)", #call, farside_status_name(got_), \
                      got_ ? farside_last_error() : "", farside_status_name(status), (words)); \
    } while (0)

#define assert_ok(call) assert_fails(call, FARSIDE_OK, "")

/* Seeded, so that every run is the same. */
static inline uint64_t random_bits(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 31)) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ (bits >> 32);
}

/* Both ends are included. */
static inline int64_t random_between(uint64_t *seed, int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits(seed) % (uint64_t)(high - low + 1));
}

static inline void random_fill(uint64_t *seed, void *memory, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t bits = random_bits(seed);
        memcpy((char *)memory + at, &bits, bytes - at < sizeof bits ? bytes - at : sizeof bits);
    }
}

#endif
