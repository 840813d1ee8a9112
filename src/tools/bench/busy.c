/* Latency to a target that makes no call. It stays away for a fixed time, whatever arrives. */
#include "buffer.h"
#include "catalog.h"
#include "clock.h"

typedef enum activity { POLLING, COMPUTING, SLEEPING, ACTIVITIES } activity_t;

static const char *const activity_names[] = {"polling", "computing", "sleeping"};

/* Of the time for one figure. The target's absence outlasts the origin's work. */
#define TARGET_MARGIN 1.05

static void stay_away(activity_t activity, double seconds)
{
    double end = seconds_now() + seconds;
    volatile uint64_t work = 1;
    for (double left; activity != POLLING && (left = end - seconds_now()) > 0;) {
        if (activity == SLEEPING) {
            time_t whole = (time_t)left;
            nanosleep(&(struct timespec){whole, (long)(1e9 * (left - (double)whole))}, NULL);
        }
        for (int i = 0; i < 1000; i++)
            work = scramble(work);
    }
}

/* Adds one to the target's word again and again. Returns the time for each. */
static double add_for(const bench_t *bench, const window_t *window, double seconds, uint64_t *added)
{
    const farside_type_t *word = FARSIDE_TYPE(UINT64);
    const uint64_t one = 1;
    uint64_t count = 0;
    double start = seconds_now();
    double elapsed;
    do {
        /* Several between looks at the clock, once they have proved to be quick. */
        for (uint64_t goal = count + 1 + count / 64; count < goal; count++) {
            must(farside_accumulate(window->win, &one, 1, word, bench->partner, window->at_partner,
                                    1, word, FARSIDE_OP_SUM));
            must(farside_win_flush(window->win, bench->partner));
        }
        elapsed = seconds_now() - start;
    } while (elapsed < seconds);
    *added += count;
    return elapsed / (double)count;
}

static double measure_activity(bench_t *bench, activity_t activity)
{
    double seconds = 2 * bench->options.seconds;
    window_t window = window_create(bench, 8, 0);
    must(farside_win_lock_all(window.win, 0));
    uint64_t added = 0;
    double latency = 0;
    if (bench->is_origin)
        add_for(bench, &window, 0, &added); /* pays for the connection and the lock */
    report_progress(&bench->report);
    barrier(bench);
    if (bench->is_origin)
        latency = add_for(bench, &window, seconds, &added);
    else
        stay_away(activity, TARGET_MARGIN * seconds);
    must(farside_win_unlock_all(window.win));
    window_settle(bench, &window);
    expect_word(bench, "the sum of the targets' counters",
                (uint64_t)sum_of_all(bench, (double)window_word(bench, &window, 0)),
                (uint64_t)sum_of_all(bench, (double)added));
    window_destroy(bench, &window);
    return largest_of_all(bench, latency);
}

void run_busy(bench_t *bench, int variant)
{
    (void)variant;
    double latency[ACTIVITIES];
    for (activity_t activity = POLLING; activity < ACTIVITIES; activity++) {
        latency[activity] = measure_activity(bench, activity);
        cell_t row[] = {
            TEXT_CELL("name", "Target", activity_names[activity]),
            NUMBER_CELL("latency_us", "Latency (us)", 1e6 * latency[activity], 3),
            NUMBER_CELL("of_polling", "Ratio", latency[activity] / latency[POLLING], 2)};
        report_row(&bench->report, row, COUNT_OF(row));
    }
}
