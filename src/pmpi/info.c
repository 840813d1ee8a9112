/* What describes a window: its hints, its name and its group. */
#include "pmpi/info.h"

#include <stdio.h>
#include <string.h>

#include "pmpi/errors.h"

int fs_info_read(MPI_Info info, bool creating, fs_mpi_hints_t *hints)
{
    int count = 0, error = info == MPI_INFO_NULL ? MPI_SUCCESS : PMPI_Info_get_nkeys(info, &count);
    for (int i = 0; i < count && !error; i++) {
        char key[MPI_MAX_INFO_KEY + 1], value[MPI_MAX_INFO_VAL + 1];
        int found = 0;
        error = PMPI_Info_get_nthkey(info, i, key);
        if (!error)
            error = PMPI_Info_get(info, key, MPI_MAX_INFO_VAL - 1, value, &found);
        if (found)
            fs_mpi_hints_set(hints, key, value, creating);
    }
    return error ? FS_MPI_FAIL(MPI_ERR_INFO, "the info object cannot be read") : MPI_SUCCESS;
}

int fs_MPI_Win_set_info(MPI_Win win, MPI_Info info)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_set_info(fs_host_window(win), info);
    int error = fs_info_read(info, false, &window->hints);
    return error ? fs_raise(window, __func__, error) : MPI_SUCCESS;
}

/* From MPI 4.1 on, the host reports this of every communicator and window. */
static int copy_memory_kinds(MPI_Info info)
{
    static const char key[] = "mpi_memory_alloc_kinds";
    char value[MPI_MAX_INFO_VAL + 1];
    MPI_Info hosts;
    int found = 0, error = PMPI_Comm_get_info(fs_runtime.self, &hosts);
    if (error)
        return error;
    PMPI_Info_get(hosts, key, MPI_MAX_INFO_VAL - 1, value, &found);
    PMPI_Info_free(&hosts);
    return found ? PMPI_Info_set(info, key, value) : MPI_SUCCESS;
}

static int describe(const fs_window_t *window, MPI_Info info)
{
    int error = copy_memory_kinds(info);
    for (int i = 0; !error && fs_mpi_hint_key(i); i++) {
        char value[FS_MPI_HINT_VALUE_BYTES];
        fs_mpi_hints_get(&window->hints, i, value);
        if (*value)
            error = PMPI_Info_set(info, fs_mpi_hint_key(i), value);
    }
    return error;
}

int fs_MPI_Win_get_info(MPI_Win win, MPI_Info *info_used)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_get_info(fs_host_window(win), info_used);
    if (!info_used)
        return fs_raise_null(window, __func__, "info_used");
    int error = PMPI_Info_create(info_used);
    if (!error && (error = describe(window, *info_used)))
        PMPI_Info_free(info_used);
    return error ? FS_RAISE(window, MPI_ERR_INFO, "the info object cannot be made") : MPI_SUCCESS;
}

int fs_MPI_Win_set_name(MPI_Win win, const char *win_name)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_set_name(fs_host_window(win), win_name);
    if (!win_name)
        return fs_raise_null(window, __func__, "win_name");
    size_t length = strnlen(win_name, sizeof window->name - 1);
    while (length > 0 && win_name[length - 1] == ' ')
        length--;
    snprintf(window->name, sizeof window->name, "%.*s", (int)length, win_name);
    return MPI_SUCCESS;
}

int fs_MPI_Win_get_name(MPI_Win win, char *win_name, int *resultlen)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_get_name(fs_host_window(win), win_name, resultlen);
    if (!win_name || !resultlen)
        return fs_raise_null(window, __func__, win_name ? "resultlen" : "win_name");
    *resultlen = snprintf(win_name, MPI_MAX_OBJECT_NAME, "%s", window->name);
    return MPI_SUCCESS;
}

int fs_MPI_Win_get_group(MPI_Win win, MPI_Group *group)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_get_group(fs_host_window(win), group);
    if (!group)
        return fs_raise_null(window, __func__, "group");
    int none = 0;
    if (PMPI_Group_excl(window->group, 0, &none, group) != MPI_SUCCESS)
        return FS_RAISE(window, MPI_ERR_GROUP, "the MPI library could not copy the group");
    return MPI_SUCCESS;
}
