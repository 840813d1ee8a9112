#include "pmpi/ballot.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/list.h"
#include "pmpi/host.h"

typedef struct ballot {
    fs_list_t node;
    MPI_Comm comm;
    MPI_Request request;
    unsigned bits;
} ballot_t;

atomic_int fs_ballots_left;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fs_list_t blanks = {&blanks, &blanks}; /* whose requests have not ended, the oldest first */

static int cast(ballot_t *ballot)
{
    return PMPI_Iallreduce(MPI_IN_PLACE, &ballot->bits, 1, MPI_UNSIGNED, MPI_BAND, ballot->comm,
                           &ballot->request);
}

unsigned fs_ballot_count(MPI_Comm comm, unsigned bits)
{
    ballot_t ballot = {.comm = comm, .bits = bits};
    return cast(&ballot) || fs_host.Wait(&ballot.request, MPI_STATUS_IGNORE) ? 0 : ballot.bits;
}

static void discard(ballot_t *ballot)
{
    free(ballot);
    fs_ballots_left--;
}

void fs_ballots_drop_ended(void)
{
    pthread_mutex_lock(&lock);
    FS_LIST_EACH (node, &blanks) {
        ballot_t *ballot = FS_CONTAINER_OF(node, ballot_t, node);
        int done = 0;
        fs_host.Test(&ballot->request, &done, MPI_STATUS_IGNORE);
        if (!done)
            break;
        fs_list_remove(node);
        discard(ballot);
    }
    pthread_mutex_unlock(&lock);
}

void fs_ballot_cast_blank(MPI_Comm comm)
{
    ballot_t *ballot = malloc(sizeof *ballot);
    if (!ballot) {
        fs_ballot_count(comm, 0);
        return;
    }
    *ballot = (ballot_t){.comm = comm};
    if (cast(ballot) != MPI_SUCCESS) {
        free(ballot);
        return;
    }
    pthread_mutex_lock(&lock);
    fs_ballots_left++;
    fs_list_append(&blanks, &ballot->node);
    pthread_mutex_unlock(&lock);
}

/* Those of `*comm`, or with null all. */
static void finish(const MPI_Comm *comm)
{
    fs_list_t taken = {&taken, &taken};
    pthread_mutex_lock(&lock);
    FS_LIST_EACH (node, &blanks) {
        if (!comm || FS_CONTAINER_OF(node, ballot_t, node)->comm == *comm) {
            fs_list_remove(node);
            fs_list_append(&taken, node);
        }
    }
    pthread_mutex_unlock(&lock);
    for (fs_list_t *node; (node = fs_list_pop(&taken));) {
        ballot_t *ballot = FS_CONTAINER_OF(node, ballot_t, node);
        fs_host.Wait(&ballot->request, MPI_STATUS_IGNORE);
        discard(ballot);
    }
}

void fs_ballots_finish(void)
{
    finish(NULL);
}

/* MPICH waits here until no request holds the communicator. */
int fs_MPI_Comm_disconnect(MPI_Comm *comm)
{
    if (comm)
        finish(comm);
    return fs_host.Comm_disconnect(comm);
}
