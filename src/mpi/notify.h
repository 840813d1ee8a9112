/* What an integration supplies for the calls of <farside/mpix.h>, each of which is a `call`. */
#ifndef FS_MPI_NOTIFY_H
#define FS_MPI_NOTIFY_H

#include "mpi/operation.h"

/* farside's window behind a handle. Unless that is one, it raises an error and returns it. */
int fs_mpi_host_window(const char *call, MPI_Win win, farside_win_t **core);

/* Runs that window's handler on an error class, and returns the code. */
int fs_mpi_host_raise(const char *call, MPI_Win win, int error);

/* Checks an operation, issues it and raises its error. `request` is null unless one is wanted. */
int fs_mpi_host_issue(const char *call, MPI_Win win, fs_mpi_operation_t *operation,
                      MPI_Request *request);

#endif
