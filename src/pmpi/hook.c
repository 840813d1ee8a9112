/* Getting called from the host's polling loop, in whichever way the host allows. */
#include "pmpi/progress.h"

#include <pthread.h>

#include "pmpi/host.h"
#include "pmpi/lookup.h"

/* From 4.3 on, MPICH polls a task until it is done, and only then begins to finalise. */
enum { TASK_GOES_ON = 0, TASK_IS_DONE = 1, NO_STREAM = 0x3c000000 };

static void *(*state_of_task)(void *task);
static atomic_uintptr_t current_task;

static int poll_task(void *task)
{
    if ((uintptr_t)state_of_task(task) != atomic_load(&current_task))
        return TASK_IS_DONE;
    fs_progress_windows();
    return TASK_GOES_ON;
}

static bool start_task(void)
{
    int (*start)(int (*poll)(void *task), void *state, int stream) = fs_lookup("PMPIX_Async_start");
    state_of_task = fs_lookup("PMPIX_Async_get_state");
    return start && state_of_task &&
           start(poll_task, (void *)++current_task, NO_STREAM) == MPI_SUCCESS;
}

/*
 * Older MPICH has no hook, but its loop calls ucp_worker_progress, so we stand in front of that.
 * Other workers pass too, farside's among them, on threads that may not enter the context. The
 * host's is the one that it polls when we ask.
 */
struct ucp_worker;
typedef unsigned worker_progress_t(struct ucp_worker *worker);
#ifndef OPEN_MPI
worker_progress_t ucp_worker_progress;
#endif

static worker_progress_t find_ucx;
static worker_progress_t *_Atomic ucx_progress = find_ucx;
static worker_progress_t *_Atomic next_progress = find_ucx;
static struct ucp_worker *_Atomic host_worker;
static pthread_t prober;

static unsigned find_ucx(struct ucp_worker *worker)
{
    worker_progress_t *first = find_ucx;
    ucx_progress = FS_LOOKUP_AS(ucp_worker_progress, find_ucx);
    atomic_compare_exchange_strong(&next_progress, &first, ucx_progress);
    return ucx_progress(worker);
}

static unsigned note_host_worker(struct ucp_worker *worker)
{
    if (!host_worker && pthread_equal(prober, pthread_self()))
        host_worker = worker;
    return ucx_progress(worker);
}

#ifndef OPEN_MPI
static FS_NOINLINE unsigned progress_both(struct ucp_worker *worker)
{
    unsigned events = ucx_progress(worker);
    if (events == 0)
        fs_progress_windows();
    return events;
}

unsigned ucp_worker_progress(struct ucp_worker *worker)
{
    return worker == host_worker ? progress_both(worker) : next_progress(worker);
}
#endif

/* A turn of the host's loop that finds work in shared memory ends before the network. */
static void find_host_worker(void)
{
    enum { MOST_TURNS = 256 };
    prober = pthread_self();
    next_progress = note_host_worker;
    for (int turn = 0; turn < MOST_TURNS && !host_worker; turn++)
        fs_mpi_host_progress(NULL);
    next_progress = ucx_progress;
}

static int on_opal_progress(void)
{
    return fs_progress_windows();
}

/* Open MPI's components use opal_progress_register and its opposite. */
static bool call_opal(const char *name)
{
    int (*function)(int (*)(void)) = fs_lookup(name);
    return function && function(on_opal_progress) >= 0;
}

void fs_hook_add(void)
{
    if (!call_opal("opal_progress_register") && !start_task())
        find_host_worker();
}

void fs_hook_remove(void)
{
    call_opal("opal_progress_unregister");
    current_task++;
    host_worker = NULL;
}

/* Windows of other sessions are then left to the helper thread. */
void fs_hook_before_finalize(void)
{
    current_task++;
}
