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

int fs_mpich_Rput(const void *origin_addr, MPI_Aint origin_count, MPI_Datatype origin_datatype,
                  int rank, MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_datatype,
                  MPIR_Win *win, MPIR_Request **request)
{
    return ISSUE(.verb = FS_MPI_PUT);
}

int fs_mpich_Rget(void *origin_addr, MPI_Aint origin_count, MPI_Datatype origin_datatype, int rank,
                  MPI_Aint disp, MPI_Aint target_count, MPI_Datatype target_datatype, MPIR_Win *win,
                  MPIR_Request **request)
{
    return ISSUE(.verb = FS_MPI_GET);
}

int fs_mpich_Raccumulate(const void *origin_addr, MPI_Aint origin_count,
                         MPI_Datatype origin_datatype, int rank, MPI_Aint disp,
                         MPI_Aint target_count, MPI_Datatype target_datatype, MPI_Op op,
                         MPIR_Win *win, MPIR_Request **request)
{
    return ISSUE(.verb = FS_MPI_ACCUMULATE, .op = op);
}

int fs_mpich_Rget_accumulate(const void *origin_addr, MPI_Aint origin_count,
                             MPI_Datatype origin_datatype, void *result_addr, MPI_Aint result_count,
                             MPI_Datatype result_datatype, int rank, MPI_Aint disp,
                             MPI_Aint target_count, MPI_Datatype target_datatype, MPI_Op op,
                             MPIR_Win *win, MPIR_Request **request)
{
    return ISSUE(.verb = FS_MPI_GET_ACCUMULATE, .op = op, FS_MPI_WITH_RESULT);
}

int fs_mpich_Compare_and_swap(const void *origin_addr, const void *compare, void *result_addr,
                              MPI_Datatype type, int rank, MPI_Aint disp, MPIR_Win *win)
{
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(FS_MPICH_AS_GIVEN(type));
    farside_element_t element = predefined ? predefined->element : FARSIDE_ELEMENT_MIXED;
    fs_mpich_leave();
    return fs_mpich_return(win,
                           farside_compare_and_swap(fs_mpich_farside(win), origin_addr, compare,
                                                    result_addr, element, rank, disp));
}
