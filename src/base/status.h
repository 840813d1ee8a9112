/* Raising errors. Whoever detects a fault describes it, once; the public call adds its name. */
#ifndef FS_BASE_STATUS_H
#define FS_BASE_STATUS_H

#include <farside/status.h>

#include "base/compiler.h"

enum { FS_MESSAGE_BYTES = 512 };

/* Sets this thread's last error. Arguments may point into the previous one. */
FS_COLD void fs_set_error(const char *format, ...) FS_PRINTF(1, 2);

/* Sets this thread's last error and yields `status`; a macro, so that analysers see the value. */
#define FS_FAIL(status, ...) (fs_set_error(__VA_ARGS__), (status))

/* The same for a failed system call: appends errno's text, and tells a lack of memory apart. */
FS_COLD bool fs_set_errno_error(const char *format, ...) FS_PRINTF(1, 2);
#define FS_FAIL_ERRNO(...) \
    (fs_set_errno_error(__VA_ARGS__) ? FARSIDE_ERR_NO_MEMORY : FARSIDE_ERR_SYSTEM)

/* Ends a public call: an error's message gets the call's name in front. */
static inline farside_status_t fs_return(const char *call, farside_status_t status)
{
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_set_error("%s: %s", call, farside_last_error());
    return status;
}

/* An error kept for whoever asks later, perhaps on another thread. The first one stays. */
typedef struct fs_fault {
    farside_status_t status;
    char *message; /* null if there was no memory for it */
} fs_fault_t;

/* Keeps `status` with this thread's last error, unless it is FARSIDE_OK or one is kept already. */
void fs_fault_keep(fs_fault_t *fault, farside_status_t status);
/* Makes the kept error this thread's last one, and returns its status. */
farside_status_t fs_fault_raise(const fs_fault_t *fault);
void fs_fault_clear(fs_fault_t *fault);

/* Raises and clears. */
static inline farside_status_t fs_fault_take(fs_fault_t *fault)
{
    if (FS_LIKELY(fault->status == FARSIDE_OK))
        return FARSIDE_OK;
    farside_status_t status = fs_fault_raise(fault);
    fs_fault_clear(fault);
    return status;
}

#endif
