#include "mpi/context.h"

#include <farside/inspect.h>
#include <stdio.h>
#include <unistd.h>

#include "base/mutex.h"

farside_context_t *_Atomic fs_mpi_context;

static fs_mutex_t lock; /* a pthread mutex would add a third to a small MPI_Alloc_mem */
static int64_t holds, allocations;
static pid_t owner;

/* A host that has only sessions does not say when it ends. */
static enum { END_UNKNOWN, END_AWAITED, ENDED } host_end;

static int create(void)
{
    fs_mpi_host_traits_t host = {0};
    int error = fs_mpi_host_prepare(&host);
    if (error)
        return error;
    farside_context_options_t options = {.struct_size = sizeof options,
                                         .flags = host.threaded ? FARSIDE_CONTEXT_THREADS : 0,
                                         .idle = fs_mpi_host_progress,
                                         .job_size = host.world_size};
    farside_context_t *context = NULL;
    error = fs_mpi_result(farside_context_create(&options, &context));
    owner = getpid();
    if (host.announces_end)
        host_end = END_AWAITED;
    fs_mpi_context = context;
    return error;
}

/* Programs call MPI_Alloc_mem often, so a failure is not tried again. */
static bool start(void)
{
    static char failure[512];
    if (!fs_mpi_context && !*failure && create() != MPI_SUCCESS)
        snprintf(failure, sizeof failure, "%s", fs_mpi_error_text());
    if (!fs_mpi_context)
        fs_mpi_set_error_text("%s", failure);
    return fs_mpi_context != NULL;
}

/* A child of fork leaves the context to its parent. */
static farside_status_t destroy(void)
{
    if (!fs_mpi_context || owner != getpid())
        return FARSIDE_OK;
    farside_status_t status = farside_context_destroy(fs_mpi_context);
    if (status == FARSIDE_OK)
        fs_mpi_context = NULL;
    return status;
}

/* The context owns the memory of MPI_Alloc_mem, which programs read after MPI_Finalize. */
static void destroy_if_unused(void)
{
    if (host_end == ENDED && holds == 0 && allocations == 0 && destroy() != FARSIDE_OK)
        farside_log("%s", farside_last_error());
}

/* With windows left this fails, but still prints the statistics. */
__attribute__((destructor)) static void destroy_at_exit(void)
{
    if (host_end != END_AWAITED)
        (void)destroy();
}

farside_context_t *fs_mpi_context_start(void)
{
    fs_mutex_lock(&lock);
    farside_context_t *context = start() ? fs_mpi_context : NULL;
    fs_mutex_unlock(&lock);
    return context;
}

farside_context_t *fs_mpi_context_hold(void *comm)
{
    fs_mutex_lock(&lock);
    bool held = start() && (holds > 0 || fs_mpi_host_start_polling(comm) == MPI_SUCCESS);
    holds += held;
    fs_mutex_unlock(&lock);
    return held ? fs_mpi_context : NULL;
}

void fs_mpi_context_release(void)
{
    fs_mutex_lock(&lock);
    if (--holds == 0) {
        /* This may wait for other ranks to retire their plans, and those for the host's progress.
         */
        destroy_if_unused();
        fs_mpi_host_stop_polling();
    }
    fs_mutex_unlock(&lock);
}

void fs_mpi_context_end(void)
{
    fs_mutex_lock(&lock);
    host_end = ENDED;
    destroy_if_unused();
    fs_mutex_unlock(&lock);
}

void *fs_mpi_allocate(int64_t bytes, int64_t alignment)
{
    void *memory = NULL;
    fs_mutex_lock(&lock);
    if (!start() || farside_alloc(fs_mpi_context, bytes, alignment, &memory) != FARSIDE_OK)
        memory = NULL;
    allocations += memory != NULL;
    fs_mutex_unlock(&lock);
    return memory;
}

bool fs_mpi_free(void *memory)
{
    fs_mutex_lock(&lock);
    bool ours = memory && allocations > 0 && farside_free(fs_mpi_context, memory) == FARSIDE_OK;
    if (ours) {
        allocations--;
        destroy_if_unused();
    }
    fs_mutex_unlock(&lock);
    return ours;
}
