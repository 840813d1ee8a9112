/* Takes the place of MPICH's file of this name: the RMA operations go straight to the glue.
 *
 * The cut is above the netmod because the layer between narrows large counts to int. */
#ifndef FARSIDE_NETMOD_SEAM_RMA_H
#define FARSIDE_NETMOD_SEAM_RMA_H

#define MPID_Put(...) fs_mpich_rput(__VA_ARGS__, NULL)
#define MPID_Get(...) fs_mpich_rget(__VA_ARGS__, NULL)
#define MPID_Accumulate(...) fs_mpich_raccumulate(__VA_ARGS__, NULL)
#define MPID_Get_accumulate(...) fs_mpich_rget_accumulate(__VA_ARGS__, NULL)
#define MPID_Rput fs_mpich_rput
#define MPID_Rget fs_mpich_rget
#define MPID_Raccumulate fs_mpich_raccumulate
#define MPID_Rget_accumulate fs_mpich_rget_accumulate
#define MPID_Fetch_and_op(origin, result, type, rank, disp, op, win) \
    fs_mpich_rget_accumulate(origin, 1, type, result, 1, type, rank, disp, 1, type, op, win, NULL)
#define MPID_Compare_and_swap fs_mpich_compare_and_swap

int fs_mpich_rput(const void *origin_addr, MPI_Aint origin_count, MPI_Datatype origin_datatype,
                  int rank, MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_datatype,
                  MPIR_Win *win, MPIR_Request **request);
int fs_mpich_rget(void *origin_addr, MPI_Aint origin_count, MPI_Datatype origin_datatype, int rank,
                  MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_datatype, MPIR_Win *win,
                  MPIR_Request **request);
int fs_mpich_raccumulate(const void *origin_addr, MPI_Aint origin_count,
                         MPI_Datatype origin_datatype, int rank, MPI_Aint disp,
                         MPI_Aint target_count, MPI_Datatype target_datatype, MPI_Op op,
                         MPIR_Win *win, MPIR_Request **request);
int fs_mpich_rget_accumulate(const void *origin_addr, MPI_Aint origin_count,
                             MPI_Datatype origin_datatype, void *result_addr, MPI_Aint result_count,
                             MPI_Datatype result_datatype, int rank, MPI_Aint disp,
                             MPI_Aint target_count, MPI_Datatype target_datatype, MPI_Op op,
                             MPIR_Win *win, MPIR_Request **request);
int fs_mpich_compare_and_swap(const void *origin_addr, const void *compare, void *result_addr,
                              MPI_Datatype type, int rank, MPI_Aint disp, MPIR_Win *win);

#endif
