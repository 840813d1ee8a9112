#include "pmpi/progress.h"

#include <dlfcn.h>
#include <pthread.h>

#include "pmpi/runtime.h"

static atomic_bool active;

/* Asking after it runs the host's whole loop. A probe on a private communicator would not. */
static MPI_Request unending = MPI_REQUEST_NULL;

void fs_progress_host(void *unused)
{
    (void)unused;
    int done;
    if (atomic_load_explicit(&active, memory_order_acquire))
        fs_host.Request_get_status(unending, &done, MPI_STATUS_IGNORE);
}

/* Returns whether there was work. A failure is reported by the call whose operation it hits. */
static bool serve_windows(void)
{
    bool busy = false;
    if (atomic_load_explicit(&active, memory_order_acquire))
        farside_progress(fs_runtime.context, &busy);
    return busy;
}

#if defined(OPEN_MPI)

static int on_host_progress(void)
{
    return serve_windows();
}

/* Open MPI's components use these two; no installed header declares them. */
static void call_opal(const char *name)
{
    int (*function)(int (*)(void)) = (int (*)(int (*)(void)))dlsym(RTLD_DEFAULT, name);
    if (function)
        function(on_host_progress);
}

static void add_hook(void)
{
    call_opal("opal_progress_register");
}

static void remove_hook(void)
{
    call_opal("opal_progress_unregister");
}

#elif MPICH_NUMVERSION >= 40300000

/* MPICH polls a task until it says that it is done, and begins to finalise only then. */
static atomic_uintptr_t current_task;

static int on_host_progress(MPIX_Async_thing task)
{
    if ((uintptr_t)PMPIX_Async_get_state(task) != atomic_load(&current_task))
        return MPIX_ASYNC_DONE;
    serve_windows();
    return MPIX_ASYNC_NOPROGRESS;
}

static void add_hook(void)
{
    PMPIX_Async_start(on_host_progress, (void *)++current_task, MPIX_STREAM_NULL);
}

static void remove_hook(void)
{
    current_task++;
}

int PMPI_Finalize(void)
{
    remove_hook();
    return FS_HOST_FUNCTION(PMPI_Finalize)();
}
FS_ALIAS(Finalize);

/* Windows of other sessions are left to the helper thread. */
int PMPI_Session_finalize(MPI_Session *session)
{
    remove_hook();
    return FS_HOST_FUNCTION(PMPI_Session_finalize)(session);
}
FS_ALIAS(Session_finalize);

#else

/*
 * Older MPICH has no hook, but its loop calls ucp_worker_progress, so we stand in front of that.
 * Other workers pass too, farside's among them, on threads that may not enter the context. The
 * host's is the one that it polls when we ask.
 */
struct ucp_worker;
typedef unsigned worker_progress_t(struct ucp_worker *worker);
worker_progress_t ucp_worker_progress;

static worker_progress_t find_ucx;
static worker_progress_t *_Atomic ucx_progress = find_ucx;
static worker_progress_t *_Atomic next_progress = find_ucx;
static struct ucp_worker *_Atomic host_worker;
static pthread_t prober;

static unsigned find_ucx(struct ucp_worker *worker)
{
    worker_progress_t *first = find_ucx;
    ucx_progress = FS_HOST_FUNCTION(ucp_worker_progress);
    atomic_compare_exchange_strong(&next_progress, &first, ucx_progress);
    return ucx_progress(worker);
}

static unsigned note_host_worker(struct ucp_worker *worker)
{
    if (!host_worker && pthread_equal(prober, pthread_self()))
        host_worker = worker;
    return ucx_progress(worker);
}

static FS_NOINLINE unsigned progress_both(struct ucp_worker *worker)
{
    unsigned events = ucx_progress(worker);
    if (events == 0)
        serve_windows();
    return events;
}

unsigned ucp_worker_progress(struct ucp_worker *worker)
{
    return worker == host_worker ? progress_both(worker) : next_progress(worker);
}

static void add_hook(void)
{
    prober = pthread_self();
    next_progress = note_host_worker;
    fs_progress_host(NULL);
    next_progress = ucx_progress;
}

static void remove_hook(void)
{
    host_worker = NULL;
}

#endif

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
    add_hook();
}

void fs_progress_stop(void)
{
    remove_hook();
    active = false;
    PMPI_Grequest_complete(unending);
    fs_host.Request_free(&unending);
}
