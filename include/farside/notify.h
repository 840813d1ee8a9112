/**
 * @file
 * @brief Notified access: an operation that raises a counter at its target.
 *
 * Each rank of a window has numbered counters that start at zero (farside_win_options_t::counters).
 * A notified operation adds one to the target's counter once its data is in place there, or has
 * been read from there; one of zero bytes just notifies. It needs an epoch, but no flush, and says
 * nothing about other operations. Its `request` may be null; otherwise it receives a request as in
 * farside_rput() or farside_rget().
 *
 * After an error that only the target can see, it withholds that origin's notifications until a
 * call at the origin has asked for the outcome, as a flush does.
 */
#ifndef FARSIDE_NOTIFY_H
#define FARSIDE_NOTIFY_H

#include <farside/atomic.h>

/** farside_put(), then raises @p counter at the target. */
FARSIDE_API farside_status_t farside_put_notify(farside_win_t *win, const void *origin,
                                                int64_t origin_count,
                                                const farside_type_t *origin_type, int rank,
                                                int64_t disp, int64_t target_count,
                                                const farside_type_t *target_type, int counter,
                                                farside_request_t **request);

/** farside_get(), then raises @p counter at the target, which may then overwrite the data. */
FARSIDE_API farside_status_t farside_get_notify(farside_win_t *win, void *origin,
                                                int64_t origin_count,
                                                const farside_type_t *origin_type, int rank,
                                                int64_t disp, int64_t target_count,
                                                const farside_type_t *target_type, int counter,
                                                farside_request_t **request);

/** farside_accumulate(), then raises @p counter at the target. */
FARSIDE_API farside_status_t farside_accumulate_notify(
    farside_win_t *win, const void *origin, int64_t origin_count, const farside_type_t *origin_type,
    int rank, int64_t disp, int64_t target_count, const farside_type_t *target_type,
    farside_op_t op, int counter, farside_request_t **request);

/** farside_get_accumulate(), then raises @p counter at the target. */
FARSIDE_API farside_status_t farside_get_accumulate_notify(
    farside_win_t *win, const void *origin, int64_t origin_count, const farside_type_t *origin_type,
    void *result, int64_t result_count, const farside_type_t *result_type, int rank, int64_t disp,
    int64_t target_count, const farside_type_t *target_type, farside_op_t op, int counter,
    farside_request_t **request);

/**
 * Collective. It completes earlier notifications, and gives this rank @p counters that are zero.
 * Those beyond the number that the window was made with are raised by the target's own progress,
 * even for an origin on its host. A rank whose number is refused keeps its counters as they were.
 */
FARSIDE_API farside_status_t farside_notify_set_counters(farside_win_t *win, int64_t counters);

/** How many counters @p rank has. It needs no epoch. */
FARSIDE_API farside_status_t farside_notify_get_counters(farside_win_t *win, int rank,
                                                         int64_t *counters);

/** Reads one of this rank's counters. The data that it counts is then visible. */
FARSIDE_API farside_status_t farside_notify_read(farside_win_t *win, int counter, uint64_t *value);

/** Sets a counter to zero and, if @p value is not null, gives what it held, in one atomic step. */
FARSIDE_API farside_status_t farside_notify_reset(farside_win_t *win, int counter, uint64_t *value);

/**
 * Waits until a counter is @p at_least. The wait ends with #FARSIDE_ERR_PEER_FAILED if the rank
 * @p from fails first; with #FARSIDE_ANY_RANK, if any does.
 */
FARSIDE_API farside_status_t farside_notify_wait(farside_win_t *win, int counter, uint64_t at_least,
                                                 int from);

#endif
