/* Checks. One that fails says where and why, and ends the process. */
#ifndef SYSTEM_CHECK_H
#define SYSTEM_CHECK_H

#include <farside/farside.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define KIB ((int64_t)1 << 10)
#define MIB ((int64_t)1 << 20)
#define GIB ((int64_t)1 << 30)

#define FAIL(...) check_fail(__FILE__, __LINE__, __VA_ARGS__)
#define CHECK(condition) check_true(__FILE__, __LINE__, #condition, condition)
#define CHECK_EQ(got, wanted) \
    check_equal(__FILE__, __LINE__, #got, (int64_t)(got), (int64_t)(wanted))
#define CHECK_BELOW(got, limit) \
    check_below(__FILE__, __LINE__, #got, (int64_t)(got), (int64_t)(limit))
#define CHECK_SAME(got, wanted, bytes) check_same(__FILE__, __LINE__, #got, got, wanted, bytes)
#define CHECK_FILLED(got, byte, bytes) check_filled(__FILE__, __LINE__, #got, got, byte, bytes)
#define CHECK_SERIES(got, count, first, step) \
    check_series(__FILE__, __LINE__, #got, got, count, first, step)
#define OK(call) check_ok(__FILE__, __LINE__, #call, call)

/* The call must return `status`, with a message that holds each of the texts that follow. */
#define FAILS(call, status, ...) \
    check_error(__FILE__, __LINE__, #call, call, status, (const char *[]){__VA_ARGS__, NULL})

/* Says what the process is doing, for the message of a check that fails. */
__attribute__((format(printf, 1, 2))) void check_note(const char *format, ...);

__attribute__((format(printf, 3, 4))) _Noreturn void check_fail(const char *file, int line,
                                                                const char *format, ...);
void check_equal(const char *file, int line, const char *what, int64_t got, int64_t wanted);
void check_below(const char *file, int line, const char *what, int64_t got, int64_t limit);
void check_same(const char *file, int line, const char *what, const void *got, const void *wanted,
                int64_t bytes);
void check_filled(const char *file, int line, const char *what, const void *got, int byte,
                  int64_t bytes);
void check_series(const char *file, int line, const char *what, const int64_t *got, int64_t count,
                  int64_t first, int64_t step);
void check_error(const char *file, int line, const char *call, farside_status_t got,
                 farside_status_t wanted, const char *const *texts);

static inline void check_true(const char *file, int line, const char *what, bool holds)
{
    if (!holds)
        check_fail(file, line, "%s does not hold", what);
}

static inline void check_ok(const char *file, int line, const char *call, farside_status_t status)
{
    if (status != FARSIDE_OK)
        check_fail(file, line, "%s gave %s: %s", call, farside_status_name(status),
                   farside_last_error());
}

/* Memory from malloc, filled with `byte`. */
void *filled(int64_t bytes, int byte);

#endif
