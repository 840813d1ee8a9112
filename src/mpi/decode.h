/* Inside this folder: building a farside type from a constructor and its arguments. */
#ifndef FS_MPI_DECODE_H
#define FS_MPI_DECODE_H

#include "mpi/host.h"
#include "mpi/predefined.h"

/*
 * Integers, addresses and large counts in a row. Apart from subarrays and distributed arrays, this
 * is the order of the constructor's parameters, for its large-count form too. Returns how many.
 */
static inline int64_t fs_mpi_flatten(const fs_mpi_contents_t *contents, int64_t *numbers)
{
    int64_t count = 0;
    for (int64_t i = 0; i < contents->integer_count; i++)
        numbers[count++] = contents->integers[i];
    for (int64_t i = 0; i < contents->address_count; i++)
        numbers[count++] = contents->addresses[i];
    for (int64_t i = 0; i < contents->large_count; i++)
        numbers[count++] = contents->larges[i];
    return count;
}

/* A new type, with the bounds that the host gives `datatype`. */
int fs_mpi_decode(MPI_Datatype datatype, const fs_mpi_contents_t *contents, farside_type_t **type);

/* The arguments of MPI_Type_create_darray. */
typedef struct fs_mpi_darray {
    int64_t rank;
    int64_t dimensions;
    const int64_t *sizes;
    const int64_t *distributions;
    const int64_t *block_sizes;
    const int64_t *grid;
    bool c_order;
} fs_mpi_darray_t;

farside_status_t fs_mpi_darray(const fs_mpi_darray_t *array, const farside_type_t *inner,
                               farside_type_t **type);

/* A product that does not fit comes out as a value that farside refuses as an overflow. */
static inline int64_t fs_mpi_times(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

#endif
