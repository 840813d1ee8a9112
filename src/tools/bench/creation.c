/* Making and freeing windows. */
#include "buffer.h"
#include "catalog.h"
#include "stream.h"
#include "timing.h"

typedef struct cycle {
    const bench_t *bench;
    buffer_t memory;
} cycle_t;

static farside_status_t make(const cycle_t *cycle, farside_win_t **win)
{
    farside_context_t *context = cycle->bench->context;
    const farside_group_t *group = cycle->bench->group;
    int64_t bytes = cycle->memory.bytes;
    void *base;
    switch (cycle->bench->options.flavor) {
    case FARSIDE_FLAVOR_CREATE:
        return farside_win_create(context, group, cycle->memory.data, bytes, 1, NULL, win);
    case FARSIDE_FLAVOR_ALLOCATE:
        return farside_win_allocate(context, group, bytes, 1, NULL, &base, win);
    case FARSIDE_FLAVOR_SHARED:
        return farside_win_allocate_shared(context, group, bytes, 1, NULL, &base, win);
    default:
        return farside_win_create_dynamic(context, group, NULL, win);
    }
}

static void make_and_free(void *arg, int64_t iterations)
{
    for (int64_t i = 0; i < iterations; i++) {
        farside_win_t *win;
        must(make(arg, &win));
        must(farside_win_free(win));
    }
}

/* Ranks on several hosts can have no shared window. */
static bool flavor_is_possible(const cycle_t *cycle)
{
    farside_win_t *win;
    farside_status_t status = make(cycle, &win);
    if (status == FARSIDE_ERR_UNSUPPORTED && cycle->bench->options.flavor == FARSIDE_FLAVOR_SHARED)
        return false;
    must(status);
    must(farside_win_free(win));
    return true;
}

static void measure_flavor(bench_t *bench, cycle_t *cycle)
{
    timing_t timing = {.run = make_and_free, .arg = cycle};
    measure(bench, &timing, 1);

    /* A window made from what all the others left behind must carry data. */
    stream_t stream;
    stream_open(&stream, bench, PUT, cycle->memory.bytes, 1);
    stream_run_singles(&stream, 1);
    stream_close(&stream);

    cell_t row[] = {TEXT_CELL("name", "Flavour", flavor_names[bench->options.flavor]),
                    NUMBER_CELL("bytes", "Size", cycle->memory.bytes, 0),
                    NUMBER_CELL("latency_us", "Make and free (us)", 1e6 * timing.seconds, 2)};
    report_row(&bench->report, row, COUNT_OF(row));
}

void run_creation(bench_t *bench, int variant)
{
    (void)variant;
    const options_t given = bench->options;
    bench->options.layout[ORIGIN] = bench->options.layout[TARGET] = LAYOUT_CONTIGUOUS;
    sizes_t sizes = sizes_or(&given, 4096, on_tour(&given) ? 0 : 16 << 20, 64);
    for (int i = 0; i < sizes.count; i++) {
        cycle_t cycle = {bench, buffer_create(bench, given.memory[TARGET], sizes.bytes[i])};
        for (int flavor = 0; flavor_names[flavor]; flavor++) {
            bench->options.flavor = flavor;
            if (flavor_is_possible(&cycle))
                measure_flavor(bench, &cycle);
        }
        buffer_destroy(bench, &cycle.memory);
    }
    bench->options = given;
}
