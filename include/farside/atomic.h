/**
 * @file
 * @brief Accumulates and atomics.
 *
 * Arguments are as in transfer.h, and all types of one call must be made of the same element. On a
 * window, each element is updated atomically with respect to all of these calls from all ranks,
 * whatever the operation and alignment, and calls from one origin to one target apply in order.
 * A call's result may overlap its origin, which is read first. With no data, any operation goes
 * with any type.
 */
#ifndef FARSIDE_ATOMIC_H
#define FARSIDE_ATOMIC_H

#include <farside/transfer.h>

/** How the origin's element is combined with the target's. Integers wrap around. */
typedef enum farside_op {
    FARSIDE_OP_SUM = 0,      /**< Integers, reals, complex. */
    FARSIDE_OP_PROD = 1,     /**< Integers, reals, complex. */
    FARSIDE_OP_MIN = 2,      /**< Integers, reals. */
    FARSIDE_OP_MAX = 3,      /**< Integers, reals. */
    FARSIDE_OP_LAND = 4,     /**< Logical and: integers, bool. */
    FARSIDE_OP_LOR = 5,      /**< Logical or: integers, bool. */
    FARSIDE_OP_LXOR = 6,     /**< Logical exclusive or: integers, bool. */
    FARSIDE_OP_BAND = 7,     /**< Bitwise and: integers, bytes. */
    FARSIDE_OP_BOR = 8,      /**< Bitwise or: integers, bytes. */
    FARSIDE_OP_BXOR = 9,     /**< Bitwise exclusive or: integers, bytes. */
    FARSIDE_OP_MINLOC = 10,  /**< Pairs; a tie takes the lower index. */
    FARSIDE_OP_MAXLOC = 11,  /**< Pairs; a tie takes the lower index. */
    FARSIDE_OP_REPLACE = 12, /**< Any element: the origin's value. */
    FARSIDE_OP_NO_OP = 13    /**< Any element: no change; the origin arguments are ignored. */
} farside_op_t;

/** Combines the origin's elements into the target's. */
FARSIDE_API farside_status_t farside_accumulate(farside_win_t *win, const void *origin,
                                                int64_t origin_count,
                                                const farside_type_t *origin_type, int rank,
                                                int64_t disp, int64_t target_count,
                                                const farside_type_t *target_type, farside_op_t op);

/** farside_accumulate(), with a request that is done when @p origin is reusable. */
FARSIDE_API farside_status_t farside_raccumulate(farside_win_t *win, const void *origin,
                                                 int64_t origin_count,
                                                 const farside_type_t *origin_type, int rank,
                                                 int64_t disp, int64_t target_count,
                                                 const farside_type_t *target_type, farside_op_t op,
                                                 farside_request_t **request);

/** As farside_accumulate(), and fetches the target's earlier elements into @p result. */
FARSIDE_API farside_status_t farside_get_accumulate(
    farside_win_t *win, const void *origin, int64_t origin_count, const farside_type_t *origin_type,
    void *result, int64_t result_count, const farside_type_t *result_type, int rank, int64_t disp,
    int64_t target_count, const farside_type_t *target_type, farside_op_t op);

/** farside_get_accumulate(), with a request that is done when @p result is filled. */
FARSIDE_API farside_status_t farside_rget_accumulate(
    farside_win_t *win, const void *origin, int64_t origin_count, const farside_type_t *origin_type,
    void *result, int64_t result_count, const farside_type_t *result_type, int rank, int64_t disp,
    int64_t target_count, const farside_type_t *target_type, farside_op_t op,
    farside_request_t **request);

/** farside_get_accumulate() on one element. */
FARSIDE_API farside_status_t farside_fetch_and_op(farside_win_t *win, const void *origin,
                                                  void *result, farside_element_t element, int rank,
                                                  int64_t disp, farside_op_t op);

/**
 * Fetches one integer, bool or byte into @p result, and replaces it with @p origin if it equals
 * @p compare.
 */
FARSIDE_API farside_status_t farside_compare_and_swap(farside_win_t *win, const void *origin,
                                                      const void *compare, void *result,
                                                      farside_element_t element, int rank,
                                                      int64_t disp);

#endif
