/* Put and get. */
#include <inttypes.h>

#include "rma/ops/issue.h"

static const char *const byte_calls[2][2] = {{"farside_get_bytes", "farside_rget_bytes"},
                                             {"farside_put_bytes", "farside_rput_bytes"}};

FS_INLINE fs_action_t copy_of(const void *origin, bool is_put)
{
    return (fs_action_t){is_put ? FS_RECORD_PUT : FS_RECORD_GET, FARSIDE_OP_REPLACE,
                         FARSIDE_ELEMENT_BYTE, fs_host_bytes(is_put ? origin : NULL),
                         fs_host_bytes(is_put ? NULL : origin)};
}

FS_INLINE bool try_direct(farside_win_t *win, fs_tally_t *tally, const void *origin, int64_t bytes,
                          int rank, int64_t disp, farside_request_t **request, bool is_put)
{
    return FS_LIKELY(
        origin && bytes > 0 &&
        fs_direct_try(win, tally, copy_of(origin, is_put), bytes, rank, disp, request));
}

FS_INLINE fs_tally_t *tally_for(farside_win_t *win, const void *origin)
{
    return FS_LIKELY(win) ? fs_tally_for(win, origin, NULL) : NULL;
}

FS_INLINE farside_status_t issue_bytes(farside_win_t *win, const void *origin, int64_t bytes,
                                       int rank, int64_t disp, farside_request_t **request,
                                       bool is_put)
{
    const char *call = byte_calls[is_put][request != NULL];
    if (FS_UNLIKELY(bytes < 0 || (!origin && bytes > 0)))
        return fs_return(call, FS_FAIL(FARSIDE_ERR_ARG,
                                       "%" PRId64 " bytes at %p are no buffer, for rank %d", bytes,
                                       origin, rank));
    return fs_return(call,
                     fs_issue_contiguous(win, copy_of(origin, is_put), bytes, rank, disp, request));
}

/* All arguments of these two fit registers, so that the way to them is a jump. */
static FS_NOINLINE farside_status_t issue_put(farside_win_t *win, const void *origin, int64_t bytes,
                                              int rank, int64_t disp, farside_request_t **request)
{
    return issue_bytes(win, origin, bytes, rank, disp, request, true);
}

static FS_NOINLINE farside_status_t issue_get(farside_win_t *win, const void *origin, int64_t bytes,
                                              int rank, int64_t disp, farside_request_t **request)
{
    return issue_bytes(win, origin, bytes, rank, disp, request, false);
}

FS_INLINE farside_status_t try_or_issue(farside_win_t *win, fs_tally_t *tally, const void *origin,
                                        int64_t bytes, int rank, int64_t disp,
                                        farside_request_t **request, bool is_put)
{
    if (try_direct(win, tally, origin, bytes, rank, disp, request, is_put))
        return FARSIDE_OK;
    return (is_put ? issue_put : issue_get)(win, origin, bytes, rank, disp, request);
}

/* Copies for other threads and for GPU nodes, whose checks would cost everybody registers. */
static FS_NOINLINE farside_status_t check_and_put(farside_win_t *win, const void *origin,
                                                  int64_t bytes, int rank, int64_t disp,
                                                  farside_request_t **request)
{
    return try_or_issue(win, tally_for(win, origin), origin, bytes, rank, disp, request, true);
}

static FS_NOINLINE farside_status_t check_and_get(farside_win_t *win, const void *origin,
                                                  int64_t bytes, int rank, int64_t disp,
                                                  farside_request_t **request)
{
    return try_or_issue(win, tally_for(win, origin), origin, bytes, rank, disp, request, false);
}

static FS_NOINLINE farside_status_t scatter_or_get(farside_win_t *win, const void *origin,
                                                   int64_t bytes, int rank, int64_t disp)
{
    if (origin && bytes > 0 && fs_scatter_try(win, copy_of(origin, false), bytes, rank, disp))
        return FARSIDE_OK;
    return check_and_get(win, origin, bytes, rank, disp, NULL);
}

FS_INLINE farside_status_t transfer_bytes(farside_win_t *win, const void *origin, int64_t bytes,
                                          int rank, int64_t disp, farside_request_t **request,
                                          bool is_put)
{
    if (FS_UNLIKELY(!win || !fs_is_unchecked(win))) {
        if (!is_put && !request && fs_is_scattering(win))
            return scatter_or_get(win, origin, bytes, rank, disp);
        return (is_put ? check_and_put : check_and_get)(win, origin, bytes, rank, disp, request);
    }
    if (FS_LIKELY(bytes == sizeof(uint64_t)))
        return try_or_issue(win, &win->tally, origin, sizeof(uint64_t), rank, disp, request,
                            is_put);
    return try_or_issue(win, &win->tally, origin, bytes, rank, disp, request, is_put);
}

farside_status_t farside_put_bytes(farside_win_t *win, const void *origin, int64_t bytes, int rank,
                                   int64_t disp)
{
    return transfer_bytes(win, origin, bytes, rank, disp, NULL, true);
}

farside_status_t farside_get_bytes(farside_win_t *win, void *origin, int64_t bytes, int rank,
                                   int64_t disp)
{
    return transfer_bytes(win, origin, bytes, rank, disp, NULL, false);
}

farside_status_t farside_rput_bytes(farside_win_t *win, const void *origin, int64_t bytes, int rank,
                                    int64_t disp, farside_request_t **request)
{
    return FS_LIKELY(request) ? transfer_bytes(win, origin, bytes, rank, disp, request, true)
                              : fs_no_request(__func__);
}

farside_status_t farside_rget_bytes(farside_win_t *win, void *origin, int64_t bytes, int rank,
                                    int64_t disp, farside_request_t **request)
{
    return FS_LIKELY(request) ? transfer_bytes(win, origin, bytes, rank, disp, request, false)
                              : fs_no_request(__func__);
}

FS_INLINE farside_status_t transfer(farside_win_t *win, bool is_put, fs_side_t origin, int rank,
                                    int64_t disp, fs_side_t target, farside_request_t **request)
{
    int64_t bytes;
    if (fs_sides_are_alike(&origin, &target, &bytes) && origin.base && bytes > 0)
        return try_direct(win, tally_for(win, origin.base), origin.base, bytes, rank, disp, request,
                          is_put) ||
                       (!request &&
                        fs_scatter_try(win, copy_of(origin.base, is_put), bytes, rank, disp))
                   ? FARSIDE_OK
                   : fs_issue_contiguous(win, copy_of(origin.base, is_put), bytes, rank, disp,
                                         request);
    fs_operation_t operation;
    fs_operation_init(&operation, is_put ? FS_RECORD_PUT : FS_RECORD_GET, rank, disp, request);
    return fs_operation_run(win, &operation, &origin, &origin, &target);
}

farside_status_t farside_put(farside_win_t *win, const void *origin, int64_t origin_count,
                             const farside_type_t *origin_type, int rank, int64_t disp,
                             int64_t target_count, const farside_type_t *target_type)
{
    return fs_return(__func__,
                     transfer(win, true, (fs_side_t){origin, origin_count, origin_type}, rank, disp,
                              (fs_side_t){NULL, target_count, target_type}, NULL));
}

farside_status_t farside_get(farside_win_t *win, void *origin, int64_t origin_count,
                             const farside_type_t *origin_type, int rank, int64_t disp,
                             int64_t target_count, const farside_type_t *target_type)
{
    return fs_return(__func__,
                     transfer(win, false, (fs_side_t){origin, origin_count, origin_type}, rank,
                              disp, (fs_side_t){NULL, target_count, target_type}, NULL));
}

farside_status_t farside_rput(farside_win_t *win, const void *origin, int64_t origin_count,
                              const farside_type_t *origin_type, int rank, int64_t disp,
                              int64_t target_count, const farside_type_t *target_type,
                              farside_request_t **request)
{
    if (!request)
        return fs_no_request(__func__);
    return fs_return(__func__,
                     transfer(win, true, (fs_side_t){origin, origin_count, origin_type}, rank, disp,
                              (fs_side_t){NULL, target_count, target_type}, request));
}

farside_status_t farside_rget(farside_win_t *win, void *origin, int64_t origin_count,
                              const farside_type_t *origin_type, int rank, int64_t disp,
                              int64_t target_count, const farside_type_t *target_type,
                              farside_request_t **request)
{
    if (!request)
        return fs_no_request(__func__);
    return fs_return(__func__,
                     transfer(win, false, (fs_side_t){origin, origin_count, origin_type}, rank,
                              disp, (fs_side_t){NULL, target_count, target_type}, request));
}
