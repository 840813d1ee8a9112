/* Takes the place of MPICH's file of this name: synchronisation goes straight to the glue. */
#ifndef FARSIDE_NETMOD_SEAM_WIN_H
#define FARSIDE_NETMOD_SEAM_WIN_H

#include "ucx_impl.h"

#define MPIDI_NM_mpi_win_fence fs_mpich_fence
#define MPIDI_NM_mpi_win_post fs_mpich_post
#define MPIDI_NM_mpi_win_start fs_mpich_start
#define MPIDI_NM_mpi_win_complete fs_mpich_complete
#define MPIDI_NM_mpi_win_wait fs_mpich_wait
#define MPIDI_NM_mpi_win_test fs_mpich_test
#define MPIDI_NM_mpi_win_lock(kind, rank, modes, win, peer) fs_mpich_lock(kind, rank, modes, win)
#define MPIDI_NM_mpi_win_unlock(rank, win, peer) fs_mpich_unlock(rank, win)
#define MPIDI_NM_mpi_win_lock_all fs_mpich_lock_all
#define MPIDI_NM_mpi_win_unlock_all fs_mpich_unlock_all
#define MPIDI_NM_mpi_win_flush(rank, win, peer) fs_mpich_flush(rank, win)
#define MPIDI_NM_mpi_win_flush_local(rank, win, peer) fs_mpich_flush_local(rank, win)
#define MPIDI_NM_mpi_win_flush_all fs_mpich_flush_all
#define MPIDI_NM_mpi_win_flush_local_all fs_mpich_flush_local_all
#define MPIDI_NM_mpi_win_sync fs_mpich_sync
#define MPIDI_NM_mpi_win_shared_query fs_mpich_shared_query

/* Only MPICH's generic synchronisation calls these, and nothing calls that any more. */
#define MPIDI_NM_rma_win_cmpl_hook(win) MPI_ERR_INTERN
#define MPIDI_NM_rma_win_local_cmpl_hook(win) MPI_ERR_INTERN
#define MPIDI_NM_rma_target_cmpl_hook(rank, win) MPI_ERR_INTERN
#define MPIDI_NM_rma_target_local_cmpl_hook(rank, win) MPI_ERR_INTERN

int fs_mpich_fence(int modes, MPIR_Win *win);
int fs_mpich_post(MPIR_Group *group, int modes, MPIR_Win *win);
int fs_mpich_start(MPIR_Group *group, int modes, MPIR_Win *win);
int fs_mpich_complete(MPIR_Win *win);
int fs_mpich_wait(MPIR_Win *win);
int fs_mpich_test(MPIR_Win *win, int *done);
int fs_mpich_lock(int kind, int rank, int modes, MPIR_Win *win);
int fs_mpich_unlock(int rank, MPIR_Win *win);
int fs_mpich_lock_all(int modes, MPIR_Win *win);
int fs_mpich_unlock_all(MPIR_Win *win);
int fs_mpich_flush(int rank, MPIR_Win *win);
int fs_mpich_flush_local(int rank, MPIR_Win *win);
int fs_mpich_flush_all(MPIR_Win *win);
int fs_mpich_flush_local_all(MPIR_Win *win);
int fs_mpich_sync(MPIR_Win *win);
int fs_mpich_shared_query(MPIR_Win *win, int rank, MPI_Aint *bytes, int *disp_unit, void *base);

#endif
