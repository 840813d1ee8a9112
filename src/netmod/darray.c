/*
 * MPICH's dataloop engine, which this build uses for messages and files, lays a distributed array
 * out wrongly where a dimension is cyclic in blocks of several rows: it takes a row to end with its
 * last element. This takes the place of its conversion, so that messages agree with windows.
 */
#include "netmod/glue.h"

#include <typerep_internal.h>

FS_DECLARE_WRAPPER(MPII_Typerep_convert_darray);

/* Blocks of `block` rows, `period` rows apart, from row `first` of `rows`. */
typedef struct share {
    MPI_Aint rows;
    MPI_Aint first;
    MPI_Aint block;
    MPI_Aint period;
} share_t;

static share_t share_of(MPI_Aint rows, int distribution, int argument, int processes, int position)
{
    MPI_Aint block = argument;
    if (distribution == MPI_DISTRIBUTE_NONE)
        return (share_t){rows, 0, rows, rows};
    if (argument == MPI_DISTRIBUTE_DFLT_DARG)
        block = distribution == MPI_DISTRIBUTE_CYCLIC ? 1 : (rows + processes - 1) / processes;
    return (share_t){rows, position * block, block, processes * block};
}

/* The share's rows, with the extent of the whole dimension. */
static int select_rows(share_t s, MPI_Datatype row, MPI_Datatype *selected)
{
    MPI_Aint extent;
    MPIR_Datatype_get_extent_macro(row, extent);
    MPI_Aint whole = s.rows < s.first + s.block ? 0 : (s.rows - s.first - s.block) / s.period + 1;
    MPI_Aint last = s.first + whole * s.period;
    MPI_Aint lengths[2] = {whole > 0, fs_max(s.rows - last, 0)};
    MPI_Aint offsets[2] = {s.first * extent, last * extent};
    MPI_Datatype parts[2] = {MPI_DATATYPE_NULL, row};
    MPI_Datatype joined;

    int code = MPIR_Type_create_hvector_large_impl(whole, s.block, s.period * extent, row, parts);
    if (code)
        return code;
    int skipped = whole == 0;
    int count = (whole > 0) + (lengths[1] > 0);
    code = MPIR_Type_create_struct_large_impl(fs_max(count, 1), lengths + skipped,
                                              offsets + skipped, parts + skipped, &joined);
    MPIR_Type_free_impl(parts);
    if (code)
        return code;
    code = MPIR_Type_create_resized_large_impl(joined, 0, s.rows * extent, selected);
    MPIR_Type_free_impl(&joined);
    return code;
}

int FS_WRAPPER(MPII_Typerep_convert_darray)(int size, int rank, int dimensions,
                                            const MPI_Aint *sizes, const int *distributions,
                                            const int *arguments, const int *grid, int order,
                                            MPI_Datatype element, MPI_Datatype *array)
{
    *array = element;
    for (int step = 0; step < dimensions; step++) {
        int d = order == MPI_ORDER_C ? dimensions - 1 - step : step;
        /* The process grid is in row-major order whatever the array's is. */
        int ranks_per_position = size;
        for (int outer = 0; outer <= d; outer++)
            ranks_per_position /= grid[outer];
        int position = rank / ranks_per_position % grid[d];

        MPI_Datatype row = *array;
        share_t share = share_of(sizes[d], distributions[d], arguments[d], grid[d], position);
        int code = select_rows(share, row, array);
        if (step > 0)
            MPIR_Type_free_impl(&row);
        if (code)
            return code;
    }
    return MPI_SUCCESS;
}
