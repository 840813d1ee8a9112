/*
 * Collectives over the program's communicator, for use at any later time. They are persistent ones,
 * which MPI matches by the order in which they were made, not started. A duplicate would not do:
 * it runs the program's attribute callbacks, and costs every rank a context.
 */
#ifndef FS_PMPI_CHANNEL_H
#define FS_PMPI_CHANNEL_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* A persistent request. MPICH cannot test one that is inactive. */
typedef struct fs_repeated {
    MPI_Request request;
    bool active;
    int error; /* of the latest run; the host has raised it */
} fs_repeated_t;

void fs_repeated_start(fs_repeated_t *repeated);

/* Whether it is inactive. */
bool fs_repeated_test(fs_repeated_t *repeated);

/* It may not move while it is open. */
typedef struct fs_channel {
    int rank, size;
    fs_repeated_t gather;
    char *slots; /* one from each rank, and then one for each; they start as zeros */
    bool gather_wanted;
    fs_repeated_t tally; /* sets `all_ready` if `ready` is set on all ranks */
    int ready, all_ready;
} fs_channel_t;

#define FS_CLOSED_CHANNEL \
    ((fs_channel_t){.gather.request = MPI_REQUEST_NULL, .tally.request = MPI_REQUEST_NULL})

/* Collective, but waits for nobody. It is to be closed even if this fails. */
bool fs_channel_open(fs_channel_t *channel, MPI_Comm comm);

/* Nothing may be under way. A second call does nothing. */
void fs_channel_close(fs_channel_t *channel);

/* A group's allgather, for a fiber. It leaves the calls of MPI to fs_channel_serve. */
int fs_channel_allgather(void *channel, const void *mine, void *all, size_t bytes);

/* For a fiber too. */
void fs_channel_barrier(fs_channel_t *channel);

/* For a fiber too: the least and the greatest of the ranks' values; zeros if the host fails. */
void fs_channel_range(fs_channel_t *channel, unsigned value, unsigned *least, unsigned *most);

/* Starts or tests the gather that is wanted. Returns whether the fiber can go on. */
bool fs_channel_serve(fs_channel_t *channel);

#endif
