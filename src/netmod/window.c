/*
 * The life of a window. MPICH's object carries the handle, the attributes, the name and the error
 * handler. farside uses the caller's communicator only while the window is being made.
 */
#include "netmod/glue.h"

#include "mpi/admission.h"
#include "mpi/modes.h"
#include "mpi/settings.h"

static int allgather(void *comm, const void *mine, void *all, size_t bytes)
{
    fs_mpich_enter();
    int code = MPIR_Allgather(mine, (MPI_Aint)bytes, FS_MPICH_BYTE, all, (MPI_Aint)bytes,
                              FS_MPICH_BYTE, comm, 0);
    fs_mpich_leave();
    return code;
}

static int minimum(void *comm, const void *mine, void *least, int count)
{
    fs_mpich_enter();
    int code = MPIR_Allreduce(mine, least, count, FS_MPICH_INT64, MPI_MIN, comm, 0);
    fs_mpich_leave();
    return code;
}

static int count_neighbours(void *arg)
{
    MPIR_Comm *comm = arg;
    int own, node, count = 0;
    MPID_Get_node_id(comm, comm->rank, &own);
    for (int rank = 0; rank < comm->local_size; rank++)
        count += MPID_Get_node_id(comm, rank, &node) == MPI_SUCCESS && node == own;
    /* Ranks of other jobs have no node. */
    return own < 0 ? 1 : count;
}

void fs_mpich_on_comm_commit(MPIR_Comm *comm)
{
    comm->dev.farside_verdict = FS_MPI_UNDECIDED;
}

static void read_hints(fs_mpi_hints_t *hints, const MPIR_Info *info, bool creating)
{
    for (int i = 0; info && i < info->size; i++)
        fs_mpi_hints_set(hints, info->entries[i].key, info->entries[i].value, creating);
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
    int error;
    MPID_Thread_mutex_create(&win->mutex, &error);
    MPIR_Object_set_ref(win, 1);
    stand_in->session_ptr = comm->session_ptr;
    win->comm_ptr = stand_in;
    win->errhandler = NULL;
    win->attributes = NULL;
    win->name[0] = '\0';
    win->model = MPI_WIN_UNIFIED;
    win->dev.farside.hints = hints;
    return win;
}

static void free_object(MPIR_Win *win)
{
    int error;
    MPID_Thread_mutex_destroy(&win->mutex, &error);
    free(win->dev.farside.hints);
    win->dev.farside.hints = NULL;
    free_stand_in(win->comm_ptr);
    MPIR_Handle_obj_free(&MPIR_Win_mem, win);
}

static int admit(MPIR_Comm *comm, fs_mpi_creation_t *creation, farside_win_t **core)
{
    fs_mpi_comm_t described = {
        .group = {sizeof described.group, comm->rank, comm->local_size, allgather, comm, NULL},
        .minimum = minimum,
        .count_neighbours = count_neighbours,
        .can_remember = true,
        .verdict = comm->dev.farside_verdict,
    };
    fs_mpich_leave();
    int error_class = fs_mpi_admit(&described, creation, core);
    fs_mpich_enter();
    comm->dev.farside_verdict = described.verdict;
    return error_class;
}

static void fill_in(MPIR_Win *win, farside_win_t *core, const fs_mpi_recipe_t *recipe)
{
    (void)farside_win_set_name(core, win->name);
    win->dev.farside.core = core;
    win->create_flavor = fs_mpi_flavor(recipe->flavor);
    win->base = recipe->base;
    win->size = recipe->bytes;
    win->disp_unit = recipe->disp_unit > INT_MAX ? MPI_UNDEFINED : (int)recipe->disp_unit;
}

/* Returns an error code, or FS_MPI_DECLINED. */
static int make_window(fs_mpi_recipe_t recipe, MPIR_Info *info, MPIR_Comm *comm, void *base,
                       MPIR_Win **made)
{
    if (fs_mpi_settings()->disable || comm->dev.farside_verdict == FS_MPI_DECLINE)
        return FS_MPI_DECLINED;
    if (comm->comm_kind != MPIR_COMM_KIND__INTRACOMM)
        return fs_mpich_error(
            NULL, FS_MPI_FAIL(MPI_ERR_COMM, "a window cannot be made on an intercommunicator"));
    fs_mpi_creation_t creation = {.context = fs_mpi_context_hold(comm), .recipe = recipe};
    MPIR_Win *win = creation.context ? new_object(comm) : NULL;
    if (win) {
        read_hints(win->dev.farside.hints, info, true);
        creation.hints = win->dev.farside.hints;
    } else if (creation.context) {
        creation.error = FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for another window");
    }
    farside_win_t *core = NULL;
    int error_class = admit(comm, &creation, &core);
    if (error_class || !win) {
        if (win)
            free_object(win);
        if (creation.context)
            fs_mpi_context_release();
        return error_class == FS_MPI_DECLINED ? error_class : fs_mpich_error(NULL, error_class);
    }
    fill_in(win, core, &creation.recipe);
    if (base)
        memcpy(base, &win->base, sizeof win->base);
    *made = win;
    return MPI_SUCCESS;
}

int fs_mpich_Win_create(void *base, MPI_Aint size, MPI_Aint disp_unit, MPIR_Info *info,
                        MPIR_Comm *comm, MPIR_Win **win)
{
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_CREATE, base, size, disp_unit};
    int code = make_window(recipe, info, comm, NULL, win);
    return code == FS_MPI_DECLINED ? MPID_Win_create(base, size, disp_unit, info, comm, win) : code;
}

int fs_mpich_Win_allocate(MPI_Aint size, MPI_Aint disp_unit, MPIR_Info *info, MPIR_Comm *comm,
                          void *base, MPIR_Win **win)
{
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_ALLOCATE, NULL, size, disp_unit};
    int code = make_window(recipe, info, comm, base, win);
    return code == FS_MPI_DECLINED ? MPID_Win_allocate(size, disp_unit, info, comm, base, win)
                                   : code;
}

int fs_mpich_Win_allocate_shared(MPI_Aint size, MPI_Aint disp_unit, MPIR_Info *info,
                                 MPIR_Comm *comm, void **base, MPIR_Win **win)
{
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_SHARED, NULL, size, disp_unit};
    int code = make_window(recipe, info, comm, (void *)base, win);
    return code == FS_MPI_DECLINED
               ? MPID_Win_allocate_shared(size, disp_unit, info, comm, base, win)
               : code;
}

int fs_mpich_Win_create_dynamic(MPIR_Info *info, MPIR_Comm *comm, MPIR_Win **win)
{
    fs_mpi_recipe_t recipe = {FARSIDE_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1};
    int code = make_window(recipe, info, comm, NULL, win);
    return code == FS_MPI_DECLINED ? MPID_Win_create_dynamic(info, comm, win) : code;
}

int fs_mpich_Win_free(MPIR_Win **win)
{
    free_object(*win);
    fs_mpi_context_release();
    return MPI_SUCCESS;
}

/* After an error MPICH's binding would keep the handle, so a window with a dead rank goes here. */
int fs_mpich_before_free(MPI_Win *handle, MPIR_Win *win)
{
    if (!MPIDI_FARSIDE_OWNS(win))
        return MPI_SUCCESS;
    fs_mpich_leave();
    farside_status_t status = farside_win_free(fs_mpich_farside(win));
    int code = fs_mpich_return(win, status);
    if (status != FARSIDE_ERR_SYNC)
        win->dev.farside.core = NULL;
    if (code == MPI_SUCCESS)
        return code;
    code = fs_mpich_raise(win, "MPI_Win_free", code);
    if (status == FARSIDE_ERR_SYNC)
        return code;
    if (win->errhandler && !HANDLE_IS_BUILTIN(win->errhandler->handle))
        MPIR_Errhandler_free_impl(win->errhandler);
    fs_mpich_Win_free(&win);
    *handle = MPI_WIN_NULL;
    return code;
}

/* For this handler MPICH would send messages on the window's communicator, which is a stand-in. */
void fs_mpich_on_call_errhandler(MPIR_Win *win, int code)
{
    if (MPIDI_FARSIDE_OWNS(win) && win->errhandler && win->errhandler->handle == MPI_ERRORS_ABORT)
        MPIR_Handle_fatal_error(NULL, "MPI_Win_call_errhandler", code);
}

int fs_mpich_Win_attach(MPIR_Win *win, void *base, MPI_Aint size)
{
    fs_mpich_leave();
    return fs_mpich_return(win, farside_win_attach(fs_mpich_farside(win), base, size));
}

int fs_mpich_Win_detach(MPIR_Win *win, const void *base)
{
    fs_mpich_leave();
    return fs_mpich_return(win, farside_win_detach(fs_mpich_farside(win), base));
}

int fs_mpich_Win_shared_query(MPIR_Win *win, int rank, MPI_Aint *bytes, int *disp_unit, void *base)
{
    MPI_Aint unit = 0;
    fs_mpich_leave();
    int error_class = fs_mpi_shared_query(fs_mpich_farside(win), rank, bytes, &unit, base);
    *disp_unit = (int)unit;
    return fs_mpich_return_class(win, error_class);
}

int fs_mpich_Win_set_info(MPIR_Win *win, MPIR_Info *info)
{
    read_hints(win->dev.farside.hints, info, false);
    return MPI_SUCCESS;
}

int fs_mpich_Win_get_info(MPIR_Win *win, MPIR_Info **info_p)
{
    char *kinds;
    MPIR_get_memory_kinds_from_comm(win->comm_ptr, &kinds);
    int code = MPIR_Info_alloc(info_p);
    if (code == MPI_SUCCESS)
        code = MPIR_Info_set_impl(*info_p, "mpi_memory_alloc_kinds", kinds);
    for (int index = 0; code == MPI_SUCCESS && fs_mpi_hint_key(index); index++) {
        char value[FS_MPI_HINT_VALUE_BYTES];
        fs_mpi_hints_get(win->dev.farside.hints, index, value);
        if (*value)
            code = MPIR_Info_set_impl(*info_p, fs_mpi_hint_key(index), value);
    }
    return code;
}
