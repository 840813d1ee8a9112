/* Global Arrays reads what it has just accumulated, with no synchronisation in between. */
#include <ga.h>
#include <mpi.h>
#include <stdio.h>

enum { SIDE = 64, PATCH = 4, ROUNDS = 100 };

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    GA_Initialize();
    int array = NGA_Create(C_DBL, 2, (int[]){SIDE, SIDE}, "array", NULL), stale = 0;
    GA_Zero(array);
    int lower[2], upper[2], row = PATCH;
    NGA_Distribution(array, (GA_Nodeid() + 1) % GA_Nnodes(), lower, upper);
    double ones[PATCH * PATCH], scale = 1;
    static double found[SIDE * SIDE];
    for (int i = 0; i < PATCH * PATCH; i++)
        ones[i] = 1;
    for (int round = 1; round <= ROUNDS; round++) {
        NGA_Acc(array, lower, (int[]){lower[0] + PATCH - 1, lower[1] + PATCH - 1}, ones, &row,
                &scale);
        /* One element, or the whole block. */
        NGA_Get(array, lower, round % 2 ? lower : upper, found, (int[]){upper[1] - lower[1] + 1});
        stale += found[0] != round;
    }
    GA_Igop(&stale, 1, "+");
    printf(stale ? "FAILED: %d stale values\n" : "passed\n", stale);
    GA_Terminate();
    MPI_Finalize();
    return stale != 0;
}
