/* What a report must know of handles that may be the host's: windows' ranks, and requests' kinds.
 */
#ifndef FS_PMPI_LEDGER_H
#define FS_PMPI_LEDGER_H

#include "pmpi/host.h"

void fs_ledger_add_window(MPI_Win win, MPI_Comm comm);
void fs_ledger_drop_window(MPI_Win win);

/* This process's, or MPI_UNDEFINED. */
int fs_ledger_rank_in(MPI_Win win);

void fs_ledger_add_request(MPI_Request request);

/* Whether it is of a one-sided operation. If so, the ledger forgets it until it is added again. */
bool fs_ledger_take_request(MPI_Request request);

#endif
