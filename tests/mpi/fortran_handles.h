/* The standard ABI has plain integers in place of Fortran's handles. */
#ifndef TESTS_MPI_FORTRAN_HANDLES_H
#define TESTS_MPI_FORTRAN_HANDLES_H

#include <mpi.h>

#ifdef MPI_ABI_VERSION
#define MPI_Fint int
#define MPI_Win_c2f MPI_Win_toint
#define MPI_Win_f2c MPI_Win_fromint
#define MPI_Request_c2f MPI_Request_toint
#define MPI_Request_f2c MPI_Request_fromint
#endif

#endif
