/* Freeing a window, and the calls on its memory. */
#include <limits.h>

#include "mpi/window.h"
#include "pmpi/attributes.h"
#include "pmpi/errors.h"
#include "pmpi/lifetime.h"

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
    fs_handler_release(window);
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
    int error = fs_mpi_shared_query(window->core, rank, size, disp_unit, baseptr);
    return error ? fs_raise(window, call, error) : MPI_SUCCESS;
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
