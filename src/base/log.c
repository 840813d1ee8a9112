#include "base/log.h"

#include <ctype.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

void farside_log(const char *format, ...)
{
    char host[HOST_NAME_MAX + 1] = "";
    char text[1024];
    gethostname(host, sizeof host - 1);
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    /* A window's name is the user's, and must not break the line or steer the terminal. */
    for (char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at))
            *at = ' ';
    fprintf(stderr, "farside[%s:%d]: %s\n", host, (int)getpid(), text);
}

void fs_log_drain(void)
{
    enum { MOST_PAUSES = 100, PAUSE_NS = 10 * 1000 * 1000 };
    struct stat file;
    if (fstat(STDERR_FILENO, &file) != 0 || !S_ISFIFO(file.st_mode))
        return;
    int unread = 1;
    for (int i = 0; i < MOST_PAUSES && unread > 0; i++) {
        if (ioctl(STDERR_FILENO, FIONREAD, &unread) != 0)
            return;
        nanosleep(&(struct timespec){0, PAUSE_NS}, NULL);
    }
}
