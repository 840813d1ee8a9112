/* Epochs and flushes. */
#include "mpi/modes.h"
#include "mpi/window.h"
#include "pmpi/errors.h"
#include "pmpi/progress.h"

static FS_COLD int raise_bad_modes(const fs_window_t *window, const char *call, int modes)
{
    return fs_raise(window, call,
                    FS_MPI_FAIL(MPI_ERR_ASSERT, "it does not take the assertions %#x", modes));
}

int fs_MPI_Win_lock(int lock_type, int rank, int modes, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (FS_UNLIKELY(!window))
        return fs_host.Win_lock(lock_type, rank, modes, fs_host_window(win));
    if (FS_UNLIKELY(modes & ~FS_MPI_ACCESS_MODES))
        return raise_bad_modes(window, __func__, modes);
    if (FS_UNLIKELY(!fs_mpi_is_lock_type(lock_type)))
        return FS_RAISE(window, MPI_ERR_LOCKTYPE, "%d is no type of lock", lock_type);
    if (FS_UNLIKELY(rank == MPI_PROC_NULL))
        return MPI_SUCCESS;
    return fs_finish(window, __func__,
                     farside_win_lock(window->core, fs_mpi_lock_kind(lock_type), rank,
                                      fs_mpi_assertions(modes)));
}

#define DEFINE_FOR_RANK(name, function) \
    int fs_MPI_##name(int rank, MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (FS_UNLIKELY(!window)) \
            return fs_host.name(rank, fs_host_window(win)); \
        if (FS_UNLIKELY(rank == MPI_PROC_NULL)) \
            return MPI_SUCCESS; \
        return fs_finish(window, __func__, function(window->core, rank)); \
    }

#define DEFINE_FOR_WINDOW(name, function) \
    int fs_MPI_##name(MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (FS_UNLIKELY(!window)) \
            return fs_host.name(fs_host_window(win)); \
        return fs_finish(window, __func__, function(window->core)); \
    }

DEFINE_FOR_RANK(Win_unlock, farside_win_unlock)
DEFINE_FOR_RANK(Win_flush, farside_win_flush)
DEFINE_FOR_RANK(Win_flush_local, farside_win_flush_local)
DEFINE_FOR_WINDOW(Win_unlock_all, farside_win_unlock_all)
DEFINE_FOR_WINDOW(Win_flush_all, farside_win_flush_all)
DEFINE_FOR_WINDOW(Win_flush_local_all, farside_win_flush_local_all)
DEFINE_FOR_WINDOW(Win_sync, farside_win_sync)
DEFINE_FOR_WINDOW(Win_complete, farside_win_complete)
DEFINE_FOR_WINDOW(Win_wait, farside_win_wait)

int fs_MPI_Win_lock_all(int modes, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_lock_all(modes, fs_host_window(win));
    if (modes & ~FS_MPI_ACCESS_MODES)
        return raise_bad_modes(window, __func__, modes);
    return fs_finish(window, __func__,
                     farside_win_lock_all(window->core, fs_mpi_assertions(modes)));
}

int fs_MPI_Win_fence(int modes, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_fence(modes, fs_host_window(win));
    if (modes & ~FS_MPI_FENCE_MODES)
        return raise_bad_modes(window, __func__, modes);
    return fs_finish(window, __func__, farside_win_fence(window->core, fs_mpi_assertions(modes)));
}

static int translate(const fs_mpi_group_t *group, const int *members, int *ranks)
{
    return PMPI_Group_translate_ranks(*(MPI_Group *)group->own, group->count, members,
                                      *(MPI_Group *)group->windows, ranks);
}

#define DEFINE_FOR_GROUP(name, function, allowed_modes) \
    int fs_MPI_##name(MPI_Group group, int modes, MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(group, modes, fs_host_window(win)); \
        if (modes & ~(allowed_modes)) \
            return raise_bad_modes(window, __func__, modes); \
        fs_mpi_group_t members = {0, translate, &group, &window->group}; \
        if (group == MPI_GROUP_NULL || PMPI_Group_size(group, &members.count) != MPI_SUCCESS) \
            return FS_RAISE(window, MPI_ERR_GROUP, "the group is not valid"); \
        int error = fs_mpi_open_epoch(function, window->core, &members, modes); \
        return error ? fs_raise(window, __func__, error) : MPI_SUCCESS; \
    }

DEFINE_FOR_GROUP(Win_post, farside_win_post, FS_MPI_POST_MODES)
DEFINE_FOR_GROUP(Win_start, farside_win_start, FS_MPI_ACCESS_MODES)

int fs_MPI_Win_test(MPI_Win win, int *flag)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_test(fs_host_window(win), flag);
    if (!flag)
        return fs_raise_null(window, __func__, "flag");
    bool done = false;
    farside_status_t status = farside_win_test(window->core, &done);
    *flag = done;
    if (!done && status == FARSIDE_OK)
        fs_mpi_host_progress(NULL);
    return fs_finish(window, __func__, status);
}
