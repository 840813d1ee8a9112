/* Reading the host's datatypes through its public calls. */
#include <stdlib.h>

#include "mpi/host.h"
#include "mpi/portable/libraries.h"
#include "mpi/predefined.h"

static int unreadable(void)
{
    return FS_MPI_FAIL(MPI_ERR_TYPE, "the MPI library cannot describe the datatype");
}

bool fs_host_lacks_large_counts;

static inline int read_envelope(MPI_Datatype datatype, fs_mpi_contents_t *contents)
{
#if MPI_VERSION >= 4
    if (FS_LIKELY(!fs_host_lacks_large_counts)) {
        MPI_Count counts[4] = {0};
        int error = PMPI_Type_get_envelope_c(datatype, &counts[0], &counts[1], &counts[2],
                                             &counts[3], &contents->combiner);
        contents->integer_count = counts[0];
        contents->address_count = counts[1];
        contents->large_count = counts[2];
        contents->type_count = counts[3];
        return error;
    }
#endif
    int integers = 0, addresses = 0, types = 0;
    int error =
        PMPI_Type_get_envelope(datatype, &integers, &addresses, &types, &contents->combiner);
    contents->integer_count = integers;
    contents->address_count = addresses;
    contents->large_count = 0;
    contents->type_count = types;
    return error;
}

/* `room` has a word for every argument. */
static int read_arguments(MPI_Datatype datatype, fs_mpi_contents_t *contents, void *room)
{
    MPI_Count *larges = room;
    MPI_Aint *addresses = (MPI_Aint *)(larges + contents->large_count);
    MPI_Datatype *types = (MPI_Datatype *)(addresses + contents->address_count);
    int *integers = (int *)(types + contents->type_count);
    contents->larges = larges;
    contents->addresses = addresses;
    contents->types = types;
    contents->integers = integers;
#if MPI_VERSION >= 4
    if (FS_LIKELY(!fs_host_lacks_large_counts))
        return PMPI_Type_get_contents_c(datatype, contents->integer_count, contents->address_count,
                                        contents->large_count, contents->type_count, integers,
                                        addresses, larges, types);
#endif
    return PMPI_Type_get_contents(datatype, (int)contents->integer_count,
                                  (int)contents->address_count, (int)contents->type_count, integers,
                                  addresses, types);
}

static bool is_f90(int combiner)
{
    return combiner == MPI_COMBINER_F90_INTEGER || combiner == MPI_COMBINER_F90_REAL ||
           combiner == MPI_COMBINER_F90_COMPLEX;
}

#ifdef MPI_ABI_VERSION
/* Intel MPI 2021.17 numbers these three in another order than the standard, so the type must tell.
 */
static FS_COLD int f90_combiner(MPI_Datatype datatype, const fs_mpi_contents_t *contents)
{
    if (contents->integer_count == 1)
        return MPI_COMBINER_F90_INTEGER;
    MPI_Datatype real;
    int size, real_size;
    if (PMPI_Type_create_f90_real(contents->integers[0], contents->integers[1], &real) ||
        PMPI_Type_size(real, &real_size) || PMPI_Type_size(datatype, &size))
        return contents->combiner;
    return size == real_size ? MPI_COMBINER_F90_REAL : MPI_COMBINER_F90_COMPLEX;
}
#endif

int fs_mpi_host_contents(MPI_Datatype datatype, fs_mpi_contents_t *contents)
{
    contents->allocation = NULL;
    if (read_envelope(datatype, contents) != MPI_SUCCESS)
        return unreadable();
    if (contents->combiner == MPI_COMBINER_NAMED)
        return MPI_SUCCESS;
    size_t words = contents->integer_count + contents->address_count + contents->large_count +
                   contents->type_count;
    void *room = contents->room;
    if (words > FS_COUNT_OF(contents->room))
        room = contents->allocation = reallocarray(NULL, words, sizeof contents->room[0]);
    if (!room)
        return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for a datatype's %zu arguments", words);
    if (read_arguments(datatype, contents, room) != MPI_SUCCESS) {
        free(contents->allocation);
        return unreadable();
    }
#ifdef MPI_ABI_VERSION
    if (is_f90(contents->combiner))
        contents->combiner = f90_combiner(datatype, contents);
#endif
    return MPI_SUCCESS;
}

/* The host hands out a reference to each derived type, and none to a predefined one. */
static FS_NOINLINE void release_if_derived(MPI_Datatype datatype)
{
    fs_mpi_contents_t inner;
    if (read_envelope(datatype, &inner) == MPI_SUCCESS && inner.combiner != MPI_COMBINER_NAMED &&
        !is_f90(inner.combiner))
        PMPI_Type_free(&datatype);
}

void fs_mpi_host_release_contents(fs_mpi_contents_t *contents)
{
    for (int64_t i = 0; i < contents->type_count; i++)
        if (!fs_mpi_predefined(contents->types[i]))
            release_if_derived(contents->types[i]);
    if (contents->allocation)
        free(contents->allocation);
}

int fs_mpi_host_measures(MPI_Datatype datatype, int64_t *size, int64_t *lower_bound,
                         int64_t *extent)
{
    MPI_Count host_size, host_lower_bound, host_extent;
    if (PMPI_Type_size_x(datatype, &host_size) ||
        PMPI_Type_get_extent_x(datatype, &host_lower_bound, &host_extent))
        return unreadable();
    *size = host_size;
    *lower_bound = host_lower_bound;
    *extent = host_extent;
    return MPI_SUCCESS;
}
