#include "mpi/polling.h"

#include <time.h>

enum {
    QUIET_POLLS = 1024, /* before any turn is skipped */
    POLLS_PER_CLOCK = 8,
    LONGEST_GAP_NS = 2000, /* between two polls */
    MOST_SKIPPED = 47
};

atomic_int fs_mpi_turns_to_skip;

static _Thread_local struct {
    unsigned quiet_polls;
    int skipped;
    int64_t timed_at;
} pace;

static void adjust_pace(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t now = time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
    int64_t turn = (now - pace.timed_at) / POLLS_PER_CLOCK / (pace.skipped + 1);
    pace.skipped = (int)fs_min(fs_max(LONGEST_GAP_NS / (turn + 1) - 1, 0), MOST_SKIPPED);
    pace.timed_at = now;
}

farside_status_t fs_mpi_poll_now(farside_context_t *context, bool *busy)
{
    farside_status_t status = farside_progress(context, busy);
    if (*busy) {
        pace.quiet_polls = 0;
        pace.skipped = 0;
    } else if (++pace.quiet_polls >= QUIET_POLLS && pace.quiet_polls % POLLS_PER_CLOCK == 0) {
        adjust_pace();
    }
    atomic_store_explicit(&fs_mpi_turns_to_skip, pace.skipped, memory_order_relaxed);
    return status;
}
