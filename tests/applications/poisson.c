/*
 * Solves Poisson's equation on a cube of -n points a side with PETSc, whose options choose the
 * solver and the way of communicating (-sf_type).
 *
 * The right-hand side is that of u = x(1-x) y(1-y) z(1-z). The seven-point stencil is exact for it,
 * so on a grid with a point in the middle the solution's peak is 1/64.
 */
#include <petscdmda.h>
#include <petscksp.h>

static PetscReal parabola(PetscInt index, PetscInt points)
{
    PetscReal x = (PetscReal)(index + 1) / (points + 1);
    return x * (1 - x);
}

/* Sets the point's row and its load. PETSc drops the columns beyond the boundary. */
static PetscErrorCode set_row(Mat matrix, PetscInt n, MatStencil at, PetscScalar *load)
{
    const PetscScalar weights[] = {6, -1, -1, -1, -1, -1, -1};
    MatStencil columns[] = {at, at, at, at, at, at, at};
    columns[1].i--, columns[2].i++;
    columns[3].j--, columns[4].j++;
    columns[5].k--, columns[6].k++;
    PetscCall(MatSetValuesStencil(matrix, 1, &at, 7, columns, weights, INSERT_VALUES));

    PetscReal x = parabola(at.i, n), y = parabola(at.j, n), z = parabola(at.k, n);
    *load = 2 * (y * z + x * z + x * y) / ((n + 1) * (n + 1));
    return 0;
}

static PetscErrorCode assemble(DM grid, Mat matrix, Vec load)
{
    DMDALocalInfo own;
    PetscScalar ***values;
    PetscCall(DMDAGetLocalInfo(grid, &own));
    PetscCall(DMDAVecGetArray(grid, load, &values));
    for (PetscInt k = own.zs; k < own.zs + own.zm; k++)
        for (PetscInt j = own.ys; j < own.ys + own.ym; j++)
            for (PetscInt i = own.xs; i < own.xs + own.xm; i++)
                PetscCall(set_row(matrix, own.mx, (MatStencil){k, j, i, 0}, &values[k][j][i]));
    PetscCall(DMDAVecRestoreArray(grid, load, &values));
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY));
    return 0;
}

static PetscErrorCode solve(Mat matrix, Vec load, Vec solution)
{
    KSP solver;
    PetscInt iterations;
    PetscReal peak;
    PetscCall(KSPCreate(PETSC_COMM_WORLD, &solver));
    PetscCall(KSPSetOperators(solver, matrix, matrix));
    PetscCall(KSPSetFromOptions(solver));

    PetscCall(PetscBarrier(NULL));
    double seconds = -MPI_Wtime();
    PetscCall(KSPSolve(solver, load, solution));
    seconds += MPI_Wtime();

    PetscCall(KSPGetIterationNumber(solver, &iterations));
    PetscCall(VecMax(solution, NULL, &peak));
    PetscCall(PetscPrintf(PETSC_COMM_WORLD, "iterations %d\nseconds %.6f\npeak %.12f\n",
                          (int)iterations, seconds, (double)peak));
    return KSPDestroy(&solver);
}

int main(int argc, char **argv)
{
    PetscInt n = 15;
    DM grid;
    Mat matrix;
    Vec load, solution;
    PetscCall(PetscInitialize(&argc, &argv, NULL, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-n", &n, NULL));
    PetscCall(DMDACreate3d(PETSC_COMM_WORLD, DM_BOUNDARY_GHOSTED, DM_BOUNDARY_GHOSTED,
                           DM_BOUNDARY_GHOSTED, DMDA_STENCIL_STAR, n, n, n, PETSC_DECIDE,
                           PETSC_DECIDE, PETSC_DECIDE, 1, 1, NULL, NULL, NULL, &grid));
    PetscCall(DMSetUp(grid));
    PetscCall(DMCreateMatrix(grid, &matrix));
    PetscCall(DMCreateGlobalVector(grid, &load));
    PetscCall(VecDuplicate(load, &solution));

    PetscCall(assemble(grid, matrix, load));
    PetscCall(solve(matrix, load, solution));

    PetscCall(VecDestroy(&solution));
    PetscCall(VecDestroy(&load));
    PetscCall(MatDestroy(&matrix));
    PetscCall(DMDestroy(&grid));
    return PetscFinalize();
}
