/* farside's context inside MPICH: its life, and each side driving the other's progress. */
#include "netmod/glue.h"

#include <pthread.h>
#include <unistd.h>

#include "mpi/datatype.h"
#include "mpi/notify.h"
#include "mpi/polling.h"

long fs_mpich_users;

static farside_context_t *_Atomic the_context;
static pid_t context_owner;

void fs_mpi_host_progress(void *unused)
{
    (void)unused;
    fs_mpich_enter();
    MPID_Progress_test(NULL);
    fs_mpich_leave();
}

/* A failure is left to the call that it hits. */
void fs_mpich_progress(void)
{
    bool busy;
    (void)fs_mpi_poll(the_context, &busy);
}

static int create_context(void)
{
    farside_context_options_t options = {
        .struct_size = sizeof options,
        .flags =
            MPIR_ThreadInfo.thread_provided == MPI_THREAD_MULTIPLE ? FARSIDE_CONTEXT_THREADS : 0,
        .idle = fs_mpi_host_progress,
    };
    farside_context_t *context = NULL;
    int error_class = fs_mpi_predefined_init();
    if (!error_class)
        error_class = fs_mpi_result(farside_context_create(&options, &context));
    context_owner = getpid();
    the_context = context;
    return error_class;
}

/* Programs call MPI_Alloc_mem often, so a failure is not tried again. */
farside_context_t *fs_mpich_context(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char failure[512];
    if (FS_LIKELY(the_context))
        return the_context;
    pthread_mutex_lock(&lock);
    if (!the_context && !*failure && create_context() != MPI_SUCCESS)
        snprintf(failure, sizeof failure, "%s", fs_mpi_error_text());
    pthread_mutex_unlock(&lock);
    if (!the_context)
        fs_mpi_set_error_text("%s", failure);
    return the_context;
}

/* A context with windows that the program never freed refuses, and ends with the process. */
static void destroy_context(void)
{
    if (the_context && context_owner == getpid() &&
        farside_context_destroy(the_context) == FARSIDE_OK)
        the_context = NULL;
}

void fs_mpich_on_finalize(void)
{
    fs_mpi_type_forget();
    /* The context owns the memory of MPI_Alloc_mem, which programs read after MPI_Finalize. */
    if (fs_mpich_allocations == 0 || atexit(destroy_context) != 0)
        destroy_context();
}
