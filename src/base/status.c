#include "base/status.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define TEXT_OF(number) #number
#define VERSION_TEXT(major, minor, patch) TEXT_OF(major) "." TEXT_OF(minor) "." TEXT_OF(patch)
#define NAMED(status) [status] = #status

static _Thread_local char last_error[FS_MESSAGE_BYTES];

const char *farside_version(void)
{
    return VERSION_TEXT(FARSIDE_VERSION_MAJOR, FARSIDE_VERSION_MINOR, FARSIDE_VERSION_PATCH);
}

const char *farside_status_name(farside_status_t status)
{
    static const char *const names[] = {
        NAMED(FARSIDE_OK),           NAMED(FARSIDE_ERR_ARG),       NAMED(FARSIDE_ERR_RANK),
        NAMED(FARSIDE_ERR_RANGE),    NAMED(FARSIDE_ERR_SYNC),      NAMED(FARSIDE_ERR_SIZE),
        NAMED(FARSIDE_ERR_OVERFLOW), NAMED(FARSIDE_ERR_NO_MEMORY), NAMED(FARSIDE_ERR_TYPE),
        NAMED(FARSIDE_ERR_OP),       NAMED(FARSIDE_ERR_FLAVOR),    NAMED(FARSIDE_ERR_ATTACH),
        NAMED(FARSIDE_ERR_NETWORK),  NAMED(FARSIDE_ERR_DEVICE),    NAMED(FARSIDE_ERR_PEER_FAILED),
        NAMED(FARSIDE_ERR_PROTOCOL), NAMED(FARSIDE_ERR_SETTING),   NAMED(FARSIDE_ERR_LIMIT),
        NAMED(FARSIDE_ERR_HOST),     NAMED(FARSIDE_ERR_SYSTEM),    NAMED(FARSIDE_ERR_UNSUPPORTED),
    };
    return (size_t)status < FS_COUNT_OF(names) ? names[status] : "an unknown status";
}

const char *farside_last_error(void)
{
    return last_error;
}

static FS_PRINTF(1, 0) void set_error(const char *format, va_list args)
{
    char text[sizeof last_error];
    vsnprintf(text, sizeof text, format, args);
    memcpy(last_error, text, strlen(text) + 1);
}

void fs_set_error(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    set_error(format, args);
    va_end(args);
}

bool fs_set_errno_error(const char *format, ...)
{
    int error = errno;
    va_list args;
    va_start(args, format);
    set_error(format, args);
    va_end(args);
    fs_set_error("%s: %s", last_error, strerror(error));
    return error == ENOMEM || error == ENOSPC;
}

void fs_fault_keep(fs_fault_t *fault, farside_status_t status)
{
    if (status == FARSIDE_OK || fault->status != FARSIDE_OK)
        return;
    fault->status = status;
    fault->message = strdup(last_error);
}

farside_status_t fs_fault_raise(const fs_fault_t *fault)
{
    if (fault->status != FARSIDE_OK)
        fs_set_error("%s", fault->message ? fault->message : farside_status_name(fault->status));
    return fault->status;
}

void fs_fault_clear(fs_fault_t *fault)
{
    free(fault->message);
    *fault = (fs_fault_t){FARSIDE_OK, NULL};
}
