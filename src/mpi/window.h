/* Making farside's window for any of MPI's four calls. */
#ifndef FS_MPI_WINDOW_H
#define FS_MPI_WINDOW_H

#include "mpi/error.h"
#include "mpi/hints.h"

typedef struct fs_mpi_recipe {
    farside_flavor_t flavor;
    void *base; /* a result, where the call allocates */
    MPI_Aint bytes;
    MPI_Aint disp_unit;
} fs_mpi_recipe_t;

/* Collective. Returns an error class. */
int fs_mpi_window_make(farside_context_t *context, const farside_group_t *group,
                       fs_mpi_recipe_t *recipe, const fs_mpi_hints_t *hints, farside_win_t **win);

/* In its place, on a rank that has failed already: the others then fail too, and do not hang. */
void fs_mpi_window_refuse(farside_context_t *context, const farside_group_t *group,
                          fs_mpi_recipe_t *recipe);

#endif
