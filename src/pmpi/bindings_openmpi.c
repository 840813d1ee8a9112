/* The four Fortran calls for which Open MPI looks inside its objects instead of calling C. */
#include "pmpi/attributes.h"
#include "pmpi/errors.h"

typedef void fortran_delete_t(MPI_Fint *win, MPI_Fint *keyval, MPI_Aint *value, MPI_Aint *state,
                              MPI_Fint *ierror);
typedef void fortran_handler_t(MPI_Fint *win, MPI_Fint *error);

#define NAME_ALSO(name, other) \
    extern __typeof__(ompi_##name##_f)(other) __attribute__((weak, alias("ompi_" #name "_f")))

/* Every name that Open MPI gives a Fortran call. */
#define FORTRAN_NAMES_WITH(lower_prefix, PREFIX, name, Name, NAME) \
    NAME_ALSO(name, lower_prefix##name); \
    NAME_ALSO(name, lower_prefix##name##_); \
    NAME_ALSO(name, lower_prefix##name##__); \
    NAME_ALSO(name, PREFIX##NAME); \
    NAME_ALSO(name, PREFIX##Name##_f); \
    NAME_ALSO(name, PREFIX##Name##_f08)
#define FORTRAN_NAMES(name, Name, NAME) \
    FORTRAN_NAMES_WITH(mpi_, MPI_, name, Name, NAME); \
    FORTRAN_NAMES_WITH(pmpi_, PMPI_, name, Name, NAME)

static void give(MPI_Fint *ierror, int error)
{
    if (ierror)
        *ierror = error;
}

void ompi_win_set_attr_f(MPI_Fint *win, MPI_Fint *keyval, MPI_Aint *value, MPI_Fint *ierror)
{
    fs_window_t *window = fs_window_of(PMPI_Win_f2c(*win));
    if (window)
        give(ierror, fs_attribute_set(window, *keyval, (void *)*value, FS_LANGUAGE_FORTRAN));
    else if (fs_runtime_disabled())
        FS_HOST_FUNCTION(ompi_win_set_attr_f)(win, keyval, value, ierror);
    else
        give(ierror, fs_host.Win_set_attr(MPI_WIN_NULL, *keyval, value));
}
FORTRAN_NAMES(win_set_attr, Win_set_attr, WIN_SET_ATTR);

void ompi_win_get_attr_f(MPI_Fint *win, MPI_Fint *keyval, MPI_Aint *value, MPI_Fint *flag,
                         MPI_Fint *ierror)
{
    fs_window_t *window = fs_window_of(PMPI_Win_f2c(*win));
    if (window)
        give(ierror, fs_attribute_get(window, *keyval, value, flag, FS_LANGUAGE_FORTRAN));
    else if (fs_runtime_disabled())
        FS_HOST_FUNCTION(ompi_win_get_attr_f)(win, keyval, value, flag, ierror);
    else
        give(ierror, fs_host.Win_get_attr(MPI_WIN_NULL, *keyval, value, flag));
}
FORTRAN_NAMES(win_get_attr, Win_get_attr, WIN_GET_ATTR);

static int call_fortran(MPI_Win_delete_attr_function *function, MPI_Win win, int keyval,
                        fs_language_t language, void *value, void *state)
{
    (void)language;
    MPI_Fint handle = PMPI_Win_c2f(win), ierror = MPI_SUCCESS;
    MPI_Aint number = (MPI_Aint)value, extra = (MPI_Aint)state;
    ((fortran_delete_t *)(void (*)(void))function)(&handle, &keyval, &number, &extra, &ierror);
    return ierror;
}

void ompi_win_create_keyval_f(void (*copy_fn)(void), void (*delete_fn)(void), MPI_Fint *keyval,
                              MPI_Aint *state, MPI_Fint *ierror)
{
    if (fs_runtime_disabled()) {
        FS_HOST_FUNCTION(ompi_win_create_keyval_f)(copy_fn, delete_fn, keyval, state, ierror);
        return;
    }
    int error = fs_keyval_create((MPI_Win_delete_attr_function *)delete_fn, (void *)*state, keyval);
    if (!error)
        fs_keyval_set_proxy(*keyval, call_fortran);
    give(ierror, error);
}
FORTRAN_NAMES(win_create_keyval, Win_create_keyval, WIN_CREATE_KEYVAL);

static void invoke_fortran(const fs_handler_t *handler, MPI_Win win, int error)
{
    MPI_Fint handle = PMPI_Win_c2f(win);
    ((fortran_handler_t *)handler->function)(&handle, &error);
}

void ompi_win_create_errhandler_f(void (*function)(void), MPI_Fint *errhandler, MPI_Fint *ierror)
{
    if (fs_runtime_disabled()) {
        FS_HOST_FUNCTION(ompi_win_create_errhandler_f)(function, errhandler, ierror);
        return;
    }
    MPI_Errhandler handle;
    int error = fs_handler_create((fs_handler_t){invoke_fortran, function, NULL}, &handle);
    if (!error)
        *errhandler = PMPI_Errhandler_c2f(handle);
    give(ierror, error);
}
FORTRAN_NAMES(win_create_errhandler, Win_create_errhandler, WIN_CREATE_ERRHANDLER);
