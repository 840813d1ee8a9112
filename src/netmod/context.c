/* What the context needs of MPICH: each side drives the other's progress. */
#include "netmod/glue.h"

#include "mpi/datatype.h"
#include "mpi/polling.h"

long fs_mpich_users;

int fs_mpi_host_prepare(fs_mpi_host_traits_t *traits)
{
    traits->threaded = MPIR_ThreadInfo.thread_provided == MPI_THREAD_MULTIPLE;
    traits->world_size = MPIR_Process.size;
    traits->announces_end = true;
    return fs_mpi_predefined_init();
}

int fs_mpi_host_start_polling(void *comm)
{
    (void)comm;
    fs_mpich_add_users(1);
    return MPI_SUCCESS;
}

void fs_mpi_host_stop_polling(void)
{
    fs_mpich_add_users(-1);
}

void fs_mpi_host_progress(void *unused)
{
    (void)unused;
    fs_mpich_enter();
    MPID_Progress_test(NULL);
    fs_mpich_leave();
}

void fs_mpich_progress(void)
{
    (void)fs_mpi_poll();
}

void fs_mpich_on_finalize(void)
{
    fs_mpi_type_forget();
    fs_mpi_context_end();
}
