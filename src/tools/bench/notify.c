/* Ping-pong by notified puts, beside the way to do it in MPI 4: put, flush, flag, flush. */
#include <string.h>

#include "catalog.h"
#include "layout.h"
#include "timing.h"

/* The window has the message at its start, and the flag on a later cache line. */
enum { LINE = 64 };

typedef struct rally {
    const bench_t *bench;
    bool notified;
    layout_t layout;
    buffer_t message; /* its first word is the number of the round */
    window_t window;
    int64_t flag_offset;
    uint64_t round;
} rally_t;

static void send_message(rally_t *rally)
{
    const layout_t *layout = &rally->layout;
    farside_win_t *win = rally->window.win;
    int64_t disp = rally->window.at_partner;
    int rank = rally->bench->partner;
    memcpy(rally->message.data, &rally->round, sizeof rally->round);
    if (rally->notified) {
        farside_request_t *request;
        must(farside_put_notify(win, rally->message.data, layout->count, layout->type, rank, disp,
                                layout->count, layout->type, 0, &request));
        must(farside_request_wait(request));
        return;
    }
    must(farside_put_bytes(win, rally->message.data, rally->message.bytes, rank, disp));
    must(farside_win_flush(win, rank));
    must(farside_put_bytes(win, &rally->round, 8, rank, disp + rally->flag_offset));
    must(farside_win_flush(win, rank));
}

/* MPI's unified model lets a rank watch a word that a put, and so a helper thread, is writing. */
__attribute__((no_sanitize("thread"))) static uint64_t read_flag(const rally_t *rally)
{
    return *(const volatile uint64_t *)(const void *)(rally->window.memory.data +
                                                      rally->flag_offset);
}

static void receive_message(rally_t *rally)
{
    const bench_t *bench = rally->bench;
    if (rally->notified) {
        must(farside_notify_wait(rally->window.win, 0, rally->round, bench->partner));
    } else {
        while (read_flag(rally) != rally->round)
            must(farside_progress(bench->context, NULL));
        must(farside_win_sync(rally->window.win));
    }
    expect_word(bench, "the round in a message", window_word(bench, &rally->window, 0),
                rally->round);
}

static void play(void *arg, int64_t iterations)
{
    rally_t *rally = arg;
    const bench_t *bench = rally->bench;
    for (int64_t i = 0; i < iterations && (bench->is_origin || bench->is_target); i++) {
        rally->round++;
        if (bench->is_origin)
            send_message(rally);
        receive_message(rally);
        if (!bench->is_origin)
            send_message(rally);
    }
}

static void open_rally(rally_t *rally, const bench_t *bench, int64_t bytes, bool notified)
{
    *rally = (rally_t){
        .bench = bench,
        .notified = notified,
        .layout = layout_create(&bench->options, LAYOUT_CONTIGUOUS, bytes, FARSIDE_ELEMENT_UINT64),
        .message = buffer_create(bench, bench->options.memory[ORIGIN], bytes),
        .flag_offset = (bytes + LINE - 1) / LINE * LINE};
    rally->window = window_create(bench, rally->flag_offset + LINE, 0);
    messages_fill(bench, (messages_t){&rally->message, &rally->layout, 0, 1}, (content_t){0});
    must(farside_win_lock_all(rally->window.win, 0));
}

static void close_rally(rally_t *rally)
{
    const bench_t *bench = rally->bench;
    must(farside_win_unlock_all(rally->window.win));
    /* Both players have sent the same bytes. */
    if (rally->round)
        expect_word(bench, "the difference between the messages sent and received",
                    memcmp(rally->message.data, rally->window.memory.data,
                           (size_t)rally->message.bytes) != 0,
                    0);
    window_destroy(bench, &rally->window);
    buffer_destroy(bench, &rally->message);
    layout_destroy(&rally->layout);
}

static void measure_size(bench_t *bench, int64_t bytes)
{
    rally_t notified;
    rally_t flagged;
    open_rally(&notified, bench, bytes, true);
    open_rally(&flagged, bench, bytes, false);
    timing_t timings[] = {{.run = play, .arg = &notified}, {.run = play, .arg = &flagged}};
    measure(bench, timings, COUNT_OF(timings));
    close_rally(&notified);
    close_rally(&flagged);

    double ways = bench->ranks == 1 ? 1 : 2;
    cell_t row[] = {NUMBER_CELL("bytes", "Size", bytes, 0),
                    NUMBER_CELL("notified_us", "Notified (us)", 1e6 * timings[0].seconds / ways, 3),
                    NUMBER_CELL("flagged_us", "Flagged (us)", 1e6 * timings[1].seconds / ways, 3),
                    NUMBER_CELL("speedup", "Speed-up", timings[1].seconds / timings[0].seconds, 2)};
    report_row(&bench->report, row, COUNT_OF(row));
}

void run_notify(bench_t *bench, int variant)
{
    (void)variant;
    sizes_t sizes = sizes_or(&bench->options, 8, 256 << 10, on_tour(&bench->options) ? 512 : 8);
    for (int i = 0; i < sizes.count; i++)
        measure_size(bench, sizes.bytes[i]);
}
