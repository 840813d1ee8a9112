/* The table of windows, freeing them, and their memory. */
#include "pmpi/window.h"

#include <limits.h>
#include <stdlib.h>

#include "pmpi/attributes.h"
#include "pmpi/errors.h"

fs_window_t *fs_windows[FS_MOST_WINDOWS];

static fs_mutex_t table_lock;
static int spare_indices[FS_MOST_WINDOWS];
static int spare_count, indices_used;

fs_window_t *fs_window_new(void)
{
    fs_window_t *window = malloc(sizeof *window);
    if (!window)
        return NULL;
    fs_runtime_lock(&table_lock);
    int index = -1;
    if (spare_count > 0)
        index = spare_indices[--spare_count];
    else if (indices_used < FS_MOST_WINDOWS)
        index = indices_used++;
    fs_runtime_unlock(&table_lock);
    if (index < 0) {
        free(window);
        return NULL;
    }
    *window = (fs_window_t){.handle = FS_HANDLE(MPI_Win, FS_FIRST_WINDOW, index),
                            .group = MPI_GROUP_NULL,
                            .errhandler = MPI_ERRORS_ARE_FATAL,
                            .model = MPI_WIN_UNIFIED};
    return fs_windows[index] = window;
}

void fs_window_delete(fs_window_t *window)
{
    int index = (int)FS_HANDLE_INDEX(window->handle, FS_FIRST_WINDOW);
    if (window->group != MPI_GROUP_NULL)
        PMPI_Group_free(&window->group);
    fs_handler_release(window);
    free(window);
    fs_runtime_lock(&table_lock);
    fs_windows[index] = NULL;
    spare_indices[spare_count++] = index;
    fs_runtime_unlock(&table_lock);
}

int fs_MPI_Win_free(MPI_Win *win)
{
    fs_window_t *window = win ? fs_window_of(*win) : NULL;
    if (!window) {
        if (win)
            *win = fs_host_window(*win);
        return fs_host.Win_free(win);
    }
    int error = fs_attributes_delete(window);
    if (error)
        return fs_raise(window, __func__, error);
    farside_status_t status = farside_win_free(window->core);
    if (status == FARSIDE_ERR_SYNC)
        return fs_raise_status(window, __func__, status);
    window->core = NULL;
    error = fs_finish(window, __func__, status);
    fs_window_delete(window);
    fs_runtime_drop_window();
    *win = MPI_WIN_NULL;
    return error;
}

int fs_MPI_Win_attach(MPI_Win win, void *base, MPI_Aint size)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_attach(fs_host_window(win), base, size);
    if (size < 0)
        return FS_RAISE(window, MPI_ERR_SIZE, "the size %td is negative", (ptrdiff_t)size);
    return fs_finish(window, __func__, farside_win_attach(window->core, base, size));
}

int fs_MPI_Win_detach(MPI_Win win, const void *base)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_detach(fs_host_window(win), base);
    return fs_finish(window, __func__, farside_win_detach(window->core, base));
}

static int shared_query(fs_window_t *window, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                        void *baseptr)
{
    const char *call = "MPI_Win_shared_query";
    if (!size || !disp_unit || !baseptr)
        return fs_raise_null(window, call, !size ? "size" : !baseptr ? "baseptr" : "disp_unit");
    if (rank < 0 && rank != MPI_PROC_NULL)
        return fs_raise(window, call, FS_MPI_FAIL(MPI_ERR_RANK, "the rank %d is negative", rank));
    int64_t bytes = 0, unit = 0;
    farside_status_t status = farside_win_shared_query(
        window->core, rank == MPI_PROC_NULL ? FARSIDE_ANY_RANK : rank, baseptr, &bytes, &unit);
    /* Among parts that are not adjacent an empty one has no place, and MPICH's users expect null.
     */
    if (bytes == 0 && window->hints.flags & FARSIDE_HINT_SHARED_NONCONTIG)
        *(void **)baseptr = NULL;
    *size = bytes;
    *disp_unit = unit;
    return fs_finish(window, call, status);
}

int fs_MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *baseptr)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_shared_query(fs_host_window(win), rank, size, disp_unit, baseptr);
    MPI_Aint unit = 0;
    int error = shared_query(window, rank, size, disp_unit ? &unit : NULL, baseptr);
    if (disp_unit)
        *disp_unit = unit > INT_MAX ? MPI_UNDEFINED : (int)unit;
    return error;
}

#if MPI_VERSION >= 4
int fs_MPI_Win_shared_query_c(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                              void *baseptr)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_shared_query_c(fs_host_window(win), rank, size, disp_unit, baseptr);
    return shared_query(window, rank, size, disp_unit, baseptr);
}
#endif
