/* Atomics on one element. */
#include "pmpi/operation.h"

static FS_NOINLINE int general_fetch_and_op(const void *origin_addr, void *result_addr,
                                            MPI_Datatype datatype, int rank, MPI_Aint disp,
                                            MPI_Op op, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Fetch_and_op(origin_addr, result_addr, datatype, rank, disp, op,
                                    fs_host_window(win));
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    farside_element_t element;
    int error = fs_mpi_check_target(window->flavor, rank, disp);
    if (!error)
        error = fs_mpi_check_op(op, true);
    if (!error)
        error = fs_mpi_find_element(datatype, &element);
    if (!error)
        error = fs_mpi_result(farside_fetch_and_op(window->core, origin_addr, result_addr, element,
                                                   rank, disp, fs_mpi_op(op)));
    return error ? fs_raise(window, "MPI_Fetch_and_op", error) : MPI_SUCCESS;
}

FS_INLINE bool is_plain(const fs_window_t *window, const fs_mpi_predefined_t *guess,
                        MPI_Datatype datatype, int rank, MPI_Aint disp)
{
    return FS_LIKELY(window) && FS_LIKELY(guess->handle == datatype) && FS_LIKELY(guess->type) &&
           FS_LIKELY((rank | disp) >= 0);
}

int fs_MPI_Fetch_and_op(const void *origin_addr, void *result_addr, MPI_Datatype datatype, int rank,
                        MPI_Aint disp, MPI_Op op, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(datatype);
    if (!is_plain(window, type, datatype, rank, disp) ||
        FS_UNLIKELY(op != MPI_SUM && op != MPI_REPLACE && op != MPI_NO_OP))
        return general_fetch_and_op(origin_addr, result_addr, datatype, rank, disp, op, win);
    return fs_finish(window, __func__,
                     farside_fetch_and_op(window->core, origin_addr, result_addr, type->element,
                                          rank, disp, fs_mpi_op(op)));
}

static inline int finish_swap(const fs_window_t *window, farside_status_t status)
{
    return fs_finish(window, "MPI_Compare_and_swap", fs_mpi_swap_status(status));
}

static FS_NOINLINE int general_compare_and_swap(const void *origin_addr, const void *compare_addr,
                                                void *result_addr, MPI_Datatype datatype, int rank,
                                                MPI_Aint disp, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Compare_and_swap(origin_addr, compare_addr, result_addr, datatype, rank,
                                        disp, fs_host_window(win));
    if (rank == MPI_PROC_NULL)
        return MPI_SUCCESS;
    farside_element_t element;
    int error = fs_mpi_check_target(window->flavor, rank, disp);
    if (!error)
        error = fs_mpi_find_element(datatype, &element);
    if (error)
        return fs_raise(window, "MPI_Compare_and_swap", error);
    return finish_swap(window, farside_compare_and_swap(window->core, origin_addr, compare_addr,
                                                        result_addr, fs_mpi_compared_as(element),
                                                        rank, disp));
}

int fs_MPI_Compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
                            MPI_Datatype datatype, int rank, MPI_Aint disp, MPI_Win win)
{
    fs_window_t *window = fs_window_of(win);
    const fs_mpi_predefined_t *type = fs_mpi_predefined_guess(datatype);
    if (!is_plain(window, type, datatype, rank, disp))
        return general_compare_and_swap(origin_addr, compare_addr, result_addr, datatype, rank,
                                        disp, win);
    return finish_swap(window,
                       farside_compare_and_swap(window->core, origin_addr, compare_addr,
                                                result_addr, type->compared_as, rank, disp));
}
