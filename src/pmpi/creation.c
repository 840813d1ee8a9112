/* Making a window, or leaving that to the host. */
#include <limits.h>
#include <sys/mman.h>

#include "mpi/modes.h"
#include "mpi/window.h"
#include "pmpi/errors.h"
#include "pmpi/hardware.h"
#include "pmpi/info.h"
#include "pmpi/lifetime.h"
#include "pmpi/vote.h"

/* In place of an error class: all ranks are to call the host. */
enum { DECLINED = -1 };

/* The arguments of any of the four ways to make a window. */
typedef struct call {
    const char *name;
    fs_mpi_recipe_t recipe;
    MPI_Info info;
    MPI_Comm comm;
    void *baseptr;
} call_t;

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
    if (recipe->disp_unit < 0 || (recipe->disp_unit == 0 && recipe->bytes > 0))
        return FS_MPI_FAIL(MPI_ERR_DISP, "the displacement unit %td is not positive",
                           (ptrdiff_t)recipe->disp_unit);
    if (PMPI_Comm_group(call->comm, &window->group) != MPI_SUCCESS)
        return FS_MPI_FAIL(MPI_ERR_COMM, "the communicator gives no group");
    return fs_info_read(call->info, true, &window->hints);
}

/* Origin buffers are not known yet, so any may be on a GPU unless the hints say otherwise. */
static bool objects_to(const call_t *call, const fs_window_t *window)
{
    bool only_host_memory =
        allocates(&call->recipe) && window->hints.flags & FARSIDE_HINT_HOST_ORIGINS;
    return !only_host_memory && fs_has_foreign_gpu();
}

static bool system_could_give(MPI_Aint bytes)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return memory != MAP_FAILED && munmap(memory, bytes) == 0;
}

/* `error` is the same on all ranks that did not refuse. */
static fs_blame_t blame_for(const call_t *call, int error)
{
    if (allocates(&call->recipe) && call->recipe.bytes > 0 &&
        !system_could_give(call->recipe.bytes))
        return FS_BLAME_OWN_CALL;
    if (error == MPI_ERR_ARG || error == MPI_ERR_RMA_FLAVOR || error == MPI_ERR_RMA_RANGE)
        return FS_BLAME_PROGRAM;
    return error == MPI_ERR_OTHER ? FS_BLAME_BREAKDOWN : FS_BLAME_SHORTAGE;
}

/* A window that works costs no vote: a rank's refusal travels in farside's first allgather. */
static int make_core(call_t *call, fs_window_t *window, const MPI_Win *win)
{
    farside_group_t group = group_of(&call->comm);
    int error = win ? prepare(call, window) : FS_MPI_FAIL(MPI_ERR_ARG, "win is a null pointer");
    fs_mpi_recipe_t recipe = call->recipe;
    recipe.disp_unit = fs_max(recipe.disp_unit, 1);
    fs_blame_t blame = error ? FS_BLAME_OWN_CALL : FS_BLAME_OBJECTION;
    if (error || objects_to(call, window)) {
        fs_mpi_window_refuse(fs_runtime.context, &group, &recipe);
        error = error ? error : MPI_ERR_OTHER;
    } else {
        error =
            fs_mpi_window_make(fs_runtime.context, &group, &recipe, &window->hints, &window->core);
        call->recipe.base = recipe.base;
        if (!error)
            return MPI_SUCCESS;
        blame = blame_for(call, error);
    }
    return fs_vote_after_failure(call->comm, blame) ? DECLINED : error;
}

static void hand_over(const call_t *call, fs_window_t *window, MPI_Win *win)
{
    const fs_mpi_recipe_t *recipe = &call->recipe;
    window->base = recipe->base;
    window->size = recipe->bytes;
    window->disp_unit = recipe->disp_unit;
    window->narrow_disp_unit = recipe->disp_unit > INT_MAX ? MPI_UNDEFINED : (int)recipe->disp_unit;
    window->flavor = fs_mpi_flavor(recipe->flavor);
    if (allocates(recipe))
        *(void **)call->baseptr = recipe->base;
    *win = window->handle;
}

static int serve(call_t *call, fs_verdict_t verdict, int neighbours, MPI_Win *win)
{
    fs_window_t *window = fs_window_new();
    int error = make_core(call, window, win);
    if (!error && verdict == FS_VERDICT_ON_TRIAL &&
        fs_vote_on_trial(call->comm, window->core, neighbours) == FS_VERDICT_DECLINE) {
        (void)farside_win_free(window->core);
        error = DECLINED;
    }
    if (!error)
        hand_over(call, window, win);
    else if (window)
        fs_window_delete(window);
    return error;
}

static int vote_and_serve(call_t *call, MPI_Win *win)
{
    fs_verdict_t verdict = fs_vote_recall(call->comm);
    if (verdict == FS_VERDICT_DECLINE)
        return DECLINED;
    int neighbours = 0, error = fs_runtime_add_window(call->comm);
    bool counted = !error;
    if (verdict == FS_VERDICT_OPEN)
        verdict = fs_vote_before_window(call->comm, !counted, &neighbours);
    if (verdict == FS_VERDICT_DECLINE)
        error = DECLINED;
    if (!error)
        error = serve(call, verdict, neighbours, win);
    if (error && counted)
        fs_runtime_drop_window();
    return error;
}

/* Returns DECLINED, or an error class that it has raised. */
static int make_window(call_t call, MPI_Win *win)
{
    int is_inter, error = PMPI_Comm_test_inter(call.comm, &is_inter);
    if (error)
        return error;
    if (win)
        *win = MPI_WIN_NULL;
    error = is_inter ? FS_MPI_FAIL(MPI_ERR_COMM, "a window cannot span an intercommunicator")
                     : vote_and_serve(&call, win);
    return error == MPI_SUCCESS || error == DECLINED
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
        return error == DECLINED ? fs_host.name(base, size, disp_unit, info, comm, win) : error; \
    }

#define DEFINE_ALLOCATE(name, unit_t, flavor) \
    int fs_MPI_##name(MPI_Aint size, unit_t disp_unit, MPI_Info info, MPI_Comm comm, \
                      void *baseptr, MPI_Win *win) \
    { \
        call_t call = {__func__, {flavor, NULL, size, disp_unit}, info, comm, baseptr}; \
        int error = make_window(call, win); \
        return error == DECLINED ? fs_host.name(size, disp_unit, info, comm, baseptr, win) \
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
    return error == DECLINED ? fs_host.Win_create_dynamic(info, comm, win) : error;
}
