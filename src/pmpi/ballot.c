#include "pmpi/ballot.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/list.h"
#include "pmpi/host.h"

struct fs_ballot {
    fs_list_t node;
    MPI_Comm comm;
    MPI_Request request;
    unsigned bits;
};

atomic_int fs_ballots_left;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static fs_list_t abandoned = {&abandoned, &abandoned}; /* the oldest first */

static int cast(fs_ballot_t *ballot)
{
    return PMPI_Iallreduce(MPI_IN_PLACE, &ballot->bits, 1, MPI_UNSIGNED, MPI_BAND, ballot->comm,
                           &ballot->request);
}

/* Without memory the rank must still take its turn, and can only wait for that. */
static void cast_blank_and_wait(MPI_Comm comm)
{
    fs_ballot_t ballot = {.comm = comm};
    if (cast(&ballot) == MPI_SUCCESS)
        fs_host.Wait(&ballot.request, MPI_STATUS_IGNORE);
}

fs_ballot_t *fs_ballot_cast(MPI_Comm comm, unsigned bits)
{
    fs_ballot_t *ballot = malloc(sizeof *ballot);
    if (!ballot) {
        cast_blank_and_wait(comm);
        return NULL;
    }
    *ballot = (fs_ballot_t){.comm = comm, .bits = bits};
    if (cast(ballot) == MPI_SUCCESS)
        return ballot;
    free(ballot);
    return NULL;
}

bool fs_ballot_test(fs_ballot_t *ballot, unsigned *bits)
{
    int done = 0, error = fs_host.Test(&ballot->request, &done, MPI_STATUS_IGNORE);
    if (!done && !error)
        return false;
    *bits = error ? 0 : ballot->bits;
    free(ballot);
    return true;
}

static void discard(fs_ballot_t *ballot)
{
    free(ballot);
    fs_ballots_left--;
}

void fs_ballots_drop_ended(void)
{
    pthread_mutex_lock(&lock);
    FS_LIST_EACH (node, &abandoned) {
        fs_ballot_t *ballot = FS_CONTAINER_OF(node, fs_ballot_t, node);
        int done = 0;
        fs_host.Test(&ballot->request, &done, MPI_STATUS_IGNORE);
        if (!done)
            break;
        fs_list_remove(node);
        discard(ballot);
    }
    pthread_mutex_unlock(&lock);
}

void fs_ballot_abandon(fs_ballot_t *ballot)
{
    pthread_mutex_lock(&lock);
    fs_ballots_left++;
    fs_list_append(&abandoned, &ballot->node);
    pthread_mutex_unlock(&lock);
}

void fs_ballots_finish(const MPI_Comm *comm)
{
    fs_list_t taken = {&taken, &taken};
    pthread_mutex_lock(&lock);
    FS_LIST_EACH (node, &abandoned) {
        if (!comm || FS_CONTAINER_OF(node, fs_ballot_t, node)->comm == *comm) {
            fs_list_remove(node);
            fs_list_append(&taken, node);
        }
    }
    pthread_mutex_unlock(&lock);
    for (fs_list_t *node; (node = fs_list_pop(&taken));) {
        fs_ballot_t *ballot = FS_CONTAINER_OF(node, fs_ballot_t, node);
        fs_host.Wait(&ballot->request, MPI_STATUS_IGNORE);
        discard(ballot);
    }
}
