#include "mpi/portable/comm.h"

#include <limits.h>
#include <pthread.h>

static atomic_int keyval = MPI_KEYVAL_INVALID;

/* The call is collective over the program's communicator, so these are in order with its others. */
static int allgather(void *comm, const void *mine, void *all, size_t bytes)
{
    if (bytes > INT_MAX)
        return MPI_ERR_COUNT;
    return PMPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, *(MPI_Comm *)comm);
}

static int minimum(void *comm, const void *mine, void *least, int count)
{
    return PMPI_Allreduce(mine, least, count, MPI_INT64_T, MPI_MIN, *(MPI_Comm *)comm);
}

static int count_neighbours(void *comm)
{
    MPI_Comm host;
    int size = 1;
    if (PMPI_Comm_split_type(*(MPI_Comm *)comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host))
        return size;
    PMPI_Comm_size(host, &size);
    PMPI_Comm_free(&host);
    return size;
}

static int copy_verdict(MPI_Comm comm, int key, void *state, void *verdict, void *copy, int *keep)
{
    (void)comm, (void)key, (void)state;
    *(void **)copy = verdict;
    *keep = 1;
    return MPI_SUCCESS;
}

/* A key does not outlive the last session, whose end goes unannounced. So it takes MPI_Init. */
static FS_COLD void make_key(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    int initialized = 0, finalized = 0, made;
    PMPI_Initialized(&initialized);
    PMPI_Finalized(&finalized);
    pthread_mutex_lock(&lock);
    if (keyval == MPI_KEYVAL_INVALID && initialized && !finalized &&
        PMPI_Comm_create_keyval(copy_verdict, MPI_COMM_NULL_DELETE_FN, &made, NULL) == MPI_SUCCESS)
        keyval = made;
    pthread_mutex_unlock(&lock);
}

fs_mpi_comm_t fs_comm_describe(MPI_Comm *comm)
{
    if (keyval == MPI_KEYVAL_INVALID)
        make_key();
    fs_mpi_comm_t described = {
        .group = {.struct_size = sizeof described.group, .allgather = allgather, .arg = comm},
        .minimum = minimum,
        .count_neighbours = count_neighbours,
        .can_remember = keyval != MPI_KEYVAL_INVALID,
    };
    PMPI_Comm_rank(*comm, &described.group.rank);
    PMPI_Comm_size(*comm, &described.group.size);
    void *verdict;
    int found = 0;
    if (described.can_remember)
        PMPI_Comm_get_attr(*comm, keyval, &verdict, &found);
    described.verdict = found ? (fs_mpi_verdict_t)(intptr_t)verdict : FS_MPI_UNDECIDED;
    return described;
}

void fs_comm_remember(const fs_mpi_comm_t *comm, fs_mpi_verdict_t earlier)
{
    if (comm->verdict != earlier)
        PMPI_Comm_set_attr(*(MPI_Comm *)comm->group.arg, keyval, (void *)(intptr_t)comm->verdict);
}

void fs_comms_forget(void)
{
    keyval = MPI_KEYVAL_INVALID;
}
