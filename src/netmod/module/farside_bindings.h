/*
 * For MPICH's bindings: the device's calls on a window go to farside if the window is farside's.
 * The cut is above the netmod and the shared-memory module, since locks and atomicity need one
 * owner for all ranks. A macro's own name is not expanded again, so each can call the device's.
 */
#if defined(HAVE_CH4_FARSIDE) && !defined(FARSIDE_BINDINGS_H_INCLUDED)
#define FARSIDE_BINDINGS_H_INCLUDED

/* clang-format off */

/*
 * These bindings first try a shortcut, fs_mpich_quick_X, which can call fs_mpich_checked_X. Each is
 * here because a benchmark is over 10% slower without it.
 */
#define MPIDI_FARSIDE_SHORTCUTS(X) \
    X(Put) X(Get) X(Rput) X(Rget) X(Accumulate) X(Get_accumulate) X(Fetch_and_op) \
    X(Compare_and_swap) X(Win_flush) X(Win_flush_local) X(Waitall)

#define MPIDI_FARSIDE_DECLARE(name) \
    __attribute__((visibility("hidden"))) __typeof__(PMPI_##name) fs_mpich_quick_##name, \
        fs_mpich_checked_##name;
MPIDI_FARSIDE_SHORTCUTS(MPIDI_FARSIDE_DECLARE)

/* These have the device's parameters. The first six fall back on the device themselves. */
#define MPIDI_FARSIDE_ENTRIES(X) \
    X(Alloc_mem) X(Free_mem) X(Win_create) X(Win_allocate) X(Win_allocate_shared) \
    X(Win_create_dynamic) X(Win_free) X(Win_attach) X(Win_detach) X(Win_set_info) X(Win_get_info) \
    X(Win_shared_query) X(Win_fence) X(Win_post) X(Win_start) X(Win_complete) X(Win_wait) \
    X(Win_test) X(Win_lock) X(Win_unlock) X(Win_lock_all) X(Win_unlock_all) X(Win_flush) \
    X(Win_flush_local) X(Win_flush_all) X(Win_flush_local_all) X(Win_sync) X(Rput) X(Rget) \
    X(Raccumulate) X(Rget_accumulate) X(Compare_and_swap)

#define MPIDI_FARSIDE_DECLARE_ENTRY(name) __typeof__(MPID_##name) fs_mpich_##name;
MPIDI_FARSIDE_ENTRIES(MPIDI_FARSIDE_DECLARE_ENTRY)

/* Closes a window of farside's. An error has been raised, and ends the call. */
int fs_mpich_before_free(MPI_Win *handle, MPIR_Win *win);

/* The generated check gives the class MPI_ERR_ARG. */
#define MPIDI_FARSIDE_CHECK_LOCK_TYPE(type, code) \
    MPIR_ERR_CHKANDJUMP1((type) != MPI_LOCK_SHARED && (type) != MPI_LOCK_EXCLUSIVE, code, \
                         MPI_ERR_LOCKTYPE, "**locktype", "**locktype %d", type)

#ifndef FS_NETMOD_GLUE_H

#define MPIDI_FARSIDE_CALL(name, win, ...) \
    (MPIDI_FARSIDE_OWNS(win) ? fs_mpich_##name(__VA_ARGS__) : (MPID_##name)(__VA_ARGS__))
/* An operation is its request form without a request. */
#define MPIDI_FARSIDE_ISSUE(name, request_form, win, ...) \
    (MPIDI_FARSIDE_OWNS(win) ? fs_mpich_##request_form(__VA_ARGS__, win, NULL) \
                             : (MPID_##name)(__VA_ARGS__, win))

#define MPID_Alloc_mem fs_mpich_Alloc_mem
#define MPID_Free_mem fs_mpich_Free_mem
#define MPID_Win_create fs_mpich_Win_create
#define MPID_Win_allocate fs_mpich_Win_allocate
#define MPID_Win_allocate_shared fs_mpich_Win_allocate_shared
#define MPID_Win_create_dynamic fs_mpich_Win_create_dynamic

#define MPID_Win_free(w) MPIDI_FARSIDE_CALL(Win_free, *(w), w)
#define MPID_Win_attach(w, ...) MPIDI_FARSIDE_CALL(Win_attach, w, w, __VA_ARGS__)
#define MPID_Win_detach(w, ...) MPIDI_FARSIDE_CALL(Win_detach, w, w, __VA_ARGS__)
#define MPID_Win_set_info(w, ...) MPIDI_FARSIDE_CALL(Win_set_info, w, w, __VA_ARGS__)
#define MPID_Win_get_info(w, ...) MPIDI_FARSIDE_CALL(Win_get_info, w, w, __VA_ARGS__)
#define MPID_Win_shared_query(w, ...) MPIDI_FARSIDE_CALL(Win_shared_query, w, w, __VA_ARGS__)
#define MPID_Win_test(w, ...) MPIDI_FARSIDE_CALL(Win_test, w, w, __VA_ARGS__)
#define MPID_Win_fence(a, w) MPIDI_FARSIDE_CALL(Win_fence, w, a, w)
#define MPID_Win_post(a, b, w) MPIDI_FARSIDE_CALL(Win_post, w, a, b, w)
#define MPID_Win_start(a, b, w) MPIDI_FARSIDE_CALL(Win_start, w, a, b, w)
#define MPID_Win_complete(w) MPIDI_FARSIDE_CALL(Win_complete, w, w)
#define MPID_Win_wait(w) MPIDI_FARSIDE_CALL(Win_wait, w, w)
#define MPID_Win_lock(a, b, c, w) MPIDI_FARSIDE_CALL(Win_lock, w, a, b, c, w)
#define MPID_Win_unlock(a, w) MPIDI_FARSIDE_CALL(Win_unlock, w, a, w)
#define MPID_Win_lock_all(a, w) MPIDI_FARSIDE_CALL(Win_lock_all, w, a, w)
#define MPID_Win_unlock_all(w) MPIDI_FARSIDE_CALL(Win_unlock_all, w, w)
#define MPID_Win_flush(a, w) MPIDI_FARSIDE_CALL(Win_flush, w, a, w)
#define MPID_Win_flush_local(a, w) MPIDI_FARSIDE_CALL(Win_flush_local, w, a, w)
#define MPID_Win_flush_all(w) MPIDI_FARSIDE_CALL(Win_flush_all, w, w)
#define MPID_Win_flush_local_all(w) MPIDI_FARSIDE_CALL(Win_flush_local_all, w, w)
#define MPID_Win_sync(w) MPIDI_FARSIDE_CALL(Win_sync, w, w)

#define MPID_Put(a, b, c, d, e, f, g, w) MPIDI_FARSIDE_ISSUE(Put, Rput, w, a, b, c, d, e, f, g)
#define MPID_Get(a, b, c, d, e, f, g, w) MPIDI_FARSIDE_ISSUE(Get, Rget, w, a, b, c, d, e, f, g)
#define MPID_Accumulate(a, b, c, d, e, f, g, h, w) \
    MPIDI_FARSIDE_ISSUE(Accumulate, Raccumulate, w, a, b, c, d, e, f, g, h)
#define MPID_Get_accumulate(a, b, c, d, e, f, g, h, i, j, k, w) \
    MPIDI_FARSIDE_ISSUE(Get_accumulate, Rget_accumulate, w, a, b, c, d, e, f, g, h, i, j, k)
#define MPID_Rput(a, b, c, d, e, f, g, w, r) MPIDI_FARSIDE_CALL(Rput, w, a, b, c, d, e, f, g, w, r)
#define MPID_Rget(a, b, c, d, e, f, g, w, r) MPIDI_FARSIDE_CALL(Rget, w, a, b, c, d, e, f, g, w, r)
#define MPID_Raccumulate(a, b, c, d, e, f, g, h, w, r) \
    MPIDI_FARSIDE_CALL(Raccumulate, w, a, b, c, d, e, f, g, h, w, r)
#define MPID_Rget_accumulate(a, b, c, d, e, f, g, h, i, j, k, w, r) \
    MPIDI_FARSIDE_CALL(Rget_accumulate, w, a, b, c, d, e, f, g, h, i, j, k, w, r)
#define MPID_Compare_and_swap(a, b, c, d, e, f, w) \
    MPIDI_FARSIDE_CALL(Compare_and_swap, w, a, b, c, d, e, f, w)
#define MPID_Fetch_and_op(origin, result, type, rank, disp, op, w) \
    (MPIDI_FARSIDE_OWNS(w) \
         ? fs_mpich_Rget_accumulate(origin, 1, type, result, 1, type, rank, disp, 1, type, op, w, NULL) \
         : (MPID_Fetch_and_op)(origin, result, type, rank, disp, op, w))

#endif

/* clang-format on */

#endif
