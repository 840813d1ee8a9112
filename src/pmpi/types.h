/* From a datatype's handle to its farside type. */
#ifndef FS_PMPI_TYPES_H
#define FS_PMPI_TYPES_H

#include "mpi/datatype.h"

int fs_types_start(void);
void fs_types_stop(void);

int fs_types_find_derived(MPI_Datatype datatype, const farside_type_t **type);

/* The type is good for one call of farside. */
static inline int fs_types_find(MPI_Datatype datatype, const farside_type_t **type)
{
    const fs_mpi_predefined_t *predefined = fs_mpi_predefined(datatype);
    if (!predefined)
        return fs_types_find_derived(datatype, type);
    *type = predefined->type;
    return MPI_SUCCESS;
}

#endif
