/* One process's share of a distributed array. Every distribution is a case of block-cyclic. */
#include "mpi/decode.h"

static int64_t block_size(const fs_mpi_darray_t *array, int64_t dimension)
{
    int64_t size = array->sizes[dimension], processes = array->grid[dimension];
    if (array->distributions[dimension] == MPI_DISTRIBUTE_NONE)
        return size;
    if (array->block_sizes[dimension] != MPI_DISTRIBUTE_DFLT_DARG)
        return array->block_sizes[dimension];
    if (array->distributions[dimension] == MPI_DISTRIBUTE_CYCLIC)
        return 1;
    return (size + processes - 1) / processes;
}

/* The grid of processes is in C order, whatever the order of the array. */
static int64_t grid_coordinate(const fs_mpi_darray_t *array, int64_t dimension)
{
    int64_t rank = array->rank;
    for (int64_t later = dimension + 1; later < array->dimensions; later++)
        rank /= array->grid[later];
    return rank % array->grid[dimension];
}

/* The whole blocks of one dimension, then the part of a block that the array's edge leaves. */
static farside_status_t distribute(const fs_mpi_darray_t *array, int64_t dimension,
                                   const farside_type_t *inner, farside_type_t **type)
{
    int64_t size = array->sizes[dimension], block = fs_max(block_size(array, dimension), 1);
    int64_t extent = fs_mpi_type_info(inner).extent;
    int64_t period = fs_min(fs_mpi_times(block, array->grid[dimension]), fs_max(size, block));
    int64_t first = fs_min(fs_mpi_times(block, grid_coordinate(array, dimension)), size);
    int64_t whole = (size - first + period - block) / period;
    int64_t rest_at = first + whole * period, rest = fs_max(size - rest_at, 0);

    farside_type_t *blocks = NULL, *share = NULL;
    farside_status_t status =
        farside_type_vector(whole, block, fs_mpi_times(period, extent), inner, &blocks);
    if (status == FARSIDE_OK) {
        const farside_type_t *parts[] = {blocks, inner};
        int64_t lengths[] = {1, rest};
        int64_t offsets[] = {fs_mpi_times(first, extent), fs_mpi_times(rest_at, extent)};
        status = farside_type_struct(rest ? 2 : 1, lengths, offsets, parts, &share);
    }
    if (status == FARSIDE_OK)
        status = farside_type_resized(share, 0, fs_mpi_times(size, extent), type);
    farside_type_free(share);
    farside_type_free(blocks);
    return status;
}

farside_status_t fs_mpi_darray(const fs_mpi_darray_t *array, const farside_type_t *inner,
                               farside_type_t **type)
{
    farside_type_t *faster = NULL;
    farside_status_t status = farside_type_contiguous(1, inner, &faster);
    for (int64_t i = 0; i < array->dimensions && status == FARSIDE_OK; i++) {
        farside_type_t *slower = NULL;
        status = distribute(array, array->c_order ? array->dimensions - 1 - i : i, faster, &slower);
        farside_type_free(faster);
        faster = slower;
    }
    *type = faster;
    return status;
}
