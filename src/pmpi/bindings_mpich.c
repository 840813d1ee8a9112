/* The private calls by which MPICH's Fortran and C++ bindings reach attributes and handlers. */
#include "pmpi/attributes.h"
#include "pmpi/errors.h"

/* `kind` is zero for a pointer. */
int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, int kind);
int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, int kind);
void MPII_Keyval_set_proxy(int keyval, void (*copy_proxy)(void), fs_delete_proxy_t *delete_proxy);

int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, int kind)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return FS_HOST_FUNCTION(MPII_Win_set_attr)(fs_host_window(win), keyval, value, kind);
    return fs_attribute_set(window, keyval, value, kind ? FS_LANGUAGE_FORTRAN : FS_LANGUAGE_C);
}

/* In Fortran, each predefined key is one more than in C. */
static int c_keyval(int keyval)
{
    int lower = keyval - 1;
    bool predefined = lower == MPI_WIN_BASE || lower == MPI_WIN_SIZE ||
                      lower == MPI_WIN_DISP_UNIT || lower == MPI_WIN_CREATE_FLAVOR ||
                      lower == MPI_WIN_MODEL;
    return predefined ? lower : keyval;
}

int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, int kind)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return FS_HOST_FUNCTION(MPII_Win_get_attr)(fs_host_window(win), keyval, value, flag, kind);
    return fs_attribute_get(window, c_keyval(keyval), value, flag,
                            kind ? FS_LANGUAGE_FORTRAN : FS_LANGUAGE_C);
}

void MPII_Keyval_set_proxy(int keyval, void (*copy_proxy)(void), fs_delete_proxy_t *delete_proxy)
{
    fs_keyval_set_proxy(keyval, delete_proxy);
    FS_HOST_FUNCTION(MPII_Keyval_set_proxy)(keyval, copy_proxy, delete_proxy);
}

#if MPICH_NUMVERSION >= 50000000

static void invoke_with_state(const fs_handler_t *handler, MPI_Win win, int error)
{
    ((MPIX_Win_errhandler_function_x *)handler->function)(win, error, handler->state);
}

static void ignore_comm_error(MPI_Comm comm, int error, void *state)
{
    (void)comm, (void)error, (void)state;
}

int PMPIX_Win_create_errhandler_x(MPIX_Win_errhandler_function_x *function,
                                  MPIX_Destructor_function *destructor, void *state,
                                  MPI_Errhandler *errhandler)
{
    if (!function || !errhandler || fs_runtime_disabled())
        return FS_HOST_FUNCTION(PMPIX_Win_create_errhandler_x)(function, destructor, state,
                                                               errhandler);
    int error = PMPIX_Comm_create_errhandler_x(ignore_comm_error, destructor, state, errhandler);
    fs_handler_t handler = {invoke_with_state, (void (*)(void))function, state};
    return error ? error : fs_handler_adopt(handler, errhandler);
}
extern __typeof__(PMPIX_Win_create_errhandler_x) MPIX_Win_create_errhandler_x
    __attribute__((weak, alias("PMPIX_Win_create_errhandler_x")));

#endif
