/*
 * The host MPI's own versions of the calls that this library replaces.
 *
 * We define both MPI_X and PMPI_X. The hosts' Fortran bindings call one or the other, and a
 * profiling tool in front of us calls PMPI_X, so all of them arrive here.
 */
#ifndef FS_PMPI_HOST_H
#define FS_PMPI_HOST_H

#include <mpi.h>

#include "base/compiler.h"

/* clang-format off */
#define FS_HOST_CALLS_MPI3(X) \
    X(Init) X(Init_thread) X(Error_string) X(Alloc_mem) X(Free_mem) \
    X(Put) X(Get) X(Accumulate) X(Get_accumulate) X(Fetch_and_op) X(Compare_and_swap) \
    X(Rput) X(Rget) X(Raccumulate) X(Rget_accumulate) \
    X(Win_create) X(Win_allocate) X(Win_allocate_shared) X(Win_create_dynamic) X(Win_free) \
    X(Win_attach) X(Win_detach) X(Win_shared_query) X(Win_get_group) \
    X(Win_set_info) X(Win_get_info) X(Win_set_name) X(Win_get_name) \
    X(Win_fence) X(Win_post) X(Win_start) X(Win_complete) X(Win_wait) X(Win_test) \
    X(Win_lock) X(Win_unlock) X(Win_lock_all) X(Win_unlock_all) X(Win_sync) \
    X(Win_flush) X(Win_flush_all) X(Win_flush_local) X(Win_flush_local_all) \
    X(Win_create_keyval) X(Win_free_keyval) X(Win_set_attr) X(Win_get_attr) X(Win_delete_attr) \
    X(Win_create_errhandler) X(Win_set_errhandler) X(Win_get_errhandler) X(Win_call_errhandler) \
    X(Wait) X(Waitall) X(Waitany) X(Waitsome) X(Test) X(Testall) X(Testany) X(Testsome) \
    X(Request_get_status) X(Request_free) X(Cancel)

#if MPI_VERSION >= 4
#define FS_HOST_CALLS_MPI4(X) \
    X(Session_init) X(Put_c) X(Get_c) X(Accumulate_c) X(Get_accumulate_c) \
    X(Rput_c) X(Rget_c) X(Raccumulate_c) X(Rget_accumulate_c) \
    X(Win_create_c) X(Win_allocate_c) X(Win_allocate_shared_c) X(Win_shared_query_c)
#else
#define FS_HOST_CALLS_MPI4(X)
#endif

#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
#define FS_HOST_MPI41 1
#define FS_HOST_CALLS_MPI41(X) \
    X(Request_get_status_all) X(Request_get_status_any) X(Request_get_status_some)
#else
#define FS_HOST_CALLS_MPI41(X)
#endif

/* MPICH's handles are integers already, and it converts them by casts. */
#ifdef OPEN_MPI
#define FS_HOST_CALLS_HANDLES(X) X(Win_c2f) X(Win_f2c) X(Request_c2f) X(Request_f2c)
#else
#define FS_HOST_CALLS_HANDLES(X)
#endif

#if MPI_VERSION >= 5
#define FS_HOST_CALLS_MPI5(X) X(Win_toint) X(Win_fromint) X(Request_toint) X(Request_fromint)
#else
#define FS_HOST_CALLS_MPI5(X)
#endif

#define FS_HOST_CALLS(X) \
    FS_HOST_CALLS_MPI3(X) FS_HOST_CALLS_MPI4(X) FS_HOST_CALLS_MPI41(X) FS_HOST_CALLS_MPI5(X) \
    FS_HOST_CALLS_HANDLES(X)
/* clang-format on */

#define FS_HIDDEN __attribute__((visibility("hidden")))

typedef struct fs_host {
#define FS_HOST_FIELD(name) \
    __typeof__(PMPI_##name) *name; /* NOLINT(bugprone-macro-parentheses) \
                                    */
    FS_HOST_CALLS(FS_HOST_FIELD)
#undef FS_HOST_FIELD
} fs_host_t;

extern FS_HIDDEN fs_host_t fs_host;

/* The host's version of a function outside the table. */
void *fs_host_symbol(const char *name);
#define FS_HOST_FUNCTION(name) ((__typeof__(name) *)fs_host_symbol(#name))

/* Makes MPI_name another name of the PMPI_name defined in this file. */
#define FS_ALIAS(name) \
    extern __typeof__(PMPI_##name) MPI_##name __attribute__((weak, alias("PMPI_" #name)))

/*
 * Our windows and requests have handles that no host object can have: MPICH reads them as invalid,
 * and as Open MPI's pointers they lie in the kernel. So the host cannot serve one by mistake. Each
 * is a first value plus an index, and is its own Fortran handle.
 */
#ifdef OPEN_MPI
enum { FS_FIRST_WINDOW = -0x21000000, FS_FIRST_REQUEST = -0x2d000000 };
#define FS_HANDLE_INDEX(handle, first) ((uintptr_t)((intptr_t)(handle) - (first)))
#else
enum { FS_FIRST_WINDOW = 0x21000000, FS_FIRST_REQUEST = 0x2d000000 };
#define FS_HANDLE_INDEX(handle, first) ((unsigned)(handle) - (unsigned)(first))
#endif
#define FS_HANDLE(type, first, index) ((type)(intptr_t)((first) + (int)(index)))

#endif
