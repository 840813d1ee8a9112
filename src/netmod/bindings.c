/* What MPICH's bindings for making and freeing a window refuse, and other MPIs accept. */
#include "netmod/glue.h"

/* A rank with no memory need give no unit. */
#define DEFINE_CREATION(name, parameters, arguments) \
    int fs_mpich_quick_##name parameters \
    { \
        bool has_no_unit = size == 0 && disp_unit == 0; \
        disp_unit += has_no_unit; \
        int code = fs_mpich_checked_##name arguments; \
        if (code == MPI_SUCCESS && has_no_unit && fs_mpich_find_window(*win)) \
            fs_mpich_find_window(*win)->disp_unit = 0; \
        return code; \
    }

#define DEFINE_CREATE(name, unit_t) \
    DEFINE_CREATION( \
        name, \
        (void *base, MPI_Aint size, unit_t disp_unit, MPI_Info info, MPI_Comm comm, MPI_Win *win), \
        (base, size, disp_unit, info, comm, win))

#define DEFINE_ALLOCATE(name, unit_t) \
    DEFINE_CREATION(name, \
                    (MPI_Aint size, unit_t disp_unit, MPI_Info info, MPI_Comm comm, void *baseptr, \
                     MPI_Win *win), \
                    (size, disp_unit, info, comm, baseptr, win))

DEFINE_CREATE(Win_create, int)
DEFINE_CREATE(Win_create_c, MPI_Aint)
DEFINE_ALLOCATE(Win_allocate, int)
DEFINE_ALLOCATE(Win_allocate_c, MPI_Aint)
DEFINE_ALLOCATE(Win_allocate_shared, int)
DEFINE_ALLOCATE(Win_allocate_shared_c, MPI_Aint)

/* MPICH's binding keeps the handle after any error, so a window with a dead rank would never go. */
int fs_mpich_quick_Win_free(MPI_Win *win)
{
    MPIR_Win *object = win ? fs_mpich_find_window(*win) : NULL;
    if (!object)
        return fs_mpich_checked_Win_free(win);
    fs_mpich_enter();
    int code = object->attributes ? MPIR_Process.attr_free(*win, &object->attributes) : MPI_SUCCESS;
    if (code == MPI_SUCCESS)
        code = fs_mpich_close_window(object);
    if (code != MPI_SUCCESS)
        code = fs_mpich_raise(object, "MPI_Win_free", code);
    fs_mpich_leave();
    if (!fs_mpich_farside(object))
        fs_mpich_checked_Win_free(win);
    return code;
}

/* For this handler MPICH would send messages on the window's communicator, which is a stand-in. */
int fs_mpich_quick_Win_call_errhandler(MPI_Win win, int errorcode)
{
    const MPIR_Win *object = fs_mpich_find_window(win);
    if (object && object->errhandler && object->errhandler->handle == MPI_ERRORS_ABORT)
        MPIR_Handle_fatal_error(NULL, "MPI_Win_call_errhandler", errorcode);
    return fs_mpich_checked_Win_call_errhandler(win, errorcode);
}
