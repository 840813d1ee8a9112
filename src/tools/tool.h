/* What all the tools share: how they end, and memory that they cannot do without. */
#ifndef FS_TOOLS_TOOL_H
#define FS_TOOLS_TOOL_H

#include <stddef.h>

#include <farside/status.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

enum { EXIT_USAGE = 2 };

/* Prints the message after the tool's name, and exits. */
_Noreturn void die(int exit_status, const char *pattern, ...) PRINTF_LIKE(2, 3);

/* The same for a bad command line, pointing to --help. */
_Noreturn void die_of_usage(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* For what getopt_long() returns on a bad option; its option string must start with a colon. */
_Noreturn void die_of_option(int returned, char *const *argv);

/* Dies if standard output could not be written. */
void check_output(void);

/* The same, and otherwise exits with success. */
_Noreturn void exit_after_output(void);

_Noreturn void exit_with_version(void);

/* Dies of a bad FARSIDE_* setting: once, where otherwise every rank would. */
void check_settings(void);

static inline void must(farside_status_t status)
{
    if (__builtin_expect(status != FARSIDE_OK, 0))
        die(1, "%s (%s)", farside_last_error(), farside_status_name(status));
}

/* Zeroed memory for free(); never null. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* A string for free(); never null. */
char *format(const char *pattern, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

#endif
