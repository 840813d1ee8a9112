/* Error handlers. */
#ifndef FS_PMPI_ERRORS_H
#define FS_PMPI_ERRORS_H

#include "pmpi/window.h"

/*
 * These run the handler with `error`, whose cause is in fs_mpi_error_text(), and return it. `call`
 * is the entry point's __func__.
 */
FS_COLD int fs_raise(const fs_window_t *window, const char *call, int error);
FS_COLD int fs_raise_on_comm(MPI_Comm comm, const char *call, int error);

#define FS_RAISE(window, error, ...) fs_raise(window, __func__, FS_MPI_FAIL(error, __VA_ARGS__))

FS_COLD int fs_raise_status(const fs_window_t *window, const char *call, farside_status_t status);
FS_COLD int fs_raise_null(const fs_window_t *window, const char *call, const char *parameter);

/* What an entry point returns after a call of farside. */
static inline int fs_finish(const fs_window_t *window, const char *call, farside_status_t status)
{
    return FS_LIKELY(status == FARSIDE_OK) ? MPI_SUCCESS : fs_raise_status(window, call, status);
}

/* A handler in any language. */
typedef struct fs_handler {
    void (*invoke)(const struct fs_handler *handler, MPI_Win win, int error);
    void (*function)(void);
    void *state;
} fs_handler_t;

/* Lets a new window handler of the host serve our windows as well. It is freed if this fails. */
int fs_handler_adopt(fs_handler_t handler, MPI_Errhandler *handle);

void fs_handler_release(fs_window_t *window);

#endif
