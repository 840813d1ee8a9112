/*
 * Linked between farside-bench and the library. The call that $FAULTY_CALL names goes wrong and
 * reports success, which the benchmarks' checks must notice.
 */
#include <stdlib.h>
#include <string.h>

#include <farside/farside.h>

#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name
WRAP(farside_put_bytes);
WRAP(farside_get_bytes);
WRAP(farside_put);
WRAP(farside_accumulate);
WRAP(farside_get_accumulate);
WRAP(farside_fetch_and_op);
WRAP(farside_put_notify);
WRAP(farside_exchange_run);

static bool is_faulty(const char *call)
{
    const char *name = getenv("FAULTY_CALL");
    return name && strcmp(name, call) == 0;
}

/* Loses the first byte. */
farside_status_t __wrap_farside_put_bytes(farside_win_t *win, const void *origin, int64_t bytes,
                                          int rank, int64_t disp)
{
    int lost = is_faulty("put_bytes");
    return __real_farside_put_bytes(win, (const char *)origin + lost, bytes - lost, rank,
                                    disp + lost);
}

/* Loses the last byte. */
farside_status_t __wrap_farside_get_bytes(farside_win_t *win, void *origin, int64_t bytes, int rank,
                                          int64_t disp)
{
    return __real_farside_get_bytes(win, origin, bytes - is_faulty("get_bytes"), rank, disp);
}

/* Also writes to the byte after the first block of eight. */
farside_status_t __wrap_farside_put(farside_win_t *win, const void *origin, int64_t origin_count,
                                    const farside_type_t *origin_type, int rank, int64_t disp,
                                    int64_t target_count, const farside_type_t *target_type)
{
    if (is_faulty("put"))
        __real_farside_put_bytes(win, "", 1, rank, disp + 8);
    return __real_farside_put(win, origin, origin_count, origin_type, rank, disp, target_count,
                              target_type);
}

/* Loses the very first update, and no other. */
farside_status_t __wrap_farside_accumulate(farside_win_t *win, const void *origin,
                                           int64_t origin_count, const farside_type_t *origin_type,
                                           int rank, int64_t disp, int64_t target_count,
                                           const farside_type_t *target_type, farside_op_t op)
{
    static long calls;
    if (calls++ == 0 && is_faulty("accumulate"))
        return FARSIDE_OK;
    return __real_farside_accumulate(win, origin, origin_count, origin_type, rank, disp,
                                     target_count, target_type, op);
}

/* Fetches nothing. */
farside_status_t __wrap_farside_get_accumulate(
    farside_win_t *win, const void *origin, int64_t origin_count, const farside_type_t *origin_type,
    void *result, int64_t result_count, const farside_type_t *result_type, int rank, int64_t disp,
    int64_t target_count, const farside_type_t *target_type, farside_op_t op)
{
    if (is_faulty("get_accumulate"))
        return __real_farside_accumulate(win, origin, origin_count, origin_type, rank, disp,
                                         target_count, target_type, op);
    return __real_farside_get_accumulate(win, origin, origin_count, origin_type, result,
                                         result_count, result_type, rank, disp, target_count,
                                         target_type, op);
}

/* Changes nothing. */
farside_status_t __wrap_farside_fetch_and_op(farside_win_t *win, const void *origin, void *result,
                                             farside_element_t element, int rank, int64_t disp,
                                             farside_op_t op)
{
    return __real_farside_fetch_and_op(win, origin, result, element, rank, disp,
                                       is_faulty("fetch_and_op") ? FARSIDE_OP_NO_OP : op);
}

/* Loses the last element. */
farside_status_t __wrap_farside_put_notify(farside_win_t *win, const void *origin,
                                           int64_t origin_count, const farside_type_t *origin_type,
                                           int rank, int64_t disp, int64_t target_count,
                                           const farside_type_t *target_type, int counter,
                                           farside_request_t **request)
{
    int lost = is_faulty("put_notify");
    return __real_farside_put_notify(win, origin, origin_count - lost, origin_type, rank, disp,
                                     target_count - lost, target_type, counter, request);
}

/* Works the first time only. */
farside_status_t __wrap_farside_exchange_run(farside_exchange_t *plan)
{
    static long calls;
    return calls++ && is_faulty("exchange_run") ? FARSIDE_OK : __real_farside_exchange_run(plan);
}
