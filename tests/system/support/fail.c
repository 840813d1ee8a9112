/* How a failed check ends a real process. The simulation has its own way. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "world.h"

static _Thread_local char note[256];

void check_note(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(note, sizeof note, format, args);
    va_end(args);
}

void check_fail(const char *file, int line, const char *format, ...)
{
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    printf("%s:%d: rank %d%s%s: %s\n", file, line, world.rank, *note ? ", " : "", note, text);
    fflush(stdout);
    _exit(EXIT_FAILURE);
}
