/* MPI's calls on a window that need more than a change of names. They return an error class. */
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

static inline bool fs_mpi_allocates(const fs_mpi_recipe_t *recipe)
{
    return recipe->flavor == FARSIDE_FLAVOR_ALLOCATE || recipe->flavor == FARSIDE_FLAVOR_SHARED;
}

/* Collective. */
int fs_mpi_window_make(farside_context_t *context, const farside_group_t *group,
                       fs_mpi_recipe_t *recipe, const fs_mpi_hints_t *hints, farside_win_t **win);

/* In its place, on a rank that has failed already: the others then fail too, and do not hang. */
void fs_mpi_window_refuse(farside_context_t *context, const farside_group_t *group,
                          fs_mpi_recipe_t *recipe);

/* As MPI_Win_shared_query. An empty part has no address, as on the hosts. */
int fs_mpi_shared_query(farside_win_t *win, int rank, MPI_Aint *bytes, MPI_Aint *disp_unit,
                        void *baseptr);

/* A group of `count` processes, and the host's MPI_Group_translate_ranks into the window's. */
typedef struct fs_mpi_group {
    int count;
    int (*translate)(const struct fs_mpi_group *group, const int *members, int *ranks);
    void *own;
    void *windows;
} fs_mpi_group_t;

/* `open` is farside_win_post or farside_win_start. */
typedef farside_status_t fs_mpi_open_t(farside_win_t *win, const int *ranks, int count,
                                       unsigned assertions);
int fs_mpi_open_epoch(fs_mpi_open_t *open, farside_win_t *win, const fs_mpi_group_t *group,
                      int modes);

#endif
