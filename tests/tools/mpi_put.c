/* A plain MPI program for farside-run to start: each of two ranks puts its number to the other. */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank;
    int *received;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &received, &win);
    *received = -1;
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    int wrong = *received != 1 - rank;
    MPI_Win_free(&win);
    MPI_Finalize();
    return wrong;
}
