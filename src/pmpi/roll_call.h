/* The first exchange with ranks that may not have this library. */
#ifndef FS_PMPI_ROLL_CALL_H
#define FS_PMPI_ROLL_CALL_H

#include <mpi.h>

/*
 * An allreduce that is an fs_mpi_minimum_t, on an MPI_Comm. If it lasts FARSIDE_STALL_TIME,
 * one of the waiting ranks logs which others have not come.
 */
int fs_minimum_with_roll_call(void *comm, const void *mine, void *least, int count);

#endif
