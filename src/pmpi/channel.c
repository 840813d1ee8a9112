#include "pmpi/channel.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "pmpi/fiber.h"
#include "pmpi/host.h"
#include "pmpi/lookup.h"

/* A persistent gather has one size, so a longer one goes in pieces. */
enum { SLOT_BYTES = 512 };

/* Not imported like the host's other calls, since Open MPI 4 lacks it. */
static __typeof__(PMPI_Allreduce_init) *allreduce_init;

static void find_allreduce_init(void)
{
    allreduce_init = FS_LOOKUP(PMPI_Allreduce_init);
}

void fs_repeated_start(fs_repeated_t *repeated)
{
    repeated->error = fs_host.Start(&repeated->request);
    repeated->active = !repeated->error;
}

bool fs_repeated_test(fs_repeated_t *repeated)
{
    int done = 0;
    if (repeated->active) {
        repeated->error = fs_host.Test(&repeated->request, &done, MPI_STATUS_IGNORE);
        repeated->active = !done && !repeated->error;
    }
    return !repeated->active;
}

static char *slot_of(const fs_channel_t *channel, int index)
{
    return channel->slots + (size_t)index * SLOT_BYTES;
}

/*
 * An all-to-all, since MPICH 4.0's persistent allgather repeats the data of its first run. Without
 * memory a rank still takes its turn, with a request that is never started.
 */
static bool open_gather(fs_channel_t *channel, MPI_Comm comm)
{
    char unused[2];
    channel->slots = calloc(channel->size, 2 * (size_t)SLOT_BYTES);
    char *from = channel->slots ? slot_of(channel, channel->size) : &unused[0];
    char *to = channel->slots ? channel->slots : &unused[1];
    return fs_host.Alltoall_init(from, SLOT_BYTES, MPI_BYTE, to, SLOT_BYTES, MPI_BYTE, comm,
                                 MPI_INFO_NULL, &channel->gather.request) == MPI_SUCCESS &&
           channel->slots;
}

bool fs_channel_open(fs_channel_t *channel, MPI_Comm comm)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_allreduce_init);
    *channel = FS_CLOSED_CHANNEL;
    PMPI_Comm_rank(comm, &channel->rank);
    PMPI_Comm_size(comm, &channel->size);
    bool gathers = open_gather(channel, comm);
    return allreduce_init &&
           allreduce_init(&channel->ready, &channel->all_ready, 1, MPI_INT, MPI_LAND, comm,
                          MPI_INFO_NULL, &channel->tally.request) == MPI_SUCCESS &&
           gathers;
}

void fs_channel_close(fs_channel_t *channel)
{
    if (channel->gather.request != MPI_REQUEST_NULL)
        fs_host.Request_free(&channel->gather.request);
    if (channel->tally.request != MPI_REQUEST_NULL)
        fs_host.Request_free(&channel->tally.request);
    free(channel->slots);
    channel->slots = NULL;
}

static int gather_slots(fs_channel_t *channel, const void *mine, size_t bytes)
{
    for (int rank = 0; rank < channel->size; rank++)
        memcpy(slot_of(channel, channel->size + rank), mine, bytes);
    channel->gather_wanted = true;
    fs_fiber_yield();
    return channel->gather.error;
}

int fs_channel_allgather(void *arg, const void *mine, void *all, size_t bytes)
{
    fs_channel_t *channel = arg;
    for (size_t at = 0; at < bytes; at += SLOT_BYTES) {
        size_t piece = fs_min(bytes - at, (size_t)SLOT_BYTES);
        int error = gather_slots(channel, (const char *)mine + at, piece);
        if (error)
            return error;
        for (int rank = 0; rank < channel->size; rank++)
            memcpy((char *)all + rank * bytes + at, slot_of(channel, rank), piece);
    }
    return MPI_SUCCESS;
}

void fs_channel_barrier(fs_channel_t *channel)
{
    gather_slots(channel, "", 0);
}

void fs_channel_range(fs_channel_t *channel, unsigned value, unsigned *least, unsigned *most)
{
    *least = *most = 0;
    if (gather_slots(channel, &value, sizeof value) != MPI_SUCCESS)
        return;
    *least = UINT_MAX;
    for (int rank = 0; rank < channel->size; rank++) {
        memcpy(&value, slot_of(channel, rank), sizeof value);
        *least = fs_min(*least, value);
        *most = fs_max(*most, value);
    }
}

bool fs_channel_serve(fs_channel_t *channel)
{
    if (channel->gather_wanted)
        fs_repeated_start(&channel->gather);
    channel->gather_wanted = false;
    return fs_repeated_test(&channel->gather);
}
