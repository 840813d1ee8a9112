/* Making and freeing windows, and their memory. */
#include "pmpi/window.h"

#include <limits.h>
#include <stdlib.h>

#include "mpi/modes.h"
#include "mpi/window.h"
#include "pmpi/attributes.h"
#include "pmpi/errors.h"
#include "pmpi/info.h"

fs_window_t *fs_windows[FS_MOST_WINDOWS];

static fs_mutex_t table_lock;
static int spare_indices[FS_MOST_WINDOWS];
static int spare_count, indices_used;

/* The arguments of any of the four ways to make a window. */
typedef struct call {
    const char *name;
    fs_mpi_recipe_t recipe;
    MPI_Info info;
    MPI_Comm comm;
    void *baseptr;
} call_t;

static fs_window_t *new_window(void)
{
    fs_window_t *window = malloc(sizeof *window);
    if (!window)
        return NULL;
    fs_runtime_lock(&table_lock);
    int index = -1;
    if (spare_count > 0)
        index = spare_indices[--spare_count];
    else if (indices_used < FS_MOST_WINDOWS)
        index = indices_used++;
    fs_runtime_unlock(&table_lock);
    if (index < 0) {
        free(window);
        return NULL;
    }
    *window = (fs_window_t){.handle = FS_HANDLE(MPI_Win, FS_FIRST_WINDOW, index),
                            .group = MPI_GROUP_NULL,
                            .errhandler = MPI_ERRORS_ARE_FATAL,
                            .model = MPI_WIN_UNIFIED};
    return fs_windows[index] = window;
}

static void delete_window(fs_window_t *window)
{
    int index = (int)FS_HANDLE_INDEX(window->handle, FS_FIRST_WINDOW);
    if (window->group != MPI_GROUP_NULL)
        PMPI_Group_free(&window->group);
    fs_handler_release(window);
    free(window);
    fs_runtime_lock(&table_lock);
    fs_windows[index] = NULL;
    spare_indices[spare_count++] = index;
    fs_runtime_unlock(&table_lock);
}

/* The call is collective over the program's communicator, so this is in order with its others. */
static int allgather(void *comm, const void *mine, void *all, size_t bytes)
{
    if (bytes > INT_MAX)
        return MPI_ERR_COUNT;
    return PMPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, *(MPI_Comm *)comm);
}

static farside_group_t group_of(MPI_Comm *comm)
{
    farside_group_t group = {.struct_size = sizeof group, .allgather = allgather, .arg = comm};
    PMPI_Comm_rank(*comm, &group.rank);
    PMPI_Comm_size(*comm, &group.size);
    return group;
}

static bool allocates(const fs_mpi_recipe_t *recipe)
{
    return recipe->flavor == FARSIDE_FLAVOR_ALLOCATE || recipe->flavor == FARSIDE_FLAVOR_SHARED;
}

static int prepare(const call_t *call, fs_window_t *window)
{
    const fs_mpi_recipe_t *recipe = &call->recipe;
    if (!window)
        return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no room for another window");
    if (allocates(recipe) && !call->baseptr)
        return FS_MPI_FAIL(MPI_ERR_ARG, "baseptr is a null pointer");
    if (recipe->bytes < 0)
        return FS_MPI_FAIL(MPI_ERR_SIZE, "the size %td is negative", (ptrdiff_t)recipe->bytes);
    if (recipe->disp_unit <= 0)
        return FS_MPI_FAIL(MPI_ERR_DISP, "the displacement unit %td is not positive",
                           (ptrdiff_t)recipe->disp_unit);
    if (PMPI_Comm_group(call->comm, &window->group) != MPI_SUCCESS)
        return FS_MPI_FAIL(MPI_ERR_COMM, "the communicator gives no group");
    return fs_info_read(call->info, true, &window->hints);
}

static int fill_window(call_t *call, fs_window_t *window, MPI_Win *win)
{
    fs_mpi_recipe_t *recipe = &call->recipe;
    farside_group_t group = group_of(&call->comm);
    int error = win ? prepare(call, window) : FS_MPI_FAIL(MPI_ERR_ARG, "win is a null pointer");
    if (error)
        fs_mpi_window_refuse(fs_runtime.context, &group, recipe);
    else
        error =
            fs_mpi_window_make(fs_runtime.context, &group, recipe, &window->hints, &window->core);
    if (error)
        return error;
    window->base = recipe->base;
    window->size = recipe->bytes;
    window->disp_unit = recipe->disp_unit;
    window->narrow_disp_unit = recipe->disp_unit > INT_MAX ? MPI_UNDEFINED : (int)recipe->disp_unit;
    window->flavor = fs_mpi_flavor(recipe->flavor);
    if (allocates(recipe))
        *(void **)call->baseptr = recipe->base;
    *win = window->handle;
    return MPI_SUCCESS;
}

static int make_window(call_t call, MPI_Win *win)
{
    int is_inter, error = PMPI_Comm_test_inter(call.comm, &is_inter);
    if (error)
        return error;
    if (win)
        *win = MPI_WIN_NULL;
    error = is_inter ? FS_MPI_FAIL(MPI_ERR_COMM, "a window cannot span an intercommunicator")
                     : fs_runtime_add_window(call.comm);
    if (error)
        return fs_raise_on_comm(call.comm, call.name, error);
    fs_window_t *window = new_window();
    error = fill_window(&call, window, win);
    if (!error)
        return MPI_SUCCESS;
    if (window)
        delete_window(window);
    fs_runtime_drop_window();
    return fs_raise_on_comm(call.comm, call.name, error);
}

/* One definition serves a call and its large-count form, which differ in the unit's type. */
#define DEFINE_CREATE(name, unit_t) \
    int fs_MPI_##name(void *base, MPI_Aint size, unit_t disp_unit, MPI_Info info, MPI_Comm comm, \
                      MPI_Win *win) \
    { \
        return make_window( \
            (call_t){__func__, {FARSIDE_FLAVOR_CREATE, base, size, disp_unit}, info, comm, NULL}, \
            win); \
    }

#define DEFINE_ALLOCATE(name, unit_t, flavor) \
    int fs_MPI_##name(MPI_Aint size, unit_t disp_unit, MPI_Info info, MPI_Comm comm, \
                      void *baseptr, MPI_Win *win) \
    { \
        return make_window( \
            (call_t){__func__, {flavor, NULL, size, disp_unit}, info, comm, baseptr}, win); \
    }

DEFINE_CREATE(Win_create, int)
DEFINE_ALLOCATE(Win_allocate, int, FARSIDE_FLAVOR_ALLOCATE)
DEFINE_ALLOCATE(Win_allocate_shared, int, FARSIDE_FLAVOR_SHARED)
#if MPI_VERSION >= 4
DEFINE_CREATE(Win_create_c, MPI_Aint)
DEFINE_ALLOCATE(Win_allocate_c, MPI_Aint, FARSIDE_FLAVOR_ALLOCATE)
DEFINE_ALLOCATE(Win_allocate_shared_c, MPI_Aint, FARSIDE_FLAVOR_SHARED)
#endif

int fs_MPI_Win_create_dynamic(MPI_Info info, MPI_Comm comm, MPI_Win *win)
{
    return make_window(
        (call_t){__func__, {FARSIDE_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1}, info, comm, NULL}, win);
}

int fs_MPI_Win_free(MPI_Win *win)
{
    fs_window_t *window = win ? fs_window_of(*win) : NULL;
    if (!window) {
        if (win)
            *win = fs_host_window(*win);
        return fs_host.Win_free(win);
    }
    int error = fs_attributes_delete(window);
    if (error)
        return fs_raise(window, __func__, error);
    farside_status_t status = farside_win_free(window->core);
    if (status == FARSIDE_ERR_SYNC)
        return fs_raise_status(window, __func__, status);
    window->core = NULL;
    error = fs_finish(window, __func__, status);
    delete_window(window);
    fs_runtime_drop_window();
    *win = MPI_WIN_NULL;
    return error;
}

int fs_MPI_Win_attach(MPI_Win win, void *base, MPI_Aint size)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_attach(fs_host_window(win), base, size);
    if (size < 0)
        return FS_RAISE(window, MPI_ERR_SIZE, "the size %td is negative", (ptrdiff_t)size);
    return fs_finish(window, __func__, farside_win_attach(window->core, base, size));
}

int fs_MPI_Win_detach(MPI_Win win, const void *base)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_detach(fs_host_window(win), base);
    return fs_finish(window, __func__, farside_win_detach(window->core, base));
}

static int shared_query(fs_window_t *window, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                        void *baseptr)
{
    const char *call = "MPI_Win_shared_query";
    if (!size || !disp_unit || !baseptr)
        return fs_raise_null(window, call, !size ? "size" : !baseptr ? "baseptr" : "disp_unit");
    if (rank < 0 && rank != MPI_PROC_NULL)
        return fs_raise(window, call, FS_MPI_FAIL(MPI_ERR_RANK, "the rank %d is negative", rank));
    int64_t bytes = 0, unit = 0;
    farside_status_t status = farside_win_shared_query(
        window->core, rank == MPI_PROC_NULL ? FARSIDE_ANY_RANK : rank, baseptr, &bytes, &unit);
    /* Among parts that are not adjacent an empty one has no place, and MPICH's users expect null.
     */
    if (bytes == 0 && window->hints.flags & FARSIDE_HINT_SHARED_NONCONTIG)
        *(void **)baseptr = NULL;
    *size = bytes;
    *disp_unit = unit;
    return fs_finish(window, call, status);
}

int fs_MPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *baseptr)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_shared_query(fs_host_window(win), rank, size, disp_unit, baseptr);
    MPI_Aint unit = 0;
    int error = shared_query(window, rank, size, disp_unit ? &unit : NULL, baseptr);
    if (disp_unit)
        *disp_unit = unit > INT_MAX ? MPI_UNDEFINED : (int)unit;
    return error;
}

#if MPI_VERSION >= 4
int fs_MPI_Win_shared_query_c(MPI_Win win, int rank, MPI_Aint *size, MPI_Aint *disp_unit,
                              void *baseptr)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return fs_host.Win_shared_query_c(fs_host_window(win), rank, size, disp_unit, baseptr);
    return shared_query(window, rank, size, disp_unit, baseptr);
}
#endif
