#include "base/log.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

void fs_log(const char *format, ...)
{
    char host[HOST_NAME_MAX + 1] = "";
    char text[1024];
    gethostname(host, sizeof host - 1);
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "farside[%s:%d]: %s\n", host, (int)getpid(), text);
}
