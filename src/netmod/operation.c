/* Operations as MPICH's bindings hand them over, with their arguments checked. */
#include "netmod/glue.h"

int fs_mpich_issue(fs_mpi_operation_t *operation, MPIR_Win *win, MPIR_Request **request)
{
    operation->origin.datatype = FS_MPICH_AS_GIVEN(operation->origin.datatype);
    operation->result.datatype = FS_MPICH_AS_GIVEN(operation->result.datatype);
    operation->target.datatype = FS_MPICH_AS_GIVEN(operation->target.datatype);
    int error_class = fs_mpi_translate(operation);
    if (error_class)
        return fs_mpich_error(win, error_class);
    farside_request_t *pending = NULL;
    fs_mpich_leave();
    int code = fs_mpich_return(
        win, fs_mpi_start(fs_mpich_farside(win), operation, request ? &pending : NULL));
    return code || !request ? code : fs_mpich_request(win, pending, request);
}

#define ISSUE(...) fs_mpich_issue(FS_MPI_OPERATION(rank, disp, __VA_ARGS__), win, request)

int fs_mpich_Rput(FS_ORIGIN(const void, MPI_Aint), FS_TARGET(MPI_Aint), MPIR_Win *win,
                  MPIR_Request **request)
{
    return ISSUE(.verb = FS_MPI_PUT);
}

int fs_mpich_Rget(FS_ORIGIN(void, MPI_Aint), FS_TARGET(MPI_Aint), MPIR_Win *win,
                  MPIR_Request **request)
{
    return ISSUE(.verb = FS_MPI_GET);
}

int fs_mpich_Raccumulate(FS_ORIGIN(const void, MPI_Aint), FS_TARGET(MPI_Aint), MPI_Op op,
                         MPIR_Win *win, MPIR_Request **request)
{
    return ISSUE(.verb = FS_MPI_ACCUMULATE, .op = op);
}

int fs_mpich_Rget_accumulate(FS_ORIGIN(const void, MPI_Aint), FS_RESULT(MPI_Aint),
                             FS_TARGET(MPI_Aint), MPI_Op op, MPIR_Win *win, MPIR_Request **request)
{
    return ISSUE(.verb = FS_MPI_GET_ACCUMULATE, .op = op, FS_MPI_WITH_RESULT);
}

int fs_mpich_Compare_and_swap(FS_COMPARE_AND_SWAP, MPIR_Win *win)
{
    datatype = FS_MPICH_AS_GIVEN(datatype);
    fs_mpich_leave();
    return fs_mpich_return_class(
        win, fs_mpi_compare_and_swap(fs_mpich_farside(win), FS_COMPARE_AND_SWAP_ARGS));
}
