/* The life of a window, its memory and its info keys. */
#include "osc/osc.h"

#include <stdlib.h>
#include <string.h>

#include "mpi/portable/comm.h"

#if OMPI_MAJOR_VERSION >= 5

typedef const char *info_text_t;
enum { LONGEST_KEY = OPAL_MAX_INFO_KEY - 1 };

static void read_hint(fs_mpi_hints_t *hints, opal_info_t *info, const char *key)
{
    opal_cstring_t *value;
    int found = 0;
    opal_info_get(info, key, &value, &found);
    if (found) {
        fs_mpi_hints_set(hints, key, value->string, true);
        OBJ_RELEASE(value);
    }
}

#else

typedef char *info_text_t;
/* A subscriber's longer key is cut short, in place. */
enum { LONGEST_KEY = OPAL_MAX_INFO_KEY - (sizeof OPAL_INFO_SAVE_PREFIX - 1) };

static void read_hint(fs_mpi_hints_t *hints, opal_info_t *info, const char *key)
{
    char value[MPI_MAX_INFO_VAL + 1];
    int found = 0;
    opal_info_get(info, key, MPI_MAX_INFO_VAL, value, &found);
    if (found)
        fs_mpi_hints_set(hints, key, value, true);
}

#endif

/* Open MPI shows each new value of a key to its subscriber, and reports what that returns. */
static info_text_t on_hint(opal_infosubscriber_t *object, info_text_t key, info_text_t value)
{
    fs_osc_window_t *window = fs_osc_window((ompi_win_t *)object);
    int index = 0;
    while (strcmp(fs_mpi_hint_key(index), key) != 0)
        index++;
    fs_mpi_hints_set(&window->hints, key, value, false);
    fs_mpi_hints_get(&window->hints, index, window->values[index]);
    return *window->values[index] ? window->values[index] : NULL;
}

static void subscribe_to_hints(ompi_win_t *win)
{
    fs_osc_window_t *window = fs_osc_window(win);
    for (int i = 0; fs_mpi_hint_key(i); i++) {
        if (strlen(fs_mpi_hint_key(i)) > LONGEST_KEY)
            continue;
        fs_mpi_hints_get(&window->hints, i, window->values[i]);
        opal_infosubscribe_subscribe(&win->super, (char *)fs_mpi_hint_key(i), window->values[i],
                                     on_hint);
    }
}

/* Open MPI keeps the handle after an error, so a window with a dead rank goes at the next try. */
static int free_window(ompi_win_t *win)
{
    fs_osc_window_t *window = fs_osc_window(win);
    farside_status_t status = window->core ? farside_win_free(window->core) : FARSIDE_OK;
    if (status != FARSIDE_ERR_SYNC)
        window->core = NULL;
    /* Requests may outlive the window, and after the last one Open MPI polls no more. */
    while (!window->core && window->requests > 0)
        (void)farside_progress(fs_mpi_context, NULL);
    if (status != FARSIDE_OK)
        return fs_osc_finish(win, status);
    free(window);
    win->w_osc_module = NULL;
    fs_mpi_context_release();
    OBJ_RELEASE(win);
    return OMPI_SUCCESS;
}

bool fs_osc_serves(MPI_Win win)
{
    return win->w_osc_module->osc_free == free_window;
}

static int attach(ompi_win_t *win, void *base, size_t bytes)
{
    return fs_osc_finish(win, farside_win_attach(fs_osc_core(win), base, (int64_t)bytes));
}

static int detach(ompi_win_t *win, const void *base)
{
    return fs_osc_finish(win, farside_win_detach(fs_osc_core(win), base));
}

static int shared_query(ompi_win_t *win, int rank, size_t *bytes, int *disp_unit, void *baseptr)
{
    MPI_Aint size = 0, unit = 0;
    int error = fs_mpi_shared_query(fs_osc_core(win), rank, &size, &unit, baseptr);
    *bytes = (size_t)size;
    *disp_unit = (int)unit;
    return fs_osc_result(win, error);
}

static farside_flavor_t flavor_of(int flavor)
{
    switch (flavor) {
    case MPI_WIN_FLAVOR_ALLOCATE:
        return FARSIDE_FLAVOR_ALLOCATE;
    case MPI_WIN_FLAVOR_SHARED:
        return FARSIDE_FLAVOR_SHARED;
    case MPI_WIN_FLAVOR_DYNAMIC:
        return FARSIDE_FLAVOR_DYNAMIC;
    default:
        return FARSIDE_FLAVOR_CREATE;
    }
}

static void adopt(ompi_win_t *win, fs_osc_window_t *window)
{
    window->module.osc_free = free_window;
    window->module.osc_win_attach = attach;
    window->module.osc_win_detach = detach;
    window->module.osc_win_shared_query = shared_query;
    fs_osc_set_operations(&window->module);
    fs_osc_set_synchronisation(&window->module);
    win->w_osc_module = &window->module;
    /* farside reads the name, also of a window that Open MPI drops in its finalisation. */
    OBJ_RETAIN(win);
    (void)farside_win_set_name(window->core, win->w_name);
    subscribe_to_hints(win);
}

int fs_osc_open(ompi_win_t *win, void **base, size_t bytes, int disp_unit, MPI_Comm comm,
                int flavor, bool has_no_fallback)
{
    fs_mpi_comm_t described = fs_comm_describe(&comm);
    fs_mpi_verdict_t earlier = described.verdict;
    described.has_no_fallback = has_no_fallback;
    if (earlier == FS_MPI_DECLINE)
        return FS_MPI_DECLINED;
    fs_osc_window_t *window = calloc(1, sizeof *window);
    fs_mpi_creation_t creation = {
        .context = fs_mpi_context_hold(comm),
        .recipe = {flavor_of(flavor), flavor == MPI_WIN_FLAVOR_CREATE ? *base : NULL,
                   (MPI_Aint)bytes, disp_unit},
        .hints = window ? &window->hints : NULL,
    };
    for (int i = 0; window && fs_mpi_hint_key(i); i++)
        read_hint(&window->hints, win->super.s_info, fs_mpi_hint_key(i));
    if (!window)
        creation.error = FS_MPI_FAIL(MPI_ERR_NO_MEM, "no memory for another window");
    farside_win_t *core = NULL;
    int error = fs_mpi_admit(&described, &creation, &core);
    fs_comm_remember(&described, earlier);
    if (error || !window) {
        if (creation.context)
            fs_mpi_context_release();
        free(window);
        return error;
    }
    window->core = core;
    adopt(win, window);
    if (fs_mpi_allocates(&creation.recipe))
        *base = creation.recipe.base;
    return MPI_SUCCESS;
}
