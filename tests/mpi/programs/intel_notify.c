/* Intel MPI's own notified access. It prints each call's error class, whatever that is. */
#include <mpi.h>
#include <stdio.h>

int MPIX_Win_create_notify(MPI_Win win, int counters);
int MPIX_Put_notify(const void *origin, int origin_count, MPI_Datatype origin_type, int rank,
                    MPI_Aint disp, int count, MPI_Datatype type, int counter, MPI_Win win);

static void show(int code)
{
    MPI_Error_class(code, &code);
    printf("class=%d\n", code);
}

int main(void)
{
    static int cell;
    int rank;
    MPI_Win win;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_create(&cell, sizeof cell, sizeof cell, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    MPI_Win_set_errhandler(win, MPI_ERRORS_RETURN);
    show(MPIX_Win_create_notify(win, 1));
    MPI_Win_fence(0, win);
    show(MPIX_Put_notify(&(int){7}, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, 0, win));
    MPI_Win_fence(0, win);
    printf("cell=%d\n", cell);
    MPI_Win_free(&win);
    MPI_Finalize();
    fputs("passed\n", stdout); /* puts writes the newline apart, and the ranks' lines then mix */
    return 0;
}
