/**
 * @file
 * @brief Put and get.
 *
 * Each moves `origin_count` copies of `origin_type` at `origin`, to or from `target_count` copies
 * of `target_type` that start `disp` displacement units into the window of `rank`. Both sides must
 * describe the same number of bytes, unless the window has #FARSIDE_WIN_PARTIAL_RECEIVES; zero is a
 * no-op. `origin` may be null if its type holds absolute addresses. The buffer belongs to farside
 * until a synchronisation or the request says otherwise.
 */
#ifndef FARSIDE_TRANSFER_H
#define FARSIDE_TRANSFER_H

#include <farside/request.h>
#include <farside/type.h>
#include <farside/window.h>

/** Writes contiguous bytes to a target. */
FARSIDE_API farside_status_t farside_put_bytes(farside_win_t *win, const void *origin,
                                               int64_t bytes, int rank, int64_t disp);

/** Reads contiguous bytes from a target. */
FARSIDE_API farside_status_t farside_get_bytes(farside_win_t *win, void *origin, int64_t bytes,
                                               int rank, int64_t disp);

/** farside_put_bytes(), with a request that is done when @p origin is reusable. */
FARSIDE_API farside_status_t farside_rput_bytes(farside_win_t *win, const void *origin,
                                                int64_t bytes, int rank, int64_t disp,
                                                farside_request_t **request);

/** farside_get_bytes(), with a request that is done when @p origin is filled. */
FARSIDE_API farside_status_t farside_rget_bytes(farside_win_t *win, void *origin, int64_t bytes,
                                                int rank, int64_t disp,
                                                farside_request_t **request);

/** Writes to a target. */
FARSIDE_API farside_status_t farside_put(farside_win_t *win, const void *origin,
                                         int64_t origin_count, const farside_type_t *origin_type,
                                         int rank, int64_t disp, int64_t target_count,
                                         const farside_type_t *target_type);

/** Reads from a target. */
FARSIDE_API farside_status_t farside_get(farside_win_t *win, void *origin, int64_t origin_count,
                                         const farside_type_t *origin_type, int rank, int64_t disp,
                                         int64_t target_count, const farside_type_t *target_type);

/** farside_put(), with a request that is done when @p origin is reusable. */
FARSIDE_API farside_status_t farside_rput(farside_win_t *win, const void *origin,
                                          int64_t origin_count, const farside_type_t *origin_type,
                                          int rank, int64_t disp, int64_t target_count,
                                          const farside_type_t *target_type,
                                          farside_request_t **request);

/** farside_get(), with a request that is done when @p origin is filled. */
FARSIDE_API farside_status_t farside_rget(farside_win_t *win, void *origin, int64_t origin_count,
                                          const farside_type_t *origin_type, int rank, int64_t disp,
                                          int64_t target_count, const farside_type_t *target_type,
                                          farside_request_t **request);

#endif
