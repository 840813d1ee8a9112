/*
 * A message on the program's communicator could match one of the program's receives. So waiting
 * ranks find each other through the launcher's name service.
 */
#include "pmpi/roll_call.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "pmpi/host.h"
#include "pmpi/runtime.h"

enum { NAME_BYTES = 64, MOST_NAMED = 16, LIST_BYTES = MOST_NAMED * 16 };

/* What a name stands for. Nobody connects to it. */
#define PORT "waiting"

typedef struct roll_call {
    int rank, size;
    bool published;
    MPI_Errhandler handlers[2];
} roll_call_t;

static MPI_Comm predefined_comm(size_t index)
{
    return index ? MPI_COMM_SELF : MPI_COMM_WORLD;
}

/* The name service raises its errors on one of these two. False if they do not exist. */
static bool return_errors(roll_call_t *call)
{
    int initialized = 0, finalized = 0;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    if (!initialized || finalized)
        return false;
    for (size_t i = 0; i < FS_COUNT_OF(call->handlers); i++) {
        PMPI_Comm_get_errhandler(predefined_comm(i), &call->handlers[i]);
        PMPI_Comm_set_errhandler(predefined_comm(i), MPI_ERRORS_RETURN);
    }
    return true;
}

static void restore_errors(roll_call_t *call)
{
    for (size_t i = 0; i < FS_COUNT_OF(call->handlers); i++) {
        PMPI_Comm_set_errhandler(predefined_comm(i), call->handlers[i]);
        fs_host.Errhandler_free(&call->handlers[i]);
    }
}

static const char *name_of(const roll_call_t *call, int rank, char name[NAME_BYTES])
{
    snprintf(name, NAME_BYTES, "farside-rank-%d-of-%d", rank, call->size);
    return name;
}

/* `change` is MPI_Publish_name or MPI_Unpublish_name. */
static bool change_name(roll_call_t *call, __typeof__(PMPI_Publish_name) *change)
{
    char name[NAME_BYTES];
    if (!return_errors(call))
        return false;
    int error = change(name_of(call, call->rank, name), MPI_INFO_NULL, PORT);
    restore_errors(call);
    return error == MPI_SUCCESS;
}

/* False if a lower rank waits too, and so speaks for this one. */
static bool list_absent(const roll_call_t *call, char list[LIST_BYTES])
{
    int named = 0, length = 0;
    for (int rank = 0; rank < call->size && named < MOST_NAMED; rank++) {
        char name[NAME_BYTES], port[MPI_MAX_PORT_NAME];
        if (PMPI_Lookup_name(name_of(call, rank, name), MPI_INFO_NULL, port) != MPI_SUCCESS)
            length += snprintf(list + length, LIST_BYTES - length, "%srank %d", named++ ? ", " : "",
                               rank);
        else if (rank < call->rank)
            return false;
    }
    return true;
}

static void report(roll_call_t *call, int64_t waited)
{
    char list[LIST_BYTES] = "";
    bool speaks = true;
    if (call->published && return_errors(call)) {
        speaks = list_absent(call, list);
        restore_errors(call);
    } else if (call->size == 2) {
        snprintf(list, sizeof list, "rank %d", 1 - call->rank);
    }
    if (speaks)
        farside_log("rank %d of %d has waited %.1f s for %s to make a window. Every rank needs the "
                    "preload library, or else all need FARSIDE_DISABLE=1",
                    call->rank, call->size, (double)waited / 1e9, *list ? list : "other ranks");
}

/* The request is null afterwards, unless time ran out. */
static int wait_until(MPI_Request *request, int64_t deadline)
{
    int done = 0, error;
    while (!(error = fs_host.Test(request, &done, MPI_STATUS_IGNORE)) && !done &&
           fs_now() < deadline)
        sched_yield();
    return error;
}

/* Names are published at half time, so that the ranks need not have come at the same moment. */
static int wait_with_roll_call(MPI_Comm comm, MPI_Request *request)
{
    int64_t start = fs_now(), patience = fs_runtime_settings()->stall_time;
    int error = wait_until(request, patience ? start + patience / 2 : INT64_MAX);
    if (error || *request == MPI_REQUEST_NULL)
        return error;
    roll_call_t call = {0};
    PMPI_Comm_rank(comm, &call.rank);
    PMPI_Comm_size(comm, &call.size);
    call.published = change_name(&call, PMPI_Publish_name);
    error = wait_until(request, start + patience);
    if (!error && *request != MPI_REQUEST_NULL) {
        report(&call, fs_now() - start);
        error = wait_until(request, INT64_MAX);
    }
    if (call.published)
        change_name(&call, PMPI_Unpublish_name);
    return error;
}

/*
 * A rank without this library is in the host's own window creation. In Open MPI that begins with a
 * nonblocking collective, whose messages ours would take. An empty one uses up its turn.
 */
static void skip_a_turn(MPI_Comm comm)
{
#ifdef OPEN_MPI
    int size = 1;
    char nothing[2];
    MPI_Request request;
    PMPI_Comm_size(comm, &size);
    int *zeros = calloc(size, sizeof *zeros);
    if (zeros && PMPI_Ialltoallv(&nothing[0], zeros, zeros, MPI_BYTE, &nothing[1], zeros, zeros,
                                 MPI_BYTE, comm, &request) == MPI_SUCCESS)
        fs_host.Wait(&request, MPI_STATUS_IGNORE);
    free(zeros);
#else
    (void)comm;
#endif
}

int fs_minimum_with_roll_call(void *arg, const void *mine, void *least, int count)
{
    MPI_Comm comm = *(MPI_Comm *)arg;
    MPI_Request request;
    skip_a_turn(comm);
    int error = PMPI_Iallreduce(mine, least, count, MPI_INT64_T, MPI_MIN, comm, &request);
    return error ? error : wait_with_roll_call(comm, &request);
}
