/* Epochs and flushes. */
#include <stdlib.h>

#include "mpi/modes.h"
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

/* `ranks` has room for twice `count`. */
static int translate(const fs_window_t *window, MPI_Group group, int count, int *ranks)
{
    int *members = ranks + count;
    for (int i = 0; i < count; i++)
        members[i] = i;
    if (count > 0 && PMPI_Group_translate_ranks(group, count, members, window->group, ranks))
        return FS_MPI_FAIL(MPI_ERR_GROUP, "the MPI library could not translate the group");
    for (int i = 0; i < count; i++)
        if (ranks[i] == MPI_UNDEFINED)
            return FS_MPI_FAIL(MPI_ERR_GROUP, "rank %d of the group is not in the window", i);
    return MPI_SUCCESS;
}

typedef farside_status_t open_epoch_t(farside_win_t *win, const int *ranks, int count,
                                      unsigned assertions);

static int open_on_group(const fs_window_t *window, const char *call, open_epoch_t *open_epoch,
                         MPI_Group group, int modes)
{
    int few[64], count;
    if (group == MPI_GROUP_NULL || PMPI_Group_size(group, &count) != MPI_SUCCESS)
        return fs_raise(window, call, FS_MPI_FAIL(MPI_ERR_GROUP, "the group is not valid"));
    int *ranks = 2 * (size_t)count <= FS_COUNT_OF(few) ? few : calloc(count, 2 * sizeof *ranks);
    int error = ranks ? translate(window, group, count, ranks)
                      : FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for a group of %d", count);
    if (!error)
        error = fs_mpi_result(open_epoch(window->core, ranks, count, fs_mpi_assertions(modes)));
    if (ranks != few)
        free(ranks);
    return error ? fs_raise(window, call, error) : MPI_SUCCESS;
}

int fs_MPI_Win_post(MPI_Group group, int modes, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_post(group, modes, fs_host_window(win));
    if (modes & ~FS_MPI_POST_MODES)
        return raise_bad_modes(window, __func__, modes);
    return open_on_group(window, __func__, farside_win_post, group, modes);
}

int fs_MPI_Win_start(MPI_Group group, int modes, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_start(group, modes, fs_host_window(win));
    if (modes & ~FS_MPI_ACCESS_MODES)
        return raise_bad_modes(window, __func__, modes);
    return open_on_group(window, __func__, farside_win_start, group, modes);
}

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
        fs_progress_host(NULL);
    return fs_finish(window, __func__, status);
}
