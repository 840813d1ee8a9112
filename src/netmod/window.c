/*
 * The life of a window. MPICH's object carries the handle, the attributes, the name and the error
 * handler. farside uses the caller's communicator only while the window is being made.
 */
#include "netmod/glue.h"

#include "mpi/modes.h"
#include "mpi/window.h"

static int allgather(void *comm, const void *mine, void *all, size_t bytes)
{
    MPIR_Errflag_t failed = MPIR_ERR_NONE;
    fs_mpich_enter();
    int code = MPIR_Allgather(mine, (MPI_Aint)bytes, MPI_BYTE, all, (MPI_Aint)bytes, MPI_BYTE, comm,
                              &failed);
    fs_mpich_leave();
    return code != MPI_SUCCESS || failed != MPIR_ERR_NONE;
}

static void read_hints(fs_mpi_hints_t *hints, const MPIR_Info *info, bool creating)
{
    for (const MPIR_Info *entry = info ? info->next : NULL; entry; entry = entry->next)
        fs_mpi_hints_set(hints, entry->key, entry->value, creating);
}

/* `win` is null if there was no memory for it. Returns an error class. */
static int open_farside(farside_context_t *context, MPIR_Comm *comm, fs_mpi_recipe_t *recipe,
                        const MPIR_Win *win, farside_win_t **farside)
{
    farside_group_t group = {.struct_size = sizeof group,
                             .rank = comm->rank,
                             .size = comm->local_size,
                             .allgather = allgather,
                             .arg = comm};
    if (win)
        return fs_mpi_window_make(context, &group, recipe, win->dev.netmod.ucx.hints, farside);
    fs_mpi_window_refuse(context, &group, recipe);
    return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for another window");
}

/*
 * MPICH's bindings read a window's size and group from a communicator. A reference to the caller's
 * would put off its attribute callbacks, and a duplicate would use up a context id.
 */
static MPIR_Comm *new_stand_in(MPIR_Comm *comm)
{
    MPIR_Comm *stand_in = calloc(1, sizeof *stand_in);
    if (!stand_in || MPIR_Comm_group_impl(comm, &stand_in->local_group) != MPI_SUCCESS) {
        free(stand_in);
        return NULL;
    }
    stand_in->rank = comm->rank;
    stand_in->local_size = stand_in->remote_size = comm->local_size;
    return stand_in;
}

static void free_stand_in(MPIR_Comm *stand_in)
{
    if (stand_in)
        MPIR_Group_release(stand_in->local_group);
    free(stand_in);
}

static MPIR_Win *new_object(MPIR_Comm *comm)
{
    fs_mpi_hints_t *hints = calloc(1, sizeof *hints);
    MPIR_Comm *stand_in = new_stand_in(comm);
    MPIR_Win *win = hints && stand_in ? MPIR_Handle_obj_alloc(&MPIR_Win_mem) : NULL;
    if (!win) {
        free(hints);
        free_stand_in(stand_in);
        return NULL;
    }
    MPIR_Object_set_ref(win, 1);
    win->comm_ptr = stand_in;
    win->errhandler = NULL;
    win->attributes = NULL;
    win->model = MPI_WIN_UNIFIED;
    win->dev.netmod.ucx.farside = NULL;
    win->dev.netmod.ucx.hints = hints;
    fs_mpich_users++;
    return win;
}

static void free_object(MPIR_Win *win)
{
    fs_mpich_users--;
    free(win->dev.netmod.ucx.hints);
    free_stand_in(win->comm_ptr);
    MPIR_Handle_obj_free(&MPIR_Win_mem, win);
}

static int make_window(fs_mpi_recipe_t recipe, MPIR_Info *info, MPIR_Comm *comm, void *base,
                       MPIR_Win **made)
{
    if (comm->comm_kind != MPIR_COMM_KIND__INTRACOMM)
        return FS_MPICH_FAIL(MPI_ERR_COMM, "a window cannot be made on an intercommunicator");
    farside_context_t *context;
    int error_class = fs_mpich_context_of_all(comm, &context);
    if (error_class)
        return fs_mpich_error(error_class);
    MPIR_Win *win = new_object(comm);
    if (win)
        read_hints(win->dev.netmod.ucx.hints, info, true);

    farside_win_t *farside = NULL;
    fs_mpich_leave();
    error_class = open_farside(context, comm, &recipe, win, &farside);
    fs_mpich_enter();
    if (error_class && win)
        free_object(win);
    if (error_class)
        return fs_mpich_error(error_class);
    win->dev.netmod.ucx.farside = farside;
    win->create_flavor = fs_mpi_flavor(recipe.flavor);
    win->base = recipe.base;
    win->size = recipe.bytes;
    win->disp_unit = (int)recipe.disp_unit;
    if (base)
        memcpy(base, &recipe.base, sizeof recipe.base);
    *made = win;
    return MPI_SUCCESS;
}

int MPIDI_UCX_mpi_win_create(void *base, MPI_Aint length, int disp_unit, MPIR_Info *info,
                             MPIR_Comm *comm_ptr, MPIR_Win **win_p)
{
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_CREATE, base, length, disp_unit};
    return make_window(recipe, info, comm_ptr, NULL, win_p);
}

int MPIDI_UCX_mpi_win_allocate(MPI_Aint size, int disp_unit, MPIR_Info *info, MPIR_Comm *comm,
                               void *baseptr, MPIR_Win **win_p)
{
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_ALLOCATE, NULL, size, disp_unit};
    return make_window(recipe, info, comm, baseptr, win_p);
}

int MPIDI_UCX_mpi_win_allocate_shared(MPI_Aint size, int disp_unit, MPIR_Info *info,
                                      MPIR_Comm *comm_ptr, void **baseptr_p, MPIR_Win **win_p)
{
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_SHARED, NULL, size, disp_unit};
    return make_window(recipe, info, comm_ptr, (void *)baseptr_p, win_p);
}

int MPIDI_UCX_mpi_win_create_dynamic(MPIR_Info *info, MPIR_Comm *comm, MPIR_Win **win_p)
{
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1};
    return make_window(recipe, info, comm, NULL, win_p);
}

int fs_mpich_close_window(MPIR_Win *win)
{
    farside_win_t *farside = fs_mpich_farside(win);
    fs_mpich_leave();
    farside_status_t status = farside ? farside_win_free(farside) : FARSIDE_OK;
    int code = fs_mpich_return(status);
    if (status != FARSIDE_ERR_SYNC)
        win->dev.netmod.ucx.farside = NULL;
    return code;
}

/* The program's calls have closed it already, in bindings.c; those of MPI-IO have not. */
int MPIDI_UCX_mpi_win_free(MPIR_Win **win_p)
{
    int code = fs_mpich_close_window(*win_p);
    if (code == MPI_SUCCESS)
        free_object(*win_p);
    return code;
}

int MPIDI_UCX_mpi_win_attach(MPIR_Win *win, void *base, MPI_Aint size)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_attach(fs_mpich_farside(win), base, size));
}

int MPIDI_UCX_mpi_win_detach(MPIR_Win *win, const void *base)
{
    fs_mpich_leave();
    return fs_mpich_return(farside_win_detach(fs_mpich_farside(win), base));
}

int fs_mpich_shared_query(MPIR_Win *win, int rank, MPI_Aint *bytes, int *disp_unit, void *base)
{
    MPI_Aint unit = 0;
    fs_mpich_leave();
    int error_class = fs_mpi_shared_query(fs_mpich_farside(win), rank, bytes, &unit, base);
    *disp_unit = (int)unit;
    return fs_mpich_return_class(error_class);
}

int MPIDI_UCX_mpi_win_set_info(MPIR_Win *win, MPIR_Info *info)
{
    read_hints(win->dev.netmod.ucx.hints, info, false);
    return MPI_SUCCESS;
}

int MPIDI_UCX_mpi_win_get_info(MPIR_Win *win, MPIR_Info **info_p)
{
    int code = MPIR_Info_alloc(info_p);
    for (int index = 0; code == MPI_SUCCESS && fs_mpi_hint_key(index); index++) {
        char value[FS_MPI_HINT_VALUE_BYTES];
        fs_mpi_hints_get(win->dev.netmod.ucx.hints, index, value);
        code = MPIR_Info_set_impl(*info_p, fs_mpi_hint_key(index), value);
    }
    return code;
}

/* MPICH's start-up registers the timers of its generic windows, which are not linked. */
int MPIDIG_RMA_Init_sync_pvars(void)
{
    return MPI_SUCCESS;
}
