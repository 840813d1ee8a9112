/* The rule for advice, on figures that no timing disturbs. */
#include <string.h>

#include "base/advice.h"
#include "base/clock.h"
#include "unit.h"

#define MOST (900 * FS_MILLISECOND)

/* A run of one second, most of which is in one call. */
static fs_summary_t mostly(fs_call_t call, uint64_t count, uint64_t bytes_each)
{
    fs_summary_t s = {
        .ranks = 1, .served = 1, .metered = true, .run_ns = FS_SECOND, .busiest_call_ns = MOST};
    s.calls[call] = (fs_call_figures_t){count, MOST, .others = {count, count * bytes_each}};
    return s;
}

static void advises(fs_summary_t s, const char *words)
{
    fs_advice_t advice = fs_advise(&s);
    if (!strstr(advice.text, words))
        fail_msg("\"%s\" lacks \"%s\"", advice.text, words);
}

static void windows_are_not_data(void **state)
{
    (void)state;
    advises(mostly(FS_CALL_Win_allocate, 1000, 0), "into MPI_Win_allocate and MPI_Win_free");
    advises(mostly(FS_CALL_Win_allocate, 1, 0), "nothing; ");
    advises(mostly(FS_CALL_Win_attach, 1000, 0), "no single change");
}

static void sizes_decide_for_operations(void **state)
{
    (void)state;
    advises(mostly(FS_CALL_Accumulate, 1000, 8), "MPI_Accumulate moves under 64 bytes");
    advises(mostly(FS_CALL_Fetch_and_op, 1000, 8), "no single change");
    advises(mostly(FS_CALL_Get, 1000, 1000), "no single change");
    fs_summary_t s = mostly(FS_CALL_Get, 1000, 1 << 20);
    advises(s, "large transfers of MPI_Get");
    s.calls[FS_CALL_Get].own = (fs_amount_t){2000, 2000U << 20};
    advises(s, "MPI_Get mostly copies a rank's own memory");
}

static void short_waits_are_no_imbalance(void **state)
{
    (void)state;
    fs_summary_t s = mostly(FS_CALL_Win_fence, 10, 0);
    s.sync_wait_ns = MOST;
    s.waits = 10;
    advises(s, "wait for each other, in MPI_Win_fence");
    s.waits = 100000;
    advises(s, "synchronise less often");
}

static void waits_for_answers(void **state)
{
    (void)state;
    fs_summary_t s = mostly(FS_CALL_Win_flush, 1000, 0);
    s.answer_wait_ns = MOST;
    s.sizes[FARSIDE_ROUTE_FRAMES] = (farside_sizes_t){{1000}, {8000}};
    s.waits = 1000;
    advises(s, "singly, in MPI_Win_flush");
    s.waits = 10;
    advises(s, "no single change");
    s.diagnosis = (farside_diagnosis_t){.advice = "a setting", .advice_ns = MOST};
    advises(s, "a setting");
}

static void little_time_gets_no_advice(void **state)
{
    (void)state;
    fs_summary_t s = mostly(FS_CALL_Put, 1000, 8);
    s.run_ns = 100 * FS_SECOND;
    advises(s, "little of the run");
    s.run_ns = s.busiest_call_ns = s.calls[FS_CALL_Put].ns = 4 * FS_MILLISECOND;
    advises(s, "so short a time");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_are_not_data),
        cmocka_unit_test(sizes_decide_for_operations),
        cmocka_unit_test(short_waits_are_no_imbalance),
        cmocka_unit_test(waits_for_answers),
        cmocka_unit_test(little_time_gets_no_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
