#include "mpi/window.h"

#include <stdlib.h>
#include <string.h>

#include "mpi/modes.h"

static farside_status_t make(farside_context_t *context, const farside_group_t *group,
                             fs_mpi_recipe_t *recipe, const fs_mpi_hints_t *hints,
                             farside_win_t **win)
{
    farside_win_options_t options = fs_mpi_hints_options(hints);
    switch (recipe->flavor) {
    case FARSIDE_FLAVOR_CREATE:
        return farside_win_create(context, group, recipe->base, recipe->bytes, recipe->disp_unit,
                                  &options, win);
    case FARSIDE_FLAVOR_ALLOCATE:
        return farside_win_allocate(context, group, recipe->bytes, recipe->disp_unit, &options,
                                    &recipe->base, win);
    case FARSIDE_FLAVOR_SHARED:
        return farside_win_allocate_shared(context, group, recipe->bytes, recipe->disp_unit,
                                           &options, &recipe->base, win);
    default:
        return farside_win_create_dynamic(context, group, &options, win);
    }
}

int fs_mpi_window_make(farside_context_t *context, const farside_group_t *group,
                       fs_mpi_recipe_t *recipe, const fs_mpi_hints_t *hints, farside_win_t **win)
{
    farside_status_t status = make(context, group, recipe, hints, win);
    int error = fs_mpi_result(status);
    bool unshared = status == FARSIDE_ERR_UNSUPPORTED && recipe->flavor == FARSIDE_FLAVOR_SHARED;
    return unshared ? MPI_ERR_RMA_SHARED : error;
}

void fs_mpi_window_refuse(farside_context_t *context, const farside_group_t *group,
                          fs_mpi_recipe_t *recipe)
{
    farside_win_t *none;
    (void)make(context, group, recipe, &(fs_mpi_hints_t){.counters = -1}, &none);
}

int fs_mpi_shared_query(farside_win_t *win, int rank, MPI_Aint *bytes, MPI_Aint *disp_unit,
                        void *baseptr)
{
    if (rank < 0 && rank != MPI_PROC_NULL)
        return FS_MPI_FAIL(MPI_ERR_RANK, "the rank %d is negative", rank);
    void *base = NULL;
    int64_t size = 0, unit = 0;
    farside_status_t status = farside_win_shared_query(
        win, rank == MPI_PROC_NULL ? FARSIDE_ANY_RANK : rank, &base, &size, &unit);
    memcpy(baseptr, size ? &base : &(void *){NULL}, sizeof base);
    *bytes = size;
    *disp_unit = unit;
    return fs_mpi_result(status);
}

int fs_mpi_open_epoch(fs_mpi_open_t *open, farside_win_t *win, const fs_mpi_group_t *group,
                      int modes)
{
    int few[64], count = group->count, error = MPI_SUCCESS;
    int *ranks = 2 * (size_t)count <= FS_COUNT_OF(few) ? few : calloc(count, 2 * sizeof *ranks);
    if (!ranks)
        return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for a group of %d", count);
    for (int i = 0; i < count; i++)
        ranks[count + i] = i;
    if (count > 0 && group->translate(group, ranks + count, ranks))
        error = FS_MPI_FAIL(MPI_ERR_GROUP, "the MPI library could not translate the group");
    for (int i = 0; i < count && !error; i++)
        if (ranks[i] == MPI_UNDEFINED)
            error = FS_MPI_FAIL(MPI_ERR_GROUP, "rank %d of the group is not in the window", i);
    if (!error)
        error = fs_mpi_result(open(win, ranks, count, fs_mpi_assertions(modes)));
    if (ranks != few)
        free(ranks);
    return error;
}
