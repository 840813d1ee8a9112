#include "pmpi/progress.h"

#include <farside/exchange.h>

#include "mpi/polling.h"
#include "pmpi/fiber.h"
#include "pmpi/host.h"
#include "pmpi/runtime.h"

static atomic_bool active;

/* Asking after it runs the host's whole loop. A probe on a private communicator would not. */
static MPI_Request unending;

static _Thread_local bool spared;

void fs_progress_spare_host(bool spare)
{
    spared = spare;
}

void fs_mpi_host_progress(void *unused)
{
    (void)unused;
    int done;
    if (fs_fiber_yield()) /* whoever resumes it polls the host */
        return;
    if (atomic_load_explicit(&active, memory_order_acquire) && !spared)
        fs_host.Request_get_status(unending, &done, MPI_STATUS_IGNORE);
}

/* This is inside the host's loop, which a put that waits for room must not enter again. */
static FS_NOINLINE void send_blocks(void)
{
    spared = true;
    (void)farside_exchange_progress(fs_mpi_context);
    spared = false;
}

bool fs_progress_windows(void)
{
    if (!atomic_load_explicit(&active, memory_order_acquire))
        return false;
    bool busy = fs_mpi_poll();
    if (FS_UNLIKELY(atomic_load_explicit(&fs_runtime.running_plans, memory_order_relaxed)))
        send_blocks();
    return busy;
}

static int query_nothing(void *state, MPI_Status *status)
{
    (void)state, (void)status;
    return MPI_SUCCESS;
}

static int free_nothing(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel_nothing(void *state, int complete)
{
    (void)state, (void)complete;
    return MPI_SUCCESS;
}

void fs_progress_start(void)
{
    PMPI_Grequest_start(query_nothing, free_nothing, cancel_nothing, NULL, &unending);
    active = true;
    fs_hook_add();
}

void fs_progress_stop(void)
{
    fs_hook_remove();
    active = false;
    PMPI_Grequest_complete(unending);
    /* MPI_Request_free would run MPICH's loop, which over TCP can make MPI_Finalize hang. */
    fs_host.Wait(&unending, MPI_STATUS_IGNORE);
}
