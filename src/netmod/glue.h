/*
 * What the parts of the glue share.
 *
 * Where MPICH is built with its global lock, it calls the glue with that held. A call of farside
 * that may wait is made with the lock released, between fs_mpich_leave() and fs_mpich_return(), so
 * that other threads go on; the callbacks that run during such a call take it again. With a lock
 * for each VCI, MPICH's default, none is held here, so the glue's own state is atomic.
 */
#ifndef FS_NETMOD_GLUE_H
#define FS_NETMOD_GLUE_H

#include <mpidimpl.h>

#include <farside/farside.h>
#include <farside_bindings.h>

#include "mpi/context.h"
#include "mpi/operation.h"

/* From 5.0 on, the bindings hand the device internal datatypes in place of the predefined ones. */
#ifdef MPIR_DATATYPE_GET_ORIG_BUILTIN
#define FS_MPICH_BYTE MPIR_BYTE_INTERNAL
#define FS_MPICH_INT64 MPIR_INT64
#define FS_MPICH_AS_GIVEN(type) \
    (HANDLE_IS_BUILTIN(type) ? MPIR_DATATYPE_GET_ORIG_BUILTIN(type) : (type))
#else
#define FS_MPICH_BYTE MPI_BYTE
#define FS_MPICH_INT64 MPI_INT64_T
#define FS_MPICH_AS_GIVEN(type) (type)
#endif

static inline void fs_mpich_enter(void)
{
    MPID_THREAD_CS_ENTER(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
}

static inline void fs_mpich_leave(void)
{
    MPID_THREAD_CS_EXIT(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
}

/* An error code of MPICH's, with fs_mpi_error_text() as its message. `win` may be null. */
FS_COLD int fs_mpich_error(const MPIR_Win *win, int error_class);

/* Runs the error handler of `win`, which may be null, as MPICH's binding of `call` would. */
FS_COLD int fs_mpich_raise(MPIR_Win *win, const char *call, int code);

static inline int fs_mpich_code(const MPIR_Win *win, farside_status_t status)
{
    return FS_LIKELY(status == FARSIDE_OK) ? MPI_SUCCESS
                                           : fs_mpich_error(win, fs_mpi_error_class(status));
}

/* Takes the lock back after a call of farside, and gives that call's error code. */
static inline int fs_mpich_return(const MPIR_Win *win, farside_status_t status)
{
    fs_mpich_enter();
    return fs_mpich_code(win, status);
}

static inline int fs_mpich_return_class(const MPIR_Win *win, int error_class)
{
    fs_mpich_enter();
    return error_class ? fs_mpich_error(win, error_class) : MPI_SUCCESS;
}

/* Null if the window is MPICH's own, or freed. */
static inline farside_win_t *fs_mpich_farside(const MPIR_Win *win)
{
    return win->dev.farside.core;
}

/* farside's live window with this handle, or null. It needs no lock. */
FS_INLINE MPIR_Win *fs_mpich_find_window(MPI_Win handle)
{
    const unsigned first = (unsigned)HANDLE_KIND_DIRECT << HANDLE_KIND_SHIFT |
                           (unsigned)MPIR_WIN << HANDLE_MPI_KIND_SHIFT;
    unsigned index = (unsigned)handle - first;
    MPIR_Win *win = &MPIR_Win_direct[FS_LIKELY(index < MPIR_WIN_PREALLOC) ? index : 0];
    if (FS_UNLIKELY(index >= MPIR_WIN_PREALLOC)) {
        if (HANDLE_GET_KIND(handle) != HANDLE_KIND_INDIRECT)
            return NULL;
        win = MPIR_Handle_get_ptr_indirect(handle, &MPIR_Win_mem);
        if (!win)
            return NULL;
    }
    return FS_LIKELY(fs_mpich_farside(win)) ? win : NULL;
}

static inline void fs_mpich_add_users(long count)
{
    __atomic_fetch_add(&fs_mpich_users, count, __ATOMIC_RELEASE);
}

/* Its datatypes are valid and committed. `request` is null unless one is wanted. */
int fs_mpich_issue(fs_mpi_operation_t *operation, MPIR_Win *win, MPIR_Request **request);

/* The built-in datatype behind one from MPI_Type_create_f90_*; any other handle as it is. */
MPI_Datatype fs_mpich_builtin_for_f90(MPI_Datatype datatype);

/* The one request of all operations that were complete when their calls returned. */
FS_INLINE MPIR_Request *fs_mpich_complete_request(void)
{
    return MPIR_Request_create_complete(MPIR_REQUEST_KIND__RMA);
}

/* MPICH's request for one of farside's, which may be null. */
int fs_mpich_request(MPIR_Win *win, farside_request_t *pending, MPIR_Request **request);

#endif
