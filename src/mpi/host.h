/*
 * What an integration supplies, at link time, for this folder to reach the host.
 * Nothing here calls MPI itself: inside an MPI library, its public calls are out of reach.
 */
#ifndef FS_MPI_HOST_H
#define FS_MPI_HOST_H

#include "mpi/predefined.h"

/* A datatype's constructor and its arguments, as MPI_Type_get_contents_c lays them out. */
typedef struct fs_mpi_contents {
    int combiner; /* MPI_COMBINER_NAMED has no arguments */
    int64_t integer_count;
    int64_t address_count;
    int64_t large_count; /* zero unless a large-count constructor made the type */
    int64_t type_count;
    const int *integers;
    const MPI_Aint *addresses;
    const MPI_Count *larges;
    const MPI_Datatype *types;
    /* For the host, if it has to copy the arguments somewhere. */
    void *allocation;
    int64_t room[24];
} fs_mpi_contents_t;

/* Fills everything but the host's own two fields. The arrays last until the release. */
int fs_mpi_host_contents(MPI_Datatype datatype, fs_mpi_contents_t *contents);
void fs_mpi_host_release_contents(fs_mpi_contents_t *contents);

/* The type of a datatype that is not predefined: the one kept with it, or else a translation. */
int fs_mpi_host_type(MPI_Datatype datatype, const farside_type_t **type);

/* The same for any datatype. The type is good for one call of farside. */
static inline int fs_mpi_type_find(MPI_Datatype datatype, const farside_type_t **type)
{
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(datatype);
    if (!predefined)
        return fs_mpi_host_type(datatype, type);
    *type = predefined->type;
    return MPI_SUCCESS;
}

#endif
