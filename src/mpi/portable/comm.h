/* A communicator as the vote needs it, through MPI's public calls. */
#ifndef FS_MPI_PORTABLE_COMM_H
#define FS_MPI_PORTABLE_COMM_H

#include "mpi/admission.h"

/* `comm` must outlive the result. The verdict is its own, or that of the one that it duplicates. */
fs_mpi_comm_t fs_comm_describe(MPI_Comm *comm);

/* Keeps a verdict that has been reached since. */
void fs_comm_remember(const fs_mpi_comm_t *comm, fs_mpi_verdict_t earlier);

/* The host has finalised. */
void fs_comms_forget(void);

#endif
