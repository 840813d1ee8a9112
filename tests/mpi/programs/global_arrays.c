/*
 * Global Arrays reads what it has just accumulated, with no synchronisation in between. Its arrays
 * come and go, and each is a window.
 */
#include <ga.h>
#include <mpi.h>
#include <stdio.h>

enum { LARGEST_SIDE = 256, PATCH = 4, ROUNDS = 30 };

static double found[LARGEST_SIDE * LARGEST_SIDE];

/* Returns how many values were wrong. */
static int use_array(int side)
{
    int array = NGA_Create(C_DBL, 2, (int[]){side, side}, "array", NULL), wrong = 0;
    GA_Zero(array);
    int lower[2], upper[2], row = PATCH;
    NGA_Distribution(array, (GA_Nodeid() + 1) % GA_Nnodes(), lower, upper);
    double ones[PATCH * PATCH], scale = 1, sum = 0;
    for (int i = 0; i < PATCH * PATCH; i++)
        ones[i] = 1;
    for (int round = 1; round <= ROUNDS; round++) {
        NGA_Acc(array, lower, (int[]){lower[0] + PATCH - 1, lower[1] + PATCH - 1}, ones, &row,
                &scale);
        /* One element, or the whole block. */
        NGA_Get(array, lower, round % 2 ? lower : upper, found, (int[]){upper[1] - lower[1] + 1});
        wrong += found[0] != round;
    }
    GA_Sync();
    /* All but the last column, so that the rows have gaps. */
    NGA_Get(array, (int[]){0, 0}, (int[]){side - 1, side - 2}, found, (int[]){side - 1});
    for (int i = 0; i < side * (side - 1); i++)
        sum += found[i];
    GA_Destroy(array);
    return wrong + (sum != GA_Nnodes() * ROUNDS * PATCH * PATCH);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    GA_Initialize();
    int wrong = 0;
    for (int i = 0; i < 6; i++)
        wrong += use_array(LARGEST_SIDE >> i % 3);
    GA_Igop(&wrong, 1, "+");
    printf(wrong ? "FAILED: %d wrong values\n" : "passed\n", wrong);
    GA_Terminate();
    MPI_Finalize();
    return wrong != 0;
}
