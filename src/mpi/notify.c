/* The operations of <farside/mpix.h>. Its calls on counters are each integration's own. */
#include <farside/mpix.h>

#include "mpi/host.h"

#define NOTIFIED(...) FS_MPI_OPERATION(target_rank, target_disp, .counter = &counter, __VA_ARGS__)

int MPIX_Put_notify(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, int counter, MPI_Win win)
{
    return fs_mpi_host_notify(__func__, win, NOTIFIED(.verb = FS_MPI_PUT));
}

int MPIX_Get_notify(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                    int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                    MPI_Datatype target_datatype, int counter, MPI_Win win)
{
    return fs_mpi_host_notify(__func__, win, NOTIFIED(.verb = FS_MPI_GET));
}

int MPIX_Accumulate_notify(const void *origin_addr, MPI_Count origin_count,
                           MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                           MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                           int counter, MPI_Win win)
{
    return fs_mpi_host_notify(__func__, win, NOTIFIED(.verb = FS_MPI_ACCUMULATE, .op = op));
}

int MPIX_Rput_notify(const void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, int counter, MPI_Win win, MPI_Request *request)
{
    return fs_mpi_host_notify_with_request(__func__, win, NOTIFIED(.verb = FS_MPI_PUT), request);
}

int MPIX_Rget_notify(void *origin_addr, MPI_Count origin_count, MPI_Datatype origin_datatype,
                     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
                     MPI_Datatype target_datatype, int counter, MPI_Win win, MPI_Request *request)
{
    return fs_mpi_host_notify_with_request(__func__, win, NOTIFIED(.verb = FS_MPI_GET), request);
}

int MPIX_Raccumulate_notify(const void *origin_addr, MPI_Count origin_count,
                            MPI_Datatype origin_datatype, int target_rank, MPI_Aint target_disp,
                            MPI_Count target_count, MPI_Datatype target_datatype, MPI_Op op,
                            int counter, MPI_Win win, MPI_Request *request)
{
    return fs_mpi_host_notify_with_request(__func__, win,
                                           NOTIFIED(.verb = FS_MPI_ACCUMULATE, .op = op), request);
}
