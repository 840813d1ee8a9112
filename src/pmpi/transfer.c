/*
 * Put, get and accumulate. Each entry point takes the commonest case, one predefined type and one
 * count on all sides, straight to farside. The rest is left to a function with the same parameters,
 * so that getting there is a jump and the short path saves no registers for it.
 */
#include "mpi/predefined.h"
#include "pmpi/operation.h"

/* The type of a call in the commonest case, else null. */
FS_INLINE const fs_mpi_predefined_t *plain(const fs_window_t *window, int64_t origin_count,
                                           MPI_Datatype origin_datatype, int rank, MPI_Aint disp,
                                           int64_t target_count, MPI_Datatype target_datatype)
{
    if (FS_LIKELY(window) && FS_LIKELY((rank | disp) >= 0))
        return fs_mpi_plain(origin_count, origin_datatype, target_count, target_datatype);
    return NULL;
}

/* The parameters that all these calls share, as a declaration and as arguments. */
#define ORIGIN(count_t) count_t origin_count, MPI_Datatype origin_datatype
#define TARGET(count_t) int rank, MPI_Aint disp, count_t target_count, MPI_Datatype target_datatype
#define RESULT(count_t) void *result_addr, count_t result_count, MPI_Datatype result_datatype
#define ORIGIN_ARGS origin_addr, origin_count, origin_datatype
#define TARGET_ARGS rank, disp, target_count, target_datatype
#define RESULT_ARGS result_addr, result_count, result_datatype
#define PLAIN(window) plain(window, origin_count, origin_datatype, TARGET_ARGS)
#define ISSUE(name, ...) fs_issue(window, "MPI_" #name, FS_MPI_OPERATION(rank, disp, __VA_ARGS__))
#define ISSUE_WITH_REQUEST(name, ...) \
    fs_issue_with_request(window, "MPI_" #name, FS_MPI_OPERATION(rank, disp, __VA_ARGS__), request)

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */

#define DEFINE_TRANSFER(name, count_t, buffer_t, VERB, move_bytes) \
    static FS_NOINLINE int general_##name(buffer_t *origin_addr, ORIGIN(count_t), TARGET(count_t), \
                                          MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(ORIGIN_ARGS, TARGET_ARGS, fs_host_window(win)); \
        return ISSUE(name, .verb = VERB); \
    } \
    int fs_MPI_##name(buffer_t *origin_addr, ORIGIN(count_t), TARGET(count_t), MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        const fs_mpi_predefined_t *type = PLAIN(window); \
        if (!type) \
            return general_##name(ORIGIN_ARGS, TARGET_ARGS, win); \
        int64_t bytes = origin_count * type->bytes; \
        return fs_finish(window, __func__, \
                         move_bytes(window->core, origin_addr, bytes, rank, disp)); \
    }

#define DEFINE_RTRANSFER(name, count_t, buffer_t, VERB, move_bytes) \
    static FS_NOINLINE int general_##name(buffer_t *origin_addr, ORIGIN(count_t), TARGET(count_t), \
                                          MPI_Win win, MPI_Request *request) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(ORIGIN_ARGS, TARGET_ARGS, fs_host_window(win), request); \
        return ISSUE_WITH_REQUEST(name, .verb = VERB); \
    } \
    int fs_MPI_##name(buffer_t *origin_addr, ORIGIN(count_t), TARGET(count_t), MPI_Win win, \
                      MPI_Request *request) \
    { \
        fs_window_t *window = fs_window_of(win); \
        const fs_mpi_predefined_t *type = PLAIN(window); \
        if (!type || FS_UNLIKELY(!request)) \
            return general_##name(ORIGIN_ARGS, TARGET_ARGS, win, request); \
        farside_request_t *pending = NULL; \
        farside_status_t status = move_bytes(window->core, origin_addr, \
                                             origin_count * type->bytes, rank, disp, &pending); \
        return fs_finish_request(window, __func__, status, pending, request); \
    }

#define DEFINE_ACCUMULATE(name, count_t) \
    static FS_NOINLINE int general_##name(const void *origin_addr, ORIGIN(count_t), \
                                          TARGET(count_t), MPI_Op op, MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(ORIGIN_ARGS, TARGET_ARGS, op, fs_host_window(win)); \
        return ISSUE(name, .verb = FS_MPI_ACCUMULATE, .op = op); \
    } \
    int fs_MPI_##name(const void *origin_addr, ORIGIN(count_t), TARGET(count_t), MPI_Op op, \
                      MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        const fs_mpi_predefined_t *type = PLAIN(window); \
        if (!type || FS_UNLIKELY(op != MPI_SUM && op != MPI_REPLACE)) \
            return general_##name(ORIGIN_ARGS, TARGET_ARGS, op, win); \
        return fs_finish(window, __func__, \
                         farside_accumulate(window->core, origin_addr, origin_count, type->type, \
                                            rank, disp, origin_count, type->type, fs_mpi_op(op))); \
    }

#define DEFINE_RACCUMULATE(name, count_t) \
    int fs_MPI_##name(const void *origin_addr, ORIGIN(count_t), TARGET(count_t), MPI_Op op, \
                      MPI_Win win, MPI_Request *request) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(ORIGIN_ARGS, TARGET_ARGS, op, fs_host_window(win), request); \
        return ISSUE_WITH_REQUEST(name, .verb = FS_MPI_ACCUMULATE, .op = op); \
    }

#define DEFINE_GET_ACCUMULATE(name, count_t) \
    int fs_MPI_##name(const void *origin_addr, ORIGIN(count_t), RESULT(count_t), TARGET(count_t), \
                      MPI_Op op, MPI_Win win) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(ORIGIN_ARGS, RESULT_ARGS, TARGET_ARGS, op, fs_host_window(win)); \
        const fs_mpi_predefined_t *type = \
            plain(window, result_count, result_datatype, TARGET_ARGS); \
        bool same_origin = origin_count == result_count && origin_datatype == result_datatype; \
        if (!type || !(op == MPI_NO_OP || (same_origin && (op == MPI_SUM || op == MPI_REPLACE)))) \
            return ISSUE(name, .verb = FS_MPI_GET_ACCUMULATE, .op = op, FS_MPI_WITH_RESULT); \
        return fs_finish(window, __func__, \
                         farside_get_accumulate(window->core, origin_addr, result_count, \
                                                type->type, result_addr, result_count, type->type, \
                                                rank, disp, result_count, type->type, \
                                                fs_mpi_op(op))); \
    }

#define DEFINE_RGET_ACCUMULATE(name, count_t) \
    int fs_MPI_##name(const void *origin_addr, ORIGIN(count_t), RESULT(count_t), TARGET(count_t), \
                      MPI_Op op, MPI_Win win, MPI_Request *request) \
    { \
        fs_window_t *window = fs_window_of(win); \
        if (!window) \
            return fs_host.name(ORIGIN_ARGS, RESULT_ARGS, TARGET_ARGS, op, fs_host_window(win), \
                                request); \
        return ISSUE_WITH_REQUEST(name, .verb = FS_MPI_GET_ACCUMULATE, .op = op, \
                                  FS_MPI_WITH_RESULT); \
    }

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_TRANSFER(Put, int, const void, FS_MPI_PUT, farside_put_bytes)
DEFINE_TRANSFER(Get, int, void, FS_MPI_GET, farside_get_bytes)
DEFINE_RTRANSFER(Rput, int, const void, FS_MPI_PUT, farside_rput_bytes)
DEFINE_RTRANSFER(Rget, int, void, FS_MPI_GET, farside_rget_bytes)
DEFINE_ACCUMULATE(Accumulate, int)
DEFINE_RACCUMULATE(Raccumulate, int)
DEFINE_GET_ACCUMULATE(Get_accumulate, int)
DEFINE_RGET_ACCUMULATE(Rget_accumulate, int)

#if MPI_VERSION >= 4
DEFINE_TRANSFER(Put_c, MPI_Count, const void, FS_MPI_PUT, farside_put_bytes)
DEFINE_TRANSFER(Get_c, MPI_Count, void, FS_MPI_GET, farside_get_bytes)
DEFINE_RTRANSFER(Rput_c, MPI_Count, const void, FS_MPI_PUT, farside_rput_bytes)
DEFINE_RTRANSFER(Rget_c, MPI_Count, void, FS_MPI_GET, farside_rget_bytes)
DEFINE_ACCUMULATE(Accumulate_c, MPI_Count)
DEFINE_RACCUMULATE(Raccumulate_c, MPI_Count)
DEFINE_GET_ACCUMULATE(Get_accumulate_c, MPI_Count)
DEFINE_RGET_ACCUMULATE(Rget_accumulate_c, MPI_Count)
#endif
