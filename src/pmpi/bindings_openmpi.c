/* The four Fortran calls for which Open MPI looks inside its objects instead of calling C. */
#include "pmpi/attributes.h"
#include "pmpi/entry.h"
#include "pmpi/errors.h"
#include "pmpi/lookup.h"

typedef void fortran_delete_t(MPI_Fint *win, MPI_Fint *keyval, MPI_Aint *value, MPI_Aint *state,
                              MPI_Fint *ierror);
typedef void fortran_handler_t(MPI_Fint *win, MPI_Fint *error);

/* Every name that Open MPI gives a Fortran call. */
#define ENTRIES_WITH(lower_prefix, PREFIX, name, Name, NAME, count) \
    FS_ENTRY(lower_prefix##name, count, name) \
    FS_ENTRY(lower_prefix##name##_, count, name) \
    FS_ENTRY(lower_prefix##name##__, count, name) \
    FS_ENTRY(PREFIX##NAME, count, name) \
    FS_ENTRY(PREFIX##Name##_f, count, name) \
    FS_ENTRY(PREFIX##Name##_f08, count, name)
#define ENTRIES(name, Name, NAME, count) \
    FS_ENTRY(ompi_##name##_f, count, name) \
    ENTRIES_WITH(mpi_, MPI_, name, Name, NAME, count) \
    ENTRIES_WITH(pmpi_, PMPI_, name, Name, NAME, count)

#define HOSTS(name) FS_LOOKUP_AS(ompi_##name##_f, name)

static void give(MPI_Fint *ierror, int error)
{
    if (ierror)
        *ierror = error;
}

/* As fs_host_window. */
static MPI_Fint host_window(MPI_Fint win)
{
    return fs_is_our_window(fs_MPI_Win_f2c(win)) ? fs_host.Win_c2f(MPI_WIN_NULL) : win;
}

static void win_set_attr(MPI_Fint *win, MPI_Fint *keyval, MPI_Aint *value, MPI_Fint *ierror)
{
    fs_window_t *window = fs_window_of(fs_MPI_Win_f2c(*win));
    if (window)
        give(ierror, fs_attribute_set(window, *keyval, (void *)*value, FS_LANGUAGE_FORTRAN));
    else
        HOSTS(win_set_attr)(&(MPI_Fint){host_window(*win)}, keyval, value, ierror);
}

static void win_get_attr(MPI_Fint *win, MPI_Fint *keyval, MPI_Aint *value, MPI_Fint *flag,
                         MPI_Fint *ierror)
{
    fs_window_t *window = fs_window_of(fs_MPI_Win_f2c(*win));
    if (window)
        give(ierror, fs_attribute_get(window, *keyval, value, flag, FS_LANGUAGE_FORTRAN));
    else
        HOSTS(win_get_attr)(&(MPI_Fint){host_window(*win)}, keyval, value, flag, ierror);
}

static int call_fortran(MPI_Win_delete_attr_function *function, MPI_Win win, int keyval,
                        fs_language_t language, void *value, void *state)
{
    (void)language;
    MPI_Fint handle = fs_MPI_Win_c2f(win), ierror = MPI_SUCCESS;
    MPI_Aint number = (MPI_Aint)value, extra = (MPI_Aint)state;
    ((fortran_delete_t *)(void (*)(void))function)(&handle, &keyval, &number, &extra, &ierror);
    return ierror;
}

static void win_create_keyval(void (*copy_fn)(void), void (*delete_fn)(void), MPI_Fint *keyval,
                              MPI_Aint *state, MPI_Fint *ierror)
{
    MPI_Fint error = MPI_SUCCESS;
    HOSTS(win_create_keyval)(copy_fn, delete_fn, keyval, state, &error);
    if (!error)
        error = fs_keyval_adopt((MPI_Win_delete_attr_function *)delete_fn, (void *)*state, keyval);
    if (!error)
        fs_keyval_set_proxy(*keyval, call_fortran);
    give(ierror, error);
}

static void invoke_fortran(const fs_handler_t *handler, MPI_Win win, int error)
{
    MPI_Fint handle = fs_MPI_Win_c2f(win);
    ((fortran_handler_t *)handler->function)(&handle, &error);
}

static void win_create_errhandler(void (*function)(void), MPI_Fint *errhandler, MPI_Fint *ierror)
{
    MPI_Fint error = MPI_SUCCESS;
    HOSTS(win_create_errhandler)(function, errhandler, &error);
    if (!error)
        error = fs_handler_adopt((fs_handler_t){invoke_fortran, function, NULL},
                                 &(MPI_Errhandler){PMPI_Errhandler_f2c(*errhandler)});
    give(ierror, error);
}

ENTRIES(win_set_attr, Win_set_attr, WIN_SET_ATTR, 4)
ENTRIES(win_get_attr, Win_get_attr, WIN_GET_ATTR, 5)
ENTRIES(win_create_keyval, Win_create_keyval, WIN_CREATE_KEYVAL, 5)
ENTRIES(win_create_errhandler, Win_create_errhandler, WIN_CREATE_ERRHANDLER, 3)
