/* farside's context inside MPICH: its life, and each side driving the other's progress. */
#include "netmod/glue.h"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include "mpi/datatype.h"
#include "mpi/notify.h"
#include "mpi/polling.h"

enum { IDLE_POLLS_PER_YIELD = 256, BARRIER_NAP_MICROSECONDS = 100 };

int64_t fs_mpich_users;

static farside_context_t *the_context;
static pid_t context_owner;
static bool finalizing;

void fs_mpi_host_progress(void *unused)
{
    (void)unused;
    fs_mpich_enter();
    MPID_Progress_test(NULL);
    fs_mpich_leave();
}

int fs_mpich_context(farside_context_t **context)
{
    if (!the_context) {
        farside_context_options_t options = {
            .struct_size = sizeof options,
            .flags = MPIR_ThreadInfo.isThreaded ? FARSIDE_CONTEXT_THREADS : 0,
            .idle = fs_mpi_host_progress,
        };
        int error_class = fs_mpi_predefined_init();
        if (!error_class)
            error_class = fs_mpi_result(farside_context_create(&options, &the_context));
        if (error_class)
            return error_class;
        context_owner = getpid();
    }
    *context = the_context;
    return MPI_SUCCESS;
}

/* The netmod's part of a communicator has one spare field. */
#define ALL_HAVE_CONTEXTS(comm) ((comm)->dev.ch4.netmod.ucx.dummy)

FS_DECLARE_WRAPPER(MPIDI_UCX_mpi_comm_commit_pre_hook);

int FS_WRAPPER(MPIDI_UCX_mpi_comm_commit_pre_hook)(MPIR_Comm *comm)
{
    ALL_HAVE_CONTEXTS(comm) = false;
    return FS_WRAPPED(MPIDI_UCX_mpi_comm_commit_pre_hook)(comm);
}

int fs_mpich_context_of_all(MPIR_Comm *comm, farside_context_t **context)
{
    struct {
        int error_class;
        char cause[256];
    } failure = {.error_class = fs_mpich_context(context)};
    if (ALL_HAVE_CONTEXTS(comm))
        return failure.error_class;
    snprintf(failure.cause, sizeof failure.cause, "%s", fs_mpi_error_text());
    MPIR_Errflag_t flag = MPIR_ERR_NONE;
    int own = failure.error_class ? comm->rank : INT_MAX, failed;
    if (MPIR_Allreduce(&own, &failed, 1, MPI_INT, MPI_MIN, comm, &flag) ||
        (failed != INT_MAX && MPIR_Bcast(&failure, sizeof failure, MPI_BYTE, failed, comm, &flag)))
        return FS_MPI_FAIL(MPI_ERR_OTHER, "the ranks could not agree to make a window");
    ALL_HAVE_CONTEXTS(comm) = failed == INT_MAX;
    if (failed != INT_MAX)
        return FS_MPI_FAIL(failure.error_class, "on rank %d: %s", failed, failure.cause);
    return MPI_SUCCESS;
}

/*
 * MPICH spins without ever yielding, which costs a time slice for each message when ranks outnumber
 * cores. farside_progress() sees to that while it is polled; this does so at other times.
 */
static void yield_if_long_idle(bool busy)
{
    static unsigned idle_polls;
    idle_polls = busy ? 0 : idle_polls + 1;
    if (idle_polls == IDLE_POLLS_PER_YIELD) {
        idle_polls = 0;
        sched_yield();
    }
}

int fs_mpich_progress(void)
{
    bool busy = ucp_worker_progress(MPIDI_UCX_global.ctx[0].worker) != 0;
    if (fs_mpich_users)
        return fs_mpich_code(fs_mpi_poll(the_context, &busy));
    yield_if_long_idle(busy);
    return MPI_SUCCESS;
}

FS_DECLARE_WRAPPER(MPIR_pmi_barrier);

static void *wait_in_barrier(void *code)
{
    *(int *)code = FS_WRAPPED(MPIR_pmi_barrier)();
    return NULL;
}

/*
 * MPICH closes its endpoints and then blocks in the launcher's barrier. Over TCP a slower rank can
 * close its own only if this one still answers, so the barrier is left to a thread meanwhile.
 */
int FS_WRAPPER(MPIR_pmi_barrier)(void)
{
    pthread_t waiter;
    int code = MPI_SUCCESS;
    if (!finalizing || pthread_create(&waiter, NULL, wait_in_barrier, &code) != 0)
        return FS_WRAPPED(MPIR_pmi_barrier)();
    while (pthread_tryjoin_np(waiter, NULL) == EBUSY) {
        fs_mpich_progress();
        usleep(BARRIER_NAP_MICROSECONDS);
    }
    return code;
}

/* A context with windows that the program never freed refuses, and ends with the process. */
static void destroy_context(void)
{
    if (the_context && context_owner == getpid() &&
        farside_context_destroy(the_context) == FARSIDE_OK)
        the_context = NULL;
}

FS_DECLARE_WRAPPER(MPID_Finalize);

int FS_WRAPPER(MPID_Finalize)(void)
{
    finalizing = true;
    int code = FS_WRAPPED(MPID_Finalize)();
    finalizing = false;
    fs_mpi_type_forget();
    /* The context owns the memory of MPI_Alloc_mem, which programs read after MPI_Finalize. */
    if (fs_mpich_allocations == 0 || atexit(destroy_context) != 0)
        destroy_context();
    return code;
}
