/*
 * What the parts of the glue share.
 *
 * MPICH calls the glue with its global lock held. A call of farside that may wait is made with the
 * lock released, between fs_mpich_leave() and fs_mpich_return(), so that other threads go on; the
 * callbacks that run during such a call take the lock again.
 */
#ifndef FS_NETMOD_GLUE_H
#define FS_NETMOD_GLUE_H

#include <mpidimpl.h>

#include <farside/farside.h>

#include "mpi/error.h"
#include "mpi/operation.h"

#ifndef MPIDI_CH4_DIRECT_NETMOD
#error "MPICH's shared-memory modules would take same-host operations past farside"
#endif
#if MPICH_THREAD_GRANULARITY != MPICH_THREAD_GRANULARITY__GLOBAL
#error "The glue is written for MPICH's global lock"
#endif

/* MPICH's generic synchronisation is never called, but its inline code wants these defined. */
#define FS_UNUSED_HOOK(name, ...) \
    static inline int(name)(__VA_ARGS__) \
    { \
        return MPI_ERR_INTERN; \
    }
FS_UNUSED_HOOK(MPIDI_NM_rma_win_cmpl_hook, MPIR_Win *win ATTRIBUTE((unused)))
FS_UNUSED_HOOK(MPIDI_NM_rma_win_local_cmpl_hook, MPIR_Win *win ATTRIBUTE((unused)))
FS_UNUSED_HOOK(MPIDI_NM_rma_target_cmpl_hook, int rank ATTRIBUTE((unused)),
               MPIR_Win *win ATTRIBUTE((unused)))
FS_UNUSED_HOOK(MPIDI_NM_rma_target_local_cmpl_hook, int rank ATTRIBUTE((unused)),
               MPIR_Win *win ATTRIBUTE((unused)))

/* The link sends MPICH's calls of `name` to FS_WRAPPER(name); FS_WRAPPED(name) is the original. */
#define FS_WRAPPER(name) __wrap_##name
#define FS_WRAPPED(name) __real_##name
#define FS_DECLARE_WRAPPER(name) __typeof__(name) FS_WRAPPER(name), FS_WRAPPED(name)

/* Declares MPICH's binding, which the link has renamed, and aliases the MPI_ name as MPICH does. */
#define FS_REPLACE_BINDING(name) \
    __typeof__(PMPI_##name) fs_mpich_checked_##name; \
    extern __typeof__(PMPI_##name) MPI_##name __attribute__((weak, alias("PMPI_" #name)))

static inline void fs_mpich_enter(void)
{
    MPID_THREAD_CS_ENTER(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
}

static inline void fs_mpich_leave(void)
{
    MPID_THREAD_CS_EXIT(GLOBAL, MPIR_THREAD_GLOBAL_ALLFUNC_MUTEX);
}

/* An error code of MPICH's, with fs_mpi_error_text() as its message. */
FS_COLD int fs_mpich_error(int error_class);

/* Sets the message and yields the code. */
#define FS_MPICH_FAIL(error_class, ...) fs_mpich_error(FS_MPI_FAIL(error_class, __VA_ARGS__))

/* Runs the error handler of `win`, which may be null, as MPICH's binding of `call` would. */
FS_COLD int fs_mpich_raise(MPIR_Win *win, const char *call, int code);

static inline int fs_mpich_code(farside_status_t status)
{
    return FS_LIKELY(status == FARSIDE_OK) ? MPI_SUCCESS
                                           : fs_mpich_error(fs_mpi_error_class(status));
}

/* Takes the lock back after a call of farside, and gives that call's error code. */
static inline int fs_mpich_return(farside_status_t status)
{
    fs_mpich_enter();
    return fs_mpich_code(status);
}

static inline int fs_mpich_return_class(int error_class)
{
    fs_mpich_enter();
    return error_class ? fs_mpich_error(error_class) : MPI_SUCCESS;
}

/* Null once the window is freed. */
static inline farside_win_t *fs_mpich_farside(const MPIR_Win *win)
{
    return win->dev.netmod.ucx.farside;
}

/* The live window with this handle, or null. It needs no lock. */
FS_INLINE MPIR_Win *fs_mpich_find_window(MPI_Win handle)
{
    enum { PREALLOCATED = 8 };
    const unsigned first = (unsigned)HANDLE_KIND_DIRECT << HANDLE_KIND_SHIFT |
                           (unsigned)MPIR_WIN << HANDLE_MPI_KIND_SHIFT;
    unsigned index = (unsigned)handle - first;
    MPIR_Win *win = &MPIR_Win_direct[FS_LIKELY(index < PREALLOCATED) ? index : 0];
    if (FS_UNLIKELY(index >= PREALLOCATED)) {
        if (HANDLE_GET_KIND(handle) != HANDLE_KIND_INDIRECT)
            return NULL;
        win = MPIR_Handle_get_ptr_indirect(handle, &MPIR_Win_mem);
        if (!win)
            return NULL;
    }
    return FS_LIKELY(fs_mpich_farside(win)) ? win : NULL;
}

/* The process's context, made on first use. Returns an error class. */
int fs_mpich_context(farside_context_t **context);

/* The same, collectively: it fails on all ranks of `comm` if it does on one. */
int fs_mpich_context_of_all(MPIR_Comm *comm, farside_context_t **context);

/* Frees farside's part of a window. That is gone even after an error, unless an epoch is open. */
int fs_mpich_close_window(MPIR_Win *win);

/* Windows and requests under way. MPICH polls farside only while there are some. */
extern FS_HIDDEN int64_t fs_mpich_users;

/* Blocks from MPI_Alloc_mem that are farside's and not yet freed. */
extern FS_HIDDEN int64_t fs_mpich_allocations;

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
