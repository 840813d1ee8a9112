/* The cost of each way to synchronise. Every epoch puts its own number to the target. */
#include "buffer.h"
#include "catalog.h"
#include "timing.h"

typedef struct epochs epochs_t;

typedef struct sync_mode {
    const char *name;
    void (*step)(epochs_t *epochs);
    enum { NO_EPOCH, IN_LOCK_ALL, IN_FENCE } within;
    bool collective; /* otherwise only origins take steps */
    bool idle;       /* it puts nothing */
} sync_mode_t;

struct epochs {
    const bench_t *bench;
    const sync_mode_t *mode;
    window_t window;
    uint64_t number;
};

/* To two words in turn, so that a target may read one epoch's while the next is under way. */
static void put_number(const epochs_t *epochs)
{
    int64_t disp = epochs->window.at_partner + (int64_t)(epochs->number % 2) * 8;
    must(farside_put_bytes(epochs->window.win, &epochs->number, 8, epochs->bench->partner, disp));
}

static void check_number(const epochs_t *epochs)
{
    if (epochs->bench->is_target)
        expect_word(epochs->bench, "the last epoch's number",
                    window_word(epochs->bench, &epochs->window, (int64_t)(epochs->number % 2)),
                    epochs->number);
}

static void step_flush(epochs_t *epochs)
{
    put_number(epochs);
    must(farside_win_flush(epochs->window.win, epochs->bench->partner));
}

static void step_flush_local(epochs_t *epochs)
{
    /* Puts to one place have no order without a flush; accumulates do. */
    int64_t disp = epochs->window.at_partner + (int64_t)(epochs->number % 2) * 8;
    const farside_type_t *word = FARSIDE_TYPE(UINT64);
    must(farside_accumulate(epochs->window.win, &epochs->number, 1, word, epochs->bench->partner,
                            disp, 1, word, FARSIDE_OP_REPLACE));
    must(farside_win_flush_local(epochs->window.win, epochs->bench->partner));
}

static void step_idle_flush_all(epochs_t *epochs)
{
    must(farside_win_flush_all(epochs->window.win));
}

static void step_sync(epochs_t *epochs)
{
    must(farside_win_sync(epochs->window.win));
}

static void put_under_lock(epochs_t *epochs, farside_lock_kind_t kind)
{
    must(farside_win_lock(epochs->window.win, kind, epochs->bench->partner, 0));
    put_number(epochs);
    must(farside_win_unlock(epochs->window.win, epochs->bench->partner));
}

static void step_shared(epochs_t *epochs)
{
    put_under_lock(epochs, FARSIDE_LOCK_SHARED);
}

static void step_exclusive(epochs_t *epochs)
{
    put_under_lock(epochs, FARSIDE_LOCK_EXCLUSIVE);
}

static void step_lock_all(epochs_t *epochs)
{
    must(farside_win_lock_all(epochs->window.win, 0));
    put_number(epochs);
    must(farside_win_unlock_all(epochs->window.win));
}

static void step_fence(epochs_t *epochs)
{
    if (epochs->bench->is_origin)
        put_number(epochs);
    must(farside_win_fence(epochs->window.win, 0));
    check_number(epochs);
}

static void step_post_start(epochs_t *epochs)
{
    const bench_t *bench = epochs->bench;
    farside_win_t *win = epochs->window.win;
    if (bench->is_target)
        must(farside_win_post(win, &bench->partner, 1, 0));
    if (bench->is_origin) {
        must(farside_win_start(win, &bench->partner, 1, 0));
        put_number(epochs);
        must(farside_win_complete(win));
    }
    if (bench->is_target)
        must(farside_win_wait(win));
    check_number(epochs);
}

static const sync_mode_t modes[] = {
    {.name = "put+flush", .step = step_flush, .within = IN_LOCK_ALL},
    {.name = "replace+flush_local", .step = step_flush_local, .within = IN_LOCK_ALL},
    {.name = "idle_flush_all", .step = step_idle_flush_all, .within = IN_LOCK_ALL, .idle = true},
    {.name = "idle_sync", .step = step_sync, .within = IN_LOCK_ALL, .idle = true},
    {.name = "lock_shared+put+unlock", .step = step_shared},
    {.name = "lock_exclusive+put+unlock", .step = step_exclusive},
    {.name = "lock_all+put+unlock_all", .step = step_lock_all},
    {.name = "put+fence", .step = step_fence, .within = IN_FENCE, .collective = true},
    {.name = "post+start+put+complete+wait", .step = step_post_start, .collective = true}};

static void run_epochs(void *arg, int64_t iterations)
{
    epochs_t *epochs = arg;
    if (!epochs->mode->collective && !epochs->bench->is_origin) {
        epochs->number += (uint64_t)iterations;
        return;
    }
    for (int64_t i = 0; i < iterations; i++) {
        epochs->number++;
        epochs->mode->step(epochs);
    }
}

static void measure_mode(bench_t *bench, const sync_mode_t *mode)
{
    epochs_t epochs = {.bench = bench, .mode = mode, .window = window_create(bench, 16, 0)};
    farside_win_t *win = epochs.window.win;
    if (mode->within == IN_LOCK_ALL)
        must(farside_win_lock_all(win, 0));
    if (mode->within == IN_FENCE)
        must(farside_win_fence(win, FARSIDE_MODE_NOPRECEDE));
    timing_t timing = {.run = run_epochs, .arg = &epochs};
    measure(bench, &timing, 1);
    if (mode->within == IN_LOCK_ALL)
        must(farside_win_unlock_all(win));
    if (mode->within == IN_FENCE)
        must(farside_win_fence(win, FARSIDE_MODE_NOSUCCEED));
    window_settle(bench, &epochs.window);
    if (!mode->idle)
        check_number(&epochs);
    window_destroy(bench, &epochs.window);

    cell_t row[] = {TEXT_CELL("name", "Calls", mode->name),
                    NUMBER_CELL("latency_us", "Time (us)", 1e6 * timing.seconds, 3),
                    NUMBER_CELL("messages", "Messages", timing.messages, 2)};
    report_row(&bench->report, row, COUNT_OF(row));
}

void run_sync(bench_t *bench, int variant)
{
    (void)variant;
    for (int i = 0; i < COUNT_OF(modes); i++)
        measure_mode(bench, &modes[i]);
}
