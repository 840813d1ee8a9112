/* How far the peak resident size grows while one large message moves. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "catalog.h"
#include "clock.h"
#include "stream.h"
#include "usage.h"

static void reset_peak(void)
{
    FILE *file = fopen("/proc/self/clear_refs", "w");
    if (!file || fputs("5", file) < 0 || fclose(file) != 0)
        die(EXIT_FAILURE, "cannot reset the peak resident size: %s", strerror(errno));
}

static double peak_mib(void)
{
    return usage_mib("/proc/self/status", "VmHWM:");
}

/* Where the target's buffer is mapped here, its pages would count as growth. */
static void touch_target(const stream_t *stream)
{
    void *base;
    int64_t bytes;
    int64_t unit;
    if (stream->window.flavor == FARSIDE_FLAVOR_DYNAMIC)
        return;
    must(
        farside_win_shared_query(stream->window.win, stream->bench->partner, &base, &bytes, &unit));
    for (int64_t offset = 0; offset < bytes; offset += 4096)
        (void)((const volatile char *)base)[offset];
}

static void measure_growth(bench_t *bench, const char *name, operation_t operation, int64_t bytes)
{
    stream_t stream;
    stream_open(&stream, bench, operation, bytes, 1);
    if (bench->is_origin)
        touch_target(&stream);
    report_progress(&bench->report);
    reset_peak();
    double before = peak_mib();
    barrier(bench);
    double start = seconds_now();
    stream_run_singles(&stream, 1);
    double seconds = largest_of_all(bench, seconds_now() - start);
    double growth = peak_mib() - before;
    const char *route = window_route(&stream.window);
    stream_close(&stream);

    double at_origin = largest_of_all(bench, bench->is_origin ? growth : 0);
    double at_target = largest_of_all(bench, bench->is_target ? growth : 0);
    cell_t row[] = {TEXT_CELL("name", "Operation", name),
                    NUMBER_CELL("bytes", "Size (bytes)", bytes, 0),
                    NUMBER_CELL("origin_mib", "Origin (MiB)", at_origin, 1),
                    NUMBER_CELL("target_mib", "Target (MiB)", at_target, 1),
                    NUMBER_CELL("seconds", "Time (s)", seconds, 3),
                    TEXT_CELL("route", "Route", route)};
    report_row(&bench->report, row, COUNT_OF(row));
}

void run_footprint(bench_t *bench, int variant)
{
    (void)variant;
    int64_t block = bench->options.block;
    sizes_t sizes =
        sizes_or(&bench->options, clamp((256 << 20) / block, 1, INT64_MAX) * block, 0, 2);
    for (int i = 0; i < sizes.count; i++) {
        measure_growth(bench, "put", PUT, sizes.bytes[i]);
        measure_growth(bench, "get", GET, sizes.bytes[i]);
    }
}
