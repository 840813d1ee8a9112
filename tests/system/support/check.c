#include "check.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

void check_equal(const char *file, int line, const char *what, int64_t got, int64_t wanted)
{
    if (got != wanted)
        check_fail(file, line, "%s is %" PRId64 ", not %" PRId64, what, got, wanted);
}

void check_below(const char *file, int line, const char *what, int64_t got, int64_t limit)
{
    if (got >= limit)
        check_fail(file, line, "%s is %" PRId64 ", not below %" PRId64, what, got, limit);
}

static _Noreturn void wrong_byte(const char *file, int line, const char *what, int64_t at, int got,
                                 int wanted)
{
    check_fail(file, line, "byte %" PRId64 " of %s is %#x, not %#x", at, what, got, wanted);
}

void check_same(const char *file, int line, const char *what, const void *got, const void *wanted,
                int64_t bytes)
{
    const uint8_t *left = got, *right = wanted;
    if (bytes == 0 || memcmp(got, wanted, (size_t)bytes) == 0)
        return;
    int64_t at = 0;
    while (at < bytes - 1 && left[at] == right[at])
        at++;
    wrong_byte(file, line, what, at, left[at], right[at]);
}

void check_filled(const char *file, int line, const char *what, const void *got, int byte,
                  int64_t bytes)
{
    const uint8_t *data = got;
    if (bytes == 0 || (data[0] == (uint8_t)byte && memcmp(data, data + 1, (size_t)bytes - 1) == 0))
        return;
    int64_t at = 0;
    while (at < bytes - 1 && data[at] == (uint8_t)byte)
        at++;
    wrong_byte(file, line, what, at, data[at], (uint8_t)byte);
}

void check_series(const char *file, int line, const char *what, const int64_t *got, int64_t count,
                  int64_t first, int64_t step)
{
    /* From the end, which is what a transfer that is still under way writes last. */
    for (int64_t i = count - 1; i >= 0; i--)
        if (got[i] != first + i * step)
            check_fail(file, line, "word %" PRId64 " of %s is %" PRId64 ", not %" PRId64, i, what,
                       got[i], first + i * step);
}

void check_error(const char *file, int line, const char *call, farside_status_t got,
                 farside_status_t wanted, const char *const *texts)
{
    const char *message = got == FARSIDE_OK ? "" : farside_last_error();
    if (got != wanted)
        check_fail(file, line, "%s gave %s, not %s: %s", call, farside_status_name(got),
                   farside_status_name(wanted), message);
    for (; *texts; texts++)
        if (!strstr(message, *texts))
            check_fail(file, line, "the message of %s lacks \"%s\": %s", call, *texts, message);
}

void *filled(int64_t bytes, int byte)
{
    void *memory = malloc(bytes > 0 ? (size_t)bytes : 1);
    CHECK(memory != NULL);
    return memset(memory, byte, (size_t)bytes);
}
