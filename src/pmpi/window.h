/* A window as MPI sees it. The host holds nothing for it but a reference to its group. */
#ifndef FS_PMPI_WINDOW_H
#define FS_PMPI_WINDOW_H

#include "mpi/hints.h"
#include "pmpi/host.h"
#include "pmpi/runtime.h"

typedef struct fs_window {
    farside_win_t *core;
    MPI_Win handle;
    MPI_Group group;
    MPI_Errhandler errhandler;
    struct fs_attribute *attributes; /* the latest first */
    fs_mpi_hints_t hints;
    /* The predefined attributes, which C programs get by address. */
    void *base;
    MPI_Aint size;
    MPI_Aint disp_unit;
    int narrow_disp_unit;
    int flavor;
    int model;
    char name[MPI_MAX_OBJECT_NAME];
} fs_window_t;

enum { FS_MOST_WINDOWS = 1 << 20 };

extern FS_HIDDEN fs_window_t *fs_windows[FS_MOST_WINDOWS];

/* One with a handle and nothing else; null if there is no room. */
fs_window_t *fs_window_new(void);
void fs_window_delete(fs_window_t *window);

static inline bool fs_is_our_window(MPI_Win handle)
{
    return FS_HANDLE_INDEX(handle, FS_FIRST_WINDOW) < FS_MOST_WINDOWS;
}

/* Null if the window is the host's, or the handle is bad. The host then gets the call. */
static inline fs_window_t *fs_window_of(MPI_Win handle)
{
    size_t index = FS_HANDLE_INDEX(handle, FS_FIRST_WINDOW);
    return FS_LIKELY(index < FS_MOST_WINDOWS) ? fs_windows[index] : NULL;
}

/* The same, for passing on a call: a handle of ours that was freed becomes the null handle. */
static inline MPI_Win fs_host_window(MPI_Win handle)
{
    return fs_is_our_window(handle) ? MPI_WIN_NULL : handle;
}

#endif
