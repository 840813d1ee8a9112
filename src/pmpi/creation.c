/* Making a window, or leaving that to the host. */
#include <limits.h>

#include "mpi/modes.h"
#include "mpi/portable/comm.h"
#include "pmpi/errors.h"
#include "pmpi/info.h"
#include "pmpi/lifetime.h"
#include "pmpi/report.h"
#include "pmpi/roll_call.h"

/* The arguments of any of the four ways to make a window. */
typedef struct call {
    const char *name;
    fs_mpi_recipe_t recipe;
    MPI_Info info;
    MPI_Comm comm;
    void *baseptr;
} call_t;

static int prepare(const call_t *call, fs_window_t *window)
{
    const fs_mpi_recipe_t *recipe = &call->recipe;
    if (!window)
        return FS_MPI_FAIL(MPI_ERR_NO_MEM, "no room for another window");
    if (fs_mpi_allocates(recipe) && !call->baseptr)
        return FS_MPI_FAIL(MPI_ERR_ARG, "baseptr is a null pointer");
    if (recipe->bytes < 0)
        return FS_MPI_FAIL(MPI_ERR_SIZE, "the size %td is negative", (ptrdiff_t)recipe->bytes);
    if (recipe->disp_unit < 0 || (recipe->disp_unit == 0 && recipe->bytes > 0))
        return FS_MPI_FAIL(MPI_ERR_DISP, "the displacement unit %td is not positive",
                           (ptrdiff_t)recipe->disp_unit);
    if (PMPI_Comm_group(call->comm, &window->group) != MPI_SUCCESS)
        return FS_MPI_FAIL(MPI_ERR_COMM, "the communicator gives no group");
    return fs_info_read(call->info, true, &window->hints);
}

static void hand_over(const call_t *call, fs_window_t *window, MPI_Win *win)
{
    const fs_mpi_recipe_t *recipe = &call->recipe;
    window->base = recipe->base;
    window->size = recipe->bytes;
    window->disp_unit = recipe->disp_unit;
    window->narrow_disp_unit = recipe->disp_unit > INT_MAX ? MPI_UNDEFINED : (int)recipe->disp_unit;
    window->flavor = fs_mpi_flavor(recipe->flavor);
    if (fs_mpi_allocates(recipe))
        *(void **)call->baseptr = recipe->base;
    (void)farside_win_set_name(window->core, window->name);
    *win = window->handle;
}

static int admit(call_t *call, fs_mpi_comm_t *comm, MPI_Win *win)
{
    fs_mpi_creation_t creation = {.context = fs_runtime_add_window(call->comm),
                                  .recipe = call->recipe};
    fs_window_t *window = NULL;
    if (creation.context) {
        window = fs_window_new();
        creation.error =
            win ? prepare(call, window) : FS_MPI_FAIL(MPI_ERR_ARG, "win is a null pointer");
        creation.hints = window ? &window->hints : NULL;
    }
    farside_win_t *core = NULL;
    int error = fs_mpi_admit(comm, &creation, &core);
    call->recipe.base = creation.recipe.base;
    if (!error && window && win) {
        window->core = core;
        hand_over(call, window, win);
        return MPI_SUCCESS;
    }
    if (window)
        fs_window_delete(window);
    if (creation.context)
        fs_runtime_drop_window();
    return error;
}

static int vote_and_serve(call_t *call, MPI_Win *win)
{
    fs_mpi_comm_t comm = fs_comm_describe(&call->comm);
    fs_mpi_verdict_t earlier = comm.verdict;
    comm.roll_call = fs_minimum_with_roll_call;
    int error = earlier == FS_MPI_DECLINE ? FS_MPI_DECLINED : admit(call, &comm, win);
    fs_comm_remember(&comm, earlier);
    if (comm.group.rank == 0 && error <= MPI_SUCCESS)
        fs_report_count_window(error == MPI_SUCCESS);
    return error;
}

/* Returns FS_MPI_DECLINED, or an error class that it has raised. */
static int make_window(call_t call, MPI_Win *win)
{
    int is_inter, error = PMPI_Comm_test_inter(call.comm, &is_inter);
    if (error)
        return error;
    if (win)
        *win = MPI_WIN_NULL;
    error = is_inter ? FS_MPI_FAIL(MPI_ERR_COMM, "a window cannot span an intercommunicator")
                     : vote_and_serve(&call, win);
    return error == MPI_SUCCESS || error == FS_MPI_DECLINED
               ? error
               : fs_raise_on_comm(call.comm, call.name, error);
}

/* One definition serves a call and its large-count form, which differ in the unit's type. */
#define DEFINE_CREATE(name, unit_t) \
    int fs_MPI_##name(void *base, MPI_Aint size, unit_t disp_unit, MPI_Info info, MPI_Comm comm, \
                      MPI_Win *win) \
    { \
        call_t call = { \
            __func__, {FARSIDE_FLAVOR_CREATE, base, size, disp_unit}, info, comm, NULL}; \
        int error = make_window(call, win); \
        return error == FS_MPI_DECLINED ? fs_host.name(base, size, disp_unit, info, comm, win) \
                                        : error; \
    }

#define DEFINE_ALLOCATE(name, unit_t, flavor) \
    int fs_MPI_##name(MPI_Aint size, unit_t disp_unit, MPI_Info info, MPI_Comm comm, \
                      void *baseptr, MPI_Win *win) \
    { \
        call_t call = {__func__, {flavor, NULL, size, disp_unit}, info, comm, baseptr}; \
        int error = make_window(call, win); \
        return error == FS_MPI_DECLINED ? fs_host.name(size, disp_unit, info, comm, baseptr, win) \
                                        : error; \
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
    call_t call = {__func__, {FARSIDE_FLAVOR_DYNAMIC, MPI_BOTTOM, 0, 1}, info, comm, NULL};
    int error = make_window(call, win);
    return error == FS_MPI_DECLINED ? fs_host.Win_create_dynamic(info, comm, win) : error;
}
