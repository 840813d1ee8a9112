/* Synchronisation. farside keeps the epochs and finds the calls that do not fit them. */
#include "netmod/glue.h"

#include "mpi/modes.h"

typedef farside_status_t open_epoch_t(farside_win_t *, const int *, int, unsigned);

enum { FEW_RANKS = 32 };

/* `ranks` has room for twice the group. A process outside the window gets a negative rank. */
static int ranks_in_window(MPIR_Group *group, MPIR_Win *win, int *ranks)
{
    int *members = ranks + group->size;
    for (int i = 0; i < group->size; i++)
        members[i] = i;
    MPIR_Group *everyone;
    int code = MPIR_Comm_group_impl(win->comm_ptr, &everyone);
    if (code)
        return code;
    code = MPIR_Group_translate_ranks_impl(group, group->size, members, everyone, ranks);
    MPIR_Group_release(everyone);
    return code;
}

static int open_with_group(open_epoch_t *open_epoch, MPIR_Group *group, int modes, MPIR_Win *win)
{
    int few[2 * FEW_RANKS];
    int count = group->size;
    int *ranks = count <= FEW_RANKS ? few : malloc(2 * (size_t)count * sizeof *ranks);
    if (!ranks)
        return FS_MPICH_FAIL(MPI_ERR_NO_MEM, "no memory for a group of %d ranks", count);
    int code = ranks_in_window(group, win, ranks);
    if (code == MPI_SUCCESS) {
        fs_mpich_leave();
        code = fs_mpich_return(
            open_epoch(fs_mpich_farside(win), ranks, count, fs_mpi_assertions(modes)));
    }
    if (ranks != few)
        free(ranks);
    return code;
}

int fs_mpich_post(MPIR_Group *group, int modes, MPIR_Win *win)
{
    return open_with_group(farside_win_post, group, modes, win);
}

int fs_mpich_start(MPIR_Group *group, int modes, MPIR_Win *win)
{
    return open_with_group(farside_win_start, group, modes, win);
}

int fs_mpich_test(MPIR_Win *win, int *done)
{
    bool ended = false;
    fs_mpich_leave();
    int code = fs_mpich_return(farside_win_test(fs_mpich_farside(win), &ended));
    *done = ended;
    /* An origin may be waiting for a message of this rank's before it completes. */
    return code || ended ? code : MPID_Progress_test(NULL);
}

int fs_mpich_complete(MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_complete(fs_mpich_farside(win)));
}

int fs_mpich_wait(MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_wait(fs_mpich_farside(win)));
}

int fs_mpich_fence(int modes, MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_fence(fs_mpich_farside(win), fs_mpi_assertions(modes)));
}

int fs_mpich_lock(int kind, int rank, int modes, MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_lock(fs_mpich_farside(win), fs_mpi_lock_kind(kind), rank,
                                            fs_mpi_assertions(modes)));
}

int fs_mpich_unlock(int rank, MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_unlock(fs_mpich_farside(win), rank));
}

int fs_mpich_lock_all(int modes, MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_lock_all(fs_mpich_farside(win), fs_mpi_assertions(modes)));
}

int fs_mpich_unlock_all(MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_unlock_all(fs_mpich_farside(win)));
}

int fs_mpich_flush(int rank, MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_flush(fs_mpich_farside(win), rank));
}

int fs_mpich_flush_local(int rank, MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_flush_local(fs_mpich_farside(win), rank));
}

int fs_mpich_flush_all(MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_flush_all(fs_mpich_farside(win)));
}

int fs_mpich_flush_local_all(MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_flush_local_all(fs_mpich_farside(win)));
}

int fs_mpich_sync(MPIR_Win *win)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_sync(fs_mpich_farside(win)));
}
