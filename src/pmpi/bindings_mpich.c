/* The private calls of MPICH's Fortran and C++ bindings, and its derivatives' extensions. */
#include <farside/mpix.h>

#include "pmpi/attributes.h"
#include "pmpi/entry.h"
#include "pmpi/errors.h"
#include "pmpi/lookup.h"

/* `kind` is zero for a pointer. */
static int set_attr(MPI_Win win, int keyval, void *value, int kind)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return FS_LOOKUP_AS(MPII_Win_set_attr, set_attr)(fs_host_window(win), keyval, value, kind);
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

static int get_attr(MPI_Win win, int keyval, void *value, int *flag, int kind)
{
    fs_window_t *window = fs_window_of(win);
    if (!window)
        return FS_LOOKUP_AS(MPII_Win_get_attr, get_attr)(fs_host_window(win), keyval, value, flag,
                                                         kind);
    return fs_attribute_get(window, c_keyval(keyval), value, flag,
                            kind ? FS_LANGUAGE_FORTRAN : FS_LANGUAGE_C);
}

static void set_proxy(int keyval, void (*copy_proxy)(void), fs_delete_proxy_t *delete_proxy)
{
    fs_keyval_set_proxy(keyval, delete_proxy);
    FS_LOOKUP_AS(MPII_Keyval_set_proxy, set_proxy)(keyval, copy_proxy, delete_proxy);
}

/* From MPICH 4.3 on. */
typedef void handler_with_state_t(MPI_Win win, int error, void *state);

static void invoke_with_state(const fs_handler_t *handler, MPI_Win win, int error)
{
    ((handler_with_state_t *)handler->function)(win, error, handler->state);
}

static int create_errhandler(handler_with_state_t *function, void (*destructor)(void *state),
                             void *state, MPI_Errhandler *errhandler)
{
    int error = FS_LOOKUP_AS(PMPIX_Win_create_errhandler_x, create_errhandler)(function, destructor,
                                                                               state, errhandler);
    fs_handler_t handler = {invoke_with_state, (void (*)(void))function, state};
    return error ? error : fs_handler_adopt(handler, errhandler);
}

FS_ENTRY(MPII_Win_set_attr, 4, set_attr)
FS_ENTRY(MPII_Win_get_attr, 5, get_attr)
FS_ENTRY(MPII_Keyval_set_proxy, 3, set_proxy)
FS_ENTRY(MPIX_Win_create_errhandler_x, 4, create_errhandler)
FS_ENTRY(PMPIX_Win_create_errhandler_x, 4, create_errhandler)

/* Intel MPI has calls of these names, for its own windows. */
#define SHARED_WITH_HOST(name) \
    static void *choose_##name(MPI_Win win) \
    { \
        void *hosts = fs_is_our_window(win) ? NULL : fs_lookup("MPIX_" #name); \
        return hosts ? hosts : (void *)PMPI_##name##_c; \
    } \
    intptr_t entry_##name(FS_WORDS(9)) __asm__("MPIX_" #name); \
    FS_FORWARD(entry_##name, 9, choose_##name((MPI_Win)word9))

SHARED_WITH_HOST(Put_notify)
SHARED_WITH_HOST(Get_notify)
