/* Synchronisation. farside keeps the epochs and finds the calls that do not fit them. */
#include "netmod/glue.h"

#include "mpi/modes.h"
#include "mpi/window.h"

static int translate(const fs_mpi_group_t *group, const int *members, int *ranks)
{
    fs_mpich_enter();
    int code =
        MPIR_Group_translate_ranks_impl(group->own, group->count, members, group->windows, ranks);
    fs_mpich_leave();
    return code;
}

static int open_epoch(fs_mpi_open_t *open, MPIR_Group *group, int modes, MPIR_Win *win)
{
    fs_mpi_group_t members = {group->size, translate, group, win->comm_ptr->local_group};
    fs_mpich_leave();
    return fs_mpich_return_class(win,
                                 fs_mpi_open_epoch(open, fs_mpich_farside(win), &members, modes));
}

int fs_mpich_Win_post(MPIR_Group *group, int modes, MPIR_Win *win)
{
    return open_epoch(farside_win_post, group, modes, win);
}

int fs_mpich_Win_start(MPIR_Group *group, int modes, MPIR_Win *win)
{
    return open_epoch(farside_win_start, group, modes, win);
}

int fs_mpich_Win_test(MPIR_Win *win, int *done)
{
    bool ended = false;
    fs_mpich_leave();
    int code = fs_mpich_return(win, farside_win_test(fs_mpich_farside(win), &ended));
    *done = ended;
    /* An origin may be waiting for a message of this rank's before it completes. */
    return code || ended ? code : MPID_Progress_test(NULL);
}

/* The arguments are those that follow farside's window. */
#define DEFINE(name, parameters, ...) \
    int fs_mpich_Win_##name parameters \
    { \
        fs_mpich_leave(); \
        return fs_mpich_return(win, farside_win_##name(fs_mpich_farside(win), ##__VA_ARGS__)); \
    }

/* clang-format off */
DEFINE(complete, (MPIR_Win *win))
DEFINE(wait, (MPIR_Win *win))
DEFINE(fence, (int modes, MPIR_Win *win), fs_mpi_assertions(modes))
DEFINE(lock, (int kind, int rank, int modes, MPIR_Win *win), fs_mpi_lock_kind(kind), rank,
       fs_mpi_assertions(modes))
DEFINE(unlock, (int rank, MPIR_Win *win), rank)
DEFINE(lock_all, (int modes, MPIR_Win *win), fs_mpi_assertions(modes))
DEFINE(unlock_all, (MPIR_Win *win))
DEFINE(flush, (int rank, MPIR_Win *win), rank)
DEFINE(flush_local, (int rank, MPIR_Win *win), rank)
DEFINE(flush_all, (MPIR_Win *win))
DEFINE(flush_local_all, (MPIR_Win *win))
DEFINE(sync, (MPIR_Win *win))
/* clang-format on */
