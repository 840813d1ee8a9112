#include "pmpi/lifetime.h"

#include <farside/exchange.h>

#include "mpi/portable/types.h"
#include "pmpi/host.h"
#include "pmpi/imports.h"
#include "pmpi/progress.h"
#include "pmpi/tools.h"

static bool finalizing;
static atomic_bool awaiting_finalize; /* the host will tell us of it; with sessions it does not */
static atomic_bool held_until_finalize;

/* The program's own callbacks on MPI_COMM_SELF may run after this one, and still use windows. */
static int on_finalize(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    finalizing = true;
    awaiting_finalize = false;
    fs_mpi_context_end();
    if (held_until_finalize)
        fs_mpi_context_release();
    return MPI_SUCCESS;
}

static void await_finalize(void)
{
    int keyval;
    if (finalizing || PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &keyval, NULL))
        return;
    awaiting_finalize = PMPI_Comm_set_attr(MPI_COMM_SELF, keyval, NULL) == MPI_SUCCESS;
    PMPI_Comm_free_keyval(&keyval);
}

int fs_mpi_host_prepare(fs_mpi_host_traits_t *traits)
{
    const char *tool = fs_bypassing_tool();
    if (tool)
        return FS_MPI_FAIL(MPI_ERR_OTHER,
                           "%s calls the MPI library past farside; put it first in LD_PRELOAD",
                           tool);
    int error = fs_import_libraries();
    if (error)
        return error;
    int has_world = 0, level = MPI_THREAD_MULTIPLE;
    PMPI_Initialized(&has_world);
    if (has_world) {
        PMPI_Query_thread(&level);
        PMPI_Comm_size(MPI_COMM_WORLD, &traits->world_size);
        await_finalize();
    }
    traits->threaded = fs_runtime.threaded = level == MPI_THREAD_MULTIPLE;
    traits->announces_end = awaiting_finalize;
    return MPI_SUCCESS;
}

/* Made from `comm`, since a program that uses sessions has no MPI_COMM_SELF. It is a local call. */
static int create_self(MPI_Comm comm)
{
    int rank;
    MPI_Group all, me;
    if (PMPI_Comm_rank(comm, &rank) || PMPI_Comm_group(comm, &all))
        return MPI_ERR_COMM;
    int error = PMPI_Group_incl(all, 1, &rank, &me);
    if (!error) {
        error = PMPI_Comm_create_group(comm, me, 0, &fs_runtime.self);
        PMPI_Group_free(&me);
    }
    PMPI_Group_free(&all);
    return error ? error : PMPI_Comm_set_errhandler(fs_runtime.self, MPI_ERRORS_RETURN);
}

int fs_mpi_host_start_polling(void *comm)
{
    if (create_self(*(MPI_Comm *)comm) != MPI_SUCCESS)
        return FS_MPI_FAIL(MPI_ERR_OTHER, "the MPI library could not make a communicator");
    int error = fs_types_start();
    if (error) {
        PMPI_Comm_free(&fs_runtime.self);
        return error;
    }
    MPI_Request none = MPI_REQUEST_NULL;
    fs_host.Wait(&none, &fs_runtime.empty_status);
    fs_progress_start();
    fs_runtime.has_served = true;
    return MPI_SUCCESS;
}

void fs_mpi_host_stop_polling(void)
{
    fs_progress_stop();
    fs_types_stop();
    PMPI_Comm_free(&fs_runtime.self);
}

/* Starting to poll makes a communicator, so one more hold spares each later window that. */
farside_context_t *fs_runtime_add_window(MPI_Comm comm)
{
    farside_context_t *context = fs_mpi_context_hold(&comm);
    if (context && awaiting_finalize && !atomic_exchange(&held_until_finalize, true))
        fs_mpi_context_hold(&comm);
    return context;
}

void fs_runtime_drop_window(void)
{
    fs_mpi_context_release();
}

bool fs_runtime_is_on_device(const void *address)
{
    bool on_device = false;
    farside_context_t *context = fs_mpi_context_start();
    if (context)
        (void)farside_is_on_device(context, address, &on_device);
    return on_device;
}
