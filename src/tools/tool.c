#include "tool.h"

#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <farside/inspect.h>

enum { MESSAGE_BYTES = 2048 };

/* In one write, since several ranks may complain at once. */
static void complain(const char *pattern, va_list arguments)
{
    char message[MESSAGE_BYTES];
    vsnprintf(message, sizeof message, pattern, arguments);
    fflush(stdout);
    fprintf(stderr, "%s: %s\n", program_invocation_short_name, message);
}

void die(int exit_status, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    complain(pattern, arguments);
    va_end(arguments);
    exit(exit_status);
}

void die_of_usage(const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    complain(pattern, arguments);
    va_end(arguments);
    fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
    exit(EXIT_USAGE);
}

void die_of_option(int returned, char *const *argv)
{
    const char *word = argv[optind - 1];
    if (returned == ':')
        die_of_usage("%s needs a value", word);
    if (optopt && strncmp(word, "--", 2) != 0)
        die_of_usage("unknown option -%c", optopt);
    die_of_usage("unknown or ambiguous option %s", word);
}

void check_output(void)
{
    if (fflush(stdout) != 0 || ferror(stdout))
        die(EXIT_FAILURE, "cannot write the output");
}

void exit_after_output(void)
{
    check_output();
    exit(EXIT_SUCCESS);
}

void exit_with_version(void)
{
    printf("%s %s\n", program_invocation_short_name, farside_version());
    exit_after_output();
}

static void ignore_setting(void *arg, const farside_setting_t *setting)
{
    (void)arg;
    (void)setting;
}

void check_settings(void)
{
    must(farside_settings_visit(ignore_setting, NULL));
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size ? size : 1);
    if (!memory)
        die(EXIT_FAILURE, "no memory for %zu items of %zu bytes", count, size);
    return memory;
}

char *format(const char *pattern, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&text, pattern, arguments);
    va_end(arguments);
    if (length < 0)
        die(EXIT_FAILURE, "no memory for a string");
    return text;
}
