/* Synchronisation. farside keeps the epochs and finds the calls that do not fit them. */
#include "osc/osc.h"

#include <ompi/group/group.h>
#include <opal/runtime/opal_progress.h>

#include "mpi/modes.h"
#include "mpi/window.h"

static int translate(const fs_mpi_group_t *group, const int *members, int *ranks)
{
    return ompi_group_translate_ranks(group->own, group->count, members, group->windows, ranks);
}

static int open_epoch(fs_mpi_open_t *open, ompi_group_t *group, int modes, ompi_win_t *win)
{
    fs_mpi_group_t members = {ompi_group_size(group), translate, group, win->w_group};
    return fs_osc_result(win, fs_mpi_open_epoch(open, fs_osc_core(win), &members, modes));
}

static int on_post(ompi_group_t *group, int modes, ompi_win_t *win)
{
    return open_epoch(farside_win_post, group, modes, win);
}

static int on_start(ompi_group_t *group, int modes, ompi_win_t *win)
{
    return open_epoch(farside_win_start, group, modes, win);
}

static int on_test(ompi_win_t *win, int *done)
{
    bool ended = false;
    farside_status_t status = farside_win_test(fs_osc_core(win), &ended);
    *done = ended;
    /* An origin may be waiting for a message of this rank's before it completes. */
    if (!ended && status == FARSIDE_OK)
        opal_progress();
    return fs_osc_finish(win, status);
}

/* The arguments are those that follow farside's window. */
#define DEFINE(name, is_for_nobody, parameters, ...) \
    static int on_##name parameters \
    { \
        if (is_for_nobody) \
            return OMPI_SUCCESS; \
        return fs_osc_finish(win, farside_win_##name(fs_osc_core(win), ##__VA_ARGS__)); \
    }
#define NO_RANK FS_UNLIKELY(rank == MPI_PROC_NULL)

/* clang-format off */
DEFINE(complete, false, (ompi_win_t *win))
DEFINE(wait, false, (ompi_win_t *win))
DEFINE(fence, false, (int modes, ompi_win_t *win), fs_mpi_assertions(modes))
DEFINE(lock, NO_RANK, (int kind, int rank, int modes, ompi_win_t *win), fs_mpi_lock_kind(kind),
       rank, fs_mpi_assertions(modes))
DEFINE(unlock, NO_RANK, (int rank, ompi_win_t *win), rank)
DEFINE(lock_all, false, (int modes, ompi_win_t *win), fs_mpi_assertions(modes))
DEFINE(unlock_all, false, (ompi_win_t *win))
DEFINE(flush, NO_RANK, (int rank, ompi_win_t *win), rank)
DEFINE(flush_local, NO_RANK, (int rank, ompi_win_t *win), rank)
DEFINE(flush_all, false, (ompi_win_t *win))
DEFINE(flush_local_all, false, (ompi_win_t *win))
DEFINE(sync, false, (ompi_win_t *win))
/* clang-format on */

void fs_osc_set_synchronisation(ompi_osc_base_module_t *module)
{
    module->osc_fence = on_fence;
    module->osc_post = on_post;
    module->osc_start = on_start;
    module->osc_complete = on_complete;
    module->osc_wait = on_wait;
    module->osc_test = on_test;
    module->osc_lock = on_lock;
    module->osc_unlock = on_unlock;
    module->osc_lock_all = on_lock_all;
    module->osc_unlock_all = on_unlock_all;
    module->osc_sync = on_sync;
    module->osc_flush = on_flush;
    module->osc_flush_all = on_flush_all;
    module->osc_flush_local = on_flush_local;
    module->osc_flush_local_all = on_flush_local_all;
}
