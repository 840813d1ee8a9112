/* Put and get: the public calls, and their shortest way. */
#include <inttypes.h>

#include "rma/core/wait.h"
#include "rma/ops/plain.h"

static const char *const byte_calls[2][2] = {{"farside_get_bytes", "farside_rget_bytes"},
                                             {"farside_put_bytes", "farside_rput_bytes"}};

static FS_NOINLINE farside_status_t route_bytes(farside_win_t *win, const void *origin,
                                                int64_t bytes, int rank, int64_t disp,
                                                farside_request_t **request, bool is_put)
{
    const char *call = byte_calls[is_put][request != NULL];
    if (FS_UNLIKELY(bytes < 0 || (!origin && bytes > 0)))
        return fs_return(call, FS_FAIL(FARSIDE_ERR_ARG,
                                       "%" PRId64 " bytes at %p are no buffer, for rank %d", bytes,
                                       origin, rank));
    fs_operation_t operation;
    fs_operation_init(&operation, is_put ? FS_RECORD_PUT : FS_RECORD_GET, rank, disp, request);
    operation.span = (fs_span_t){bytes, 0, bytes, true};
    *(is_put ? &operation.action.origin : &operation.action.result) = fs_host_bytes(origin);
    return fs_return(call, fs_operation_issue(win, &operation));
}

FS_INLINE bool issue_plainly(farside_win_t *win, const void *origin, int64_t bytes, int rank,
                             int64_t disp, farside_request_t **request, bool is_put,
                             farside_status_t *status)
{
    fs_record_t record = {is_put ? FS_RECORD_PUT : FS_RECORD_GET, .bytes = (uint32_t)bytes,
                          .value = (uint64_t)disp};
    return origin && (uint64_t)bytes - 1 < FS_INLINE_BYTES &&
           fs_plain_issue(win, (fs_plain_t){record, rank, origin, (void *)origin, request}, status);
}

FS_INLINE farside_status_t transfer_bytes(farside_win_t *win, const void *origin, int64_t bytes,
                                          int rank, int64_t disp, farside_request_t **request,
                                          bool is_put)
{
    farside_status_t status;
    if (issue_plainly(win, origin, bytes, rank, disp, request, is_put, &status))
        return fs_return(byte_calls[is_put][request != NULL], status);
    return route_bytes(win, origin, bytes, rank, disp, request, is_put);
}

static FS_NOINLINE farside_status_t put_bytes_slowly(farside_win_t *win, const void *origin,
                                                     int64_t bytes, int rank, int64_t disp)
{
    return transfer_bytes(win, origin, bytes, rank, disp, NULL, true);
}

static FS_NOINLINE farside_status_t get_bytes_slowly(farside_win_t *win, void *origin,
                                                     int64_t bytes, int rank, int64_t disp)
{
    return transfer_bytes(win, origin, bytes, rank, disp, NULL, false);
}

static FS_NOINLINE farside_status_t rput_bytes_slowly(farside_win_t *win, const void *origin,
                                                      int64_t bytes, int rank, int64_t disp,
                                                      farside_request_t **request)
{
    return transfer_bytes(win, origin, bytes, rank, disp, request, true);
}

static FS_NOINLINE farside_status_t rget_bytes_slowly(farside_win_t *win, const void *origin,
                                                      int64_t bytes, int rank, int64_t disp,
                                                      farside_request_t **request)
{
    return transfer_bytes(win, origin, bytes, rank, disp, request, false);
}

/* Returns false if the operation has to take a longer way. */
FS_INLINE bool copy_directly(farside_win_t *win, const void *origin, int64_t bytes, int rank,
                             int64_t disp, bool is_put, farside_request_t **request)
{
    fs_link_t *link;
    char *target = FS_LIKELY(win && origin)
                       ? fs_direct_address(win, win->direct_ranks, rank, disp, bytes, &link)
                       : NULL;
    if (FS_UNLIKELY(!target))
        return false;
    fs_traffic_count(&win->stats.direct, bytes);
    if (request)
        *request = NULL;
    fs_copy_bytes(is_put ? target : (char *)origin, is_put ? origin : target, (size_t)bytes);
    /* A loop of requests can poll a flag with no flush. */
    if (request && !is_put)
        (void)fs_window_count_down_unlocked(win);
    return true;
}

farside_status_t farside_put_bytes(farside_win_t *win, const void *origin, int64_t bytes, int rank,
                                   int64_t disp)
{
    if (FS_UNLIKELY(!copy_directly(win, origin, bytes, rank, disp, true, NULL)))
        return put_bytes_slowly(win, origin, bytes, rank, disp);
    return FARSIDE_OK;
}

farside_status_t farside_get_bytes(farside_win_t *win, void *origin, int64_t bytes, int rank,
                                   int64_t disp)
{
    if (FS_UNLIKELY(!copy_directly(win, origin, bytes, rank, disp, false, NULL)))
        return get_bytes_slowly(win, origin, bytes, rank, disp);
    return FARSIDE_OK;
}

FS_INLINE farside_status_t request_bytes(farside_win_t *win, void *origin, int64_t bytes, int rank,
                                         int64_t disp, farside_request_t **request, bool is_put)
{
    if (FS_UNLIKELY(!request))
        return fs_no_request(byte_calls[is_put][true]);
    if (!copy_directly(win, origin, bytes, rank, disp, is_put, request))
        return (is_put ? rput_bytes_slowly : rget_bytes_slowly)(win, origin, bytes, rank, disp,
                                                                request);
    return FARSIDE_OK;
}

farside_status_t farside_rput_bytes(farside_win_t *win, const void *origin, int64_t bytes, int rank,
                                    int64_t disp, farside_request_t **request)
{
    return request_bytes(win, (void *)origin, bytes, rank, disp, request, true);
}

farside_status_t farside_rget_bytes(farside_win_t *win, void *origin, int64_t bytes, int rank,
                                    int64_t disp, farside_request_t **request)
{
    return request_bytes(win, origin, bytes, rank, disp, request, false);
}

/* The types may be any; the same contiguous bytes on both sides take the short ways. */
FS_INLINE farside_status_t transfer(farside_win_t *win, bool is_put, fs_side_t origin, int rank,
                                    int64_t disp, fs_side_t target, farside_request_t **request)
{
    int64_t bytes;
    farside_status_t status = FARSIDE_OK;
    if (fs_sides_are_alike(&origin, &target, &bytes) &&
        (copy_directly(win, origin.base, bytes, rank, disp, is_put, request) ||
         issue_plainly(win, origin.base, bytes, rank, disp, request, is_put, &status)))
        return status;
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
