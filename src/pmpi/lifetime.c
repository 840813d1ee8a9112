#include "pmpi/lifetime.h"

#include <farside/exchange.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "mpi/portable/comm.h"
#include "mpi/portable/types.h"
#include "pmpi/entry.h"
#include "pmpi/host.h"
#include "pmpi/imports.h"
#include "pmpi/progress.h"
#include "pmpi/report.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int64_t windows, allocations;
static pid_t owner;
static bool serving;           /* what windows need of the host is set up */
static bool awaiting_finalize; /* the host will tell us of it; with sessions it does not */
static bool finalizing;

static void stop_what_is_unused(void)
{
    if (windows > 0 || awaiting_finalize)
        return;
    /* It may wait for other ranks to retire their plans, and those for the host's progress. */
    if (finalizing && allocations == 0 && fs_mpi_context) {
        if (farside_context_destroy(fs_mpi_context) != FARSIDE_OK)
            farside_log("%s", farside_last_error());
        fs_mpi_context = NULL;
    }
    if (serving) {
        fs_progress_stop();
        fs_types_stop();
        PMPI_Comm_free(&fs_runtime.self);
        serving = false;
    }
}

/* The program's own callbacks on MPI_COMM_SELF may run after this one, and still use windows. */
static int on_finalize(MPI_Comm comm, int keyval, void *value, void *state)
{
    (void)comm, (void)keyval, (void)value, (void)state;
    pthread_mutex_lock(&lock);
    finalizing = true;
    awaiting_finalize = false;
    stop_what_is_unused();
    pthread_mutex_unlock(&lock);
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

/* The context outlasts MPI if the program uses sessions, or leaves windows or memory behind. */
__attribute__((destructor)) static void on_exit_of_process(void)
{
    if (!fs_mpi_context || owner != getpid() || awaiting_finalize)
        return;
    /* With windows left this fails, but still prints the statistics. */
    if (farside_context_destroy(fs_mpi_context) == FARSIDE_OK)
        fs_mpi_context = NULL;
}

static int create_context(void)
{
    const char *tool = fs_entry_bypassing_tool();
    if (tool)
        return FS_MPI_FAIL(MPI_ERR_OTHER,
                           "%s calls the MPI library past farside; put it first in LD_PRELOAD",
                           tool);
    int error = fs_import_libraries();
    if (error)
        return error;
    int has_world = 0, level = MPI_THREAD_MULTIPLE;
    PMPI_Initialized(&has_world);
    if (has_world)
        PMPI_Query_thread(&level);
    fs_runtime.threaded = level == MPI_THREAD_MULTIPLE;
    farside_context_options_t options = {.struct_size = sizeof options,
                                         .flags = fs_runtime.threaded ? FARSIDE_CONTEXT_THREADS : 0,
                                         .idle = fs_mpi_host_progress};
    farside_context_t *context = NULL;
    error = fs_mpi_result(farside_context_create(&options, &context));
    fs_mpi_context = context;
    owner = getpid();
    if (!error && has_world)
        await_finalize();
    return error;
}

/* Programs call MPI_Alloc_mem often, so a failure is not tried again. */
static int start_context(void)
{
    static char failure[512];
    if (!fs_mpi_context && !*failure && create_context() != MPI_SUCCESS)
        snprintf(failure, sizeof failure, "%s", fs_mpi_error_text());
    return fs_mpi_context ? MPI_SUCCESS : FS_MPI_FAIL(MPI_ERR_OTHER, "%s", failure);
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

static int start_serving(MPI_Comm comm)
{
    if (serving)
        return MPI_SUCCESS;
    if (create_self(comm) != MPI_SUCCESS)
        return FS_MPI_FAIL(MPI_ERR_OTHER, "the MPI library could not make a communicator");
    int error = fs_types_start();
    if (error) {
        PMPI_Comm_free(&fs_runtime.self);
        return error;
    }
    MPI_Request none = MPI_REQUEST_NULL;
    fs_host.Wait(&none, &fs_runtime.empty_status);
    fs_progress_start();
    serving = fs_runtime.has_served = true;
    return MPI_SUCCESS;
}

int fs_runtime_add_window(MPI_Comm comm)
{
    pthread_mutex_lock(&lock);
    int error = start_context();
    if (!error)
        error = start_serving(comm);
    if (!error)
        windows++;
    pthread_mutex_unlock(&lock);
    return error;
}

void fs_runtime_drop_window(void)
{
    pthread_mutex_lock(&lock);
    windows--;
    stop_what_is_unused();
    pthread_mutex_unlock(&lock);
}

bool fs_runtime_allocate(MPI_Aint size, int64_t alignment, void **memory)
{
    pthread_mutex_lock(&lock);
    bool done = start_context() == MPI_SUCCESS &&
                farside_alloc(fs_mpi_context, size, alignment, memory) == FARSIDE_OK;
    allocations += done;
    pthread_mutex_unlock(&lock);
    return done;
}

bool fs_runtime_free(void *memory)
{
    pthread_mutex_lock(&lock);
    bool ours = memory && allocations > 0 && farside_free(fs_mpi_context, memory) == FARSIDE_OK;
    if (ours) {
        allocations--;
        stop_what_is_unused();
    }
    pthread_mutex_unlock(&lock);
    return ours;
}

bool fs_runtime_is_on_device(const void *address)
{
    bool on_device = false;
    pthread_mutex_lock(&lock);
    if (start_context() == MPI_SUCCESS)
        (void)farside_is_on_device(fs_mpi_context, address, &on_device);
    pthread_mutex_unlock(&lock);
    return on_device;
}
