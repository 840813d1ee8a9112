/* The calls that this library replaces, as X(name after MPI_, number of parameters). */
#ifndef FS_PMPI_CALLS_H
#define FS_PMPI_CALLS_H

#include <mpi.h>

/* clang-format off */

/* Those that a report meters; metered.c says how. */
#define FS_ONE_SIDED_CALLS(X) \
    X(Put, 8) X(Get, 8) X(Accumulate, 9) X(Get_accumulate, 12) \
    X(Rput, 9) X(Rget, 9) X(Raccumulate, 10) X(Rget_accumulate, 13) \
    X(Fetch_and_op, 7) X(Compare_and_swap, 7) \
    X(Win_create, 6) X(Win_allocate, 6) X(Win_allocate_shared, 6) X(Win_create_dynamic, 3) \
    X(Win_free, 1) X(Win_attach, 3) X(Win_detach, 2) X(Win_shared_query, 5) \
    X(Win_fence, 2) X(Win_post, 3) X(Win_start, 3) X(Win_complete, 1) X(Win_wait, 1) \
    X(Win_test, 2) X(Win_lock, 4) X(Win_unlock, 2) X(Win_lock_all, 2) X(Win_unlock_all, 1) \
    X(Win_sync, 1) X(Win_flush, 2) X(Win_flush_all, 1) X(Win_flush_local, 2) \
    X(Win_flush_local_all, 1) FS_LARGE_COUNT_CALLS(X)

/* Those that make or take a window, request, key, handler or memory of ours. */
#define FS_OBJECT_CALLS(X) \
    FS_ONE_SIDED_CALLS(X) X(Alloc_mem, 3) X(Free_mem, 1) X(Errhandler_free, 1) \
    X(Win_get_group, 2) X(Win_set_info, 2) X(Win_get_info, 2) X(Win_set_name, 2) \
    X(Win_get_name, 3) X(Win_create_keyval, 4) X(Win_free_keyval, 1) X(Win_set_attr, 3) \
    X(Win_get_attr, 4) X(Win_delete_attr, 2) X(Win_create_errhandler, 2) \
    X(Win_set_errhandler, 2) X(Win_get_errhandler, 2) X(Win_call_errhandler, 2) \
    X(Wait, 2) X(Waitall, 3) X(Waitany, 4) X(Waitsome, 5) \
    X(Test, 3) X(Testall, 4) X(Testany, 5) X(Testsome, 5) \
    X(Request_get_status, 3) X(Request_free, 1) X(Cancel, 1) \
    X(Start, 1) X(Startall, 2) FS_FAMILY_CALLS(X)

/* Open MPI has these from version 5 on. */
#define FS_EXCHANGE_CALLS(X) \
    X(Alltoall_init, 9) X(Alltoallv_init, 11) X(Alltoallw_init, 11) FS_LARGE_EXCHANGE_CALLS(X)

#if MPI_VERSION >= 4
#define FS_LARGE_COUNT_CALLS(X) \
    X(Put_c, 8) X(Get_c, 8) X(Accumulate_c, 9) X(Get_accumulate_c, 12) \
    X(Rput_c, 9) X(Rget_c, 9) X(Raccumulate_c, 10) X(Rget_accumulate_c, 13) \
    X(Win_create_c, 6) X(Win_allocate_c, 6) X(Win_allocate_shared_c, 6) X(Win_shared_query_c, 5)
#define FS_LARGE_EXCHANGE_CALLS(X) \
    X(Alltoall_init_c, 9) X(Alltoallv_init_c, 11) X(Alltoallw_init_c, 11)
#else
#define FS_LARGE_COUNT_CALLS(X)
#define FS_LARGE_EXCHANGE_CALLS(X)
#endif

#define FS_STATUS_CALLS(X) \
    X(Request_get_status_all, 4) X(Request_get_status_any, 5) X(Request_get_status_some, 5)

/* MPICH's handles are integers already, and it converts them by casts. */
#if defined(FS_STANDARD_ABI)
#define FS_FAMILY_CALLS(X) \
    X(Win_toint, 1) X(Win_fromint, 1) X(Request_toint, 1) X(Request_fromint, 1) FS_STATUS_CALLS(X)
#elif defined(OPEN_MPI)
#define FS_FAMILY_CALLS(X) X(Win_c2f, 1) X(Win_f2c, 1) X(Request_c2f, 1) X(Request_f2c, 1)
#else
#define FS_FAMILY_CALLS(X) FS_STATUS_CALLS(X)
#endif

/* These are ours only while a report is asked for. */
#define FS_REPORT_CALLS(X) X(Init, 2) X(Init_thread, 4) X(Abort, 2)

#if MPI_VERSION >= 4
#define FS_SESSION_CALLS(X) X(Session_finalize, 1)
#else
#define FS_SESSION_CALLS(X)
#endif

#define FS_HOST_CALLS(X) \
    FS_OBJECT_CALLS(X) FS_SESSION_CALLS(X) FS_REPORT_CALLS(X) FS_EXCHANGE_CALLS(X) \
    X(Finalize, 0) X(Error_string, 3) X(Comm_spawn, 8) X(Comm_spawn_multiple, 9) \
    X(Comm_disconnect, 1)

/* clang-format on */

#endif
