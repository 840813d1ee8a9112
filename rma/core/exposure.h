/* Memory that this rank exposes: a whole window's, or one attachment. */
#ifndef FS_RMA_CORE_EXPOSURE_H
#define FS_RMA_CORE_EXPOSURE_H

#include "rma/core/protocol.h"
#include "rma/core/window.h"

enum {
    FS_LARGEST_DESCRIPTION =
        sizeof(fs_description_t) + sizeof(fs_ipc_handle_t) + (size_t)2 * FS_LARGEST_KEY
};

/* Whether some origin could take the RDMA route to this context. */
bool fs_context_registers(const farside_context_t *context);

farside_status_t fs_check_memory(const void *base, int64_t bytes);

/* Prepares every route to the memory, RDMA only if the window is registered. The exposure is zero.
 */
farside_status_t fs_exposure_open(farside_win_t *win, fs_exposure_t *exposure, void *base,
                                  int64_t bytes);
void fs_exposure_close(farside_win_t *win, fs_exposure_t *exposure);

/* Opens the control block and the window's memory to the cards, as far as they take them. */
void fs_window_register(farside_win_t *win);
void fs_window_deregister(farside_win_t *win);

/* The ranks that share memory with this one, itself included. */
int fs_window_neighbours(const farside_win_t *win);

/* Returns the description's size, and writes it if that is at most `room`. */
size_t fs_exposure_describe(const farside_win_t *win, const fs_exposure_t *exposure, void *to,
                            size_t room);

/* After a synchronisation: lets GPU work see what a network card has written. */
farside_status_t fs_window_flush_devices(farside_win_t *win);

static inline farside_status_t fs_window_make_visible(farside_win_t *win)
{
    fs_memory_fence();
    return FS_UNLIKELY(win->device_count) ? fs_window_flush_devices(win) : FARSIDE_OK;
}

#endif
