#include "mpi/window.h"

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
