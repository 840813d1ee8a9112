#include "pmpi/window.h"

#include <stdlib.h>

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
    free(window);
    fs_runtime_lock(&table_lock);
    fs_windows[index] = NULL;
    spare_indices[spare_count++] = index;
    fs_runtime_unlock(&table_lock);
}
