/* Each side keeps the other moving: farside's waits poll the host, and the host's poll farside. */
#ifndef FS_PMPI_PROGRESS_H
#define FS_PMPI_PROGRESS_H

#include "pmpi/errors.h"

/* Hooks farside into the host's progress loop. Without a hook, the helper thread serves windows. */
void fs_progress_start(void);
void fs_progress_stop(void);

/* MPI_Finalize has begun, perhaps with windows left. */
void fs_progress_finalizing(void);

/* Polls the host once. The argument is ignored. */
void fs_progress_host(void *unused);

FS_COLD int fs_progress_overdue(fs_window_t *window);

/*
 * fs_finish() for calls that programs spin on. These need not wait inside farside, yet the peer
 * being waited for may need a message that the host still has to move. So now and then it is
 * polled.
 */
static inline int fs_finish_poll(fs_window_t *window, const char *call, farside_status_t status)
{
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return fs_raise_status(window, call, status);
    /* Threads may lose each other's counts, which does no harm. */
    int left = atomic_load_explicit(&window->calls_until_poll, memory_order_relaxed) - 1;
    atomic_store_explicit(&window->calls_until_poll, left, memory_order_relaxed);
    return FS_LIKELY(left >= 0) ? MPI_SUCCESS : fs_progress_overdue(window);
}

#endif
