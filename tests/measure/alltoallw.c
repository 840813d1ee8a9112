/*
 * The "slab" row of `farside-bench transpose`, by MPI_Alltoallw with subarray types. measure.py
 * builds it with each MPI. It checks the result, and prints the median time in microseconds.
 */
#include <complex.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { ORDER = 2048, RANKS = 2, SHARE = ORDER / RANKS, SAMPLES = 11 };

static MPI_Datatype tile(int rows, int columns, int first_row, int first_column)
{
    MPI_Datatype type;
    MPI_Type_create_subarray(2, (int[]){rows, columns}, (int[]){SHARE, SHARE},
                             (int[]){first_row, first_column}, MPI_ORDER_C, MPI_C_DOUBLE_COMPLEX,
                             &type);
    MPI_Type_commit(&type);
    return type;
}

static double median_seconds(const double complex *rows, double complex *columns)
{
    MPI_Datatype sends[RANKS] = {tile(SHARE, ORDER, 0, 0), tile(SHARE, ORDER, 0, SHARE)};
    MPI_Datatype receives[RANKS] = {tile(ORDER, SHARE, 0, 0), tile(ORDER, SHARE, SHARE, 0)};
    const int ones[RANKS] = {1, 1};
    const int zeros[RANKS] = {0};
    double sorted[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        MPI_Alltoallw(rows, ones, zeros, sends, columns, ones, zeros, receives, MPI_COMM_WORLD);
        double seconds = MPI_Wtime() - start;
        MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
        int at = sample;
        for (; at > 0 && sorted[at - 1] > seconds; at--)
            sorted[at] = sorted[at - 1];
        sorted[at] = seconds;
    }
    for (int rank = 0; rank < RANKS; rank++) {
        MPI_Type_free(&sends[rank]);
        MPI_Type_free(&receives[rank]);
    }
    return sorted[SAMPLES / 2];
}

static void require(int condition, const char *complaint)
{
    if (!condition) {
        fprintf(stderr, "alltoallw: %s\n", complaint);
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    int rank;
    int ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    require(ranks == RANKS, "it needs two ranks");

    double complex *rows;
    double complex *columns;
    MPI_Alloc_mem((MPI_Aint)sizeof *rows * SHARE * ORDER, MPI_INFO_NULL, &rows);
    MPI_Alloc_mem((MPI_Aint)sizeof *rows * SHARE * ORDER, MPI_INFO_NULL, &columns);
    for (int i = 0; i < SHARE; i++)
        for (int j = 0; j < ORDER; j++)
            rows[i * ORDER + j] = rank * SHARE + i + j * I;

    double seconds = median_seconds(rows, columns);
    for (int i = 0; i < ORDER; i++)
        for (int j = 0; j < SHARE; j++)
            require(columns[i * SHARE + j] == i + (rank * SHARE + j) * I, "wrong data");
    if (rank == 0)
        printf("%.1f\n", 1e6 * seconds);
    MPI_Free_mem(rows);
    MPI_Free_mem(columns);
    return MPI_Finalize();
}
