#include "catalog.h"

#include <stdio.h>
#include <string.h>

#include "stream.h"

enum { TRANSFER = TAKES_WINDOW | TAKES_LAYOUT | TAKES_DEVICE };

const benchmark_t catalog[] = {
    {"put", "put and flush, singly and in batches", run_transfer, PUT, TRANSFER},
    {"get", "get and flush, singly and in batches", run_transfer, GET, TRANSFER},
    {"rput", "rput, wait and flush, singly and in batches", run_transfer, RPUT, TRANSFER},
    {"rget", "rget and wait, singly and in batches", run_transfer, RGET, TRANSFER},
    {"acc", "accumulate (a sum of doubles) and flush, singly and in batches", run_transfer,
     ACCUMULATE, TRANSFER | NEEDS_DOUBLES},
    {"get-acc", "get_accumulate and flush, singly and in batches", run_transfer, GET_ACCUMULATE,
     TRANSFER | NEEDS_DOUBLES},
    {"atomics", "fetch_and_op and compare_and_swap on 64-bit words", run_atomics, 0,
     TAKES_WINDOW | TAKES_DEVICE},
    {"sync", "each way to synchronise, around an 8-byte put", run_sync, 0, TAKES_WINDOW},
    {"busy", "accumulate and flush while the target polls, computes or sleeps", run_busy, 0,
     TAKES_WINDOW},
    {"notify", "one way of a ping-pong: notified, or by put, flush, flag, flush", run_notify, 0,
     TAKES_WINDOW | NEEDS_DOUBLES},
    {"window", "making and freeing a window of each flavour", run_creation, 0, NEEDS_DOUBLES},
    {"gups", "random updates of a table that is spread over all ranks", run_gups, 0,
     TAKES_WINDOW | NEEDS_DOUBLES},
    {"hash", "a distributed hash table with open addressing", run_hash, 0, TAKES_WINDOW},
    {"transpose", "a square matrix of complex doubles, through an exchange plan", run_transpose, 0,
     TAKES_WINDOW | TAKES_DEVICE | NEEDS_SQUARES},
    {"scaling", "the time for each unit of work, at one and at ten times the scale", run_scaling, 0,
     TAKES_WINDOW},
    {"footprint", "memory beyond the buffers during one large transfer", run_footprint, 0,
     TAKES_WINDOW | TAKES_LAYOUT},
    {"peers", "memory, descriptors and an idle poll, as more peers come into use", run_peers, 0,
     TAKES_WINDOW},
    {"threads", "accumulates by threads of one rank, each on a sleeping target", run_threads, 0,
     TAKES_WINDOW},
    {0}};

typedef struct stop {
    const char *benchmark;
    enum { AS_GIVEN, STRIDED_TARGET, CREATED_WINDOW } twist;
} stop_t;

static const stop_t tour[] = {
    {"put", AS_GIVEN},       {"get", AS_GIVEN},       {"rput", AS_GIVEN}, {"rget", AS_GIVEN},
    {"put", STRIDED_TARGET}, {"put", CREATED_WINDOW}, {"acc", AS_GIVEN},  {"get-acc", AS_GIVEN},
    {"atomics", AS_GIVEN},   {"sync", AS_GIVEN},      {"busy", AS_GIVEN}, {"notify", AS_GIVEN},
    {"window", AS_GIVEN},    {"gups", AS_GIVEN},      {"hash", AS_GIVEN}, {"transpose", AS_GIVEN}};

static const benchmark_t *find(const char *name)
{
    for (const benchmark_t *benchmark = catalog; benchmark->name; benchmark++)
        if (strcmp(benchmark->name, name) == 0)
            return benchmark;
    die_of_usage("there is no benchmark called \"%s\"", name);
}

static bool has_blocks(const benchmark_t *benchmark, const options_t *options)
{
    return benchmark->traits & TAKES_LAYOUT && !all_contiguous(options);
}

/* Why the options do not suit a benchmark; null if they do. */
static const char *objection(const benchmark_t *benchmark, const options_t *options)
{
    if (uses_device(options) && !(benchmark->traits & TAKES_DEVICE))
        return "runs on host memory only";
    bool doubles = benchmark->traits & NEEDS_DOUBLES;
    if (doubles && has_blocks(benchmark, options) && options->block % 8 != 0)
        return "needs a --block that is a multiple of 8";
    for (int i = 0; i < options->size_count; i++) {
        if (doubles && options->sizes[i] % 8 != 0)
            return "needs --sizes that are multiples of 8";
        if (has_blocks(benchmark, options) && options->sizes[i] % options->block != 0)
            return "needs --sizes that are multiples of --block";
        if (benchmark->traits & NEEDS_SQUARES && !transpose_order(options->sizes[i]))
            return "needs --sizes that are 16 times a square, such as 1m or 64m";
    }
    return NULL;
}

void catalog_check(const options_t *options)
{
    for (char **name = options->benchmarks; *name; name++) {
        const char *reason = objection(find(*name), options);
        if (reason)
            die_of_usage("%s %s", *name, reason);
    }
}

/* Writes the option's value as it would be typed. */
static const char *spell_sides(char *text, size_t bytes, const char *origin, const char *target)
{
    if (origin == target)
        return origin;
    snprintf(text, bytes, "%s:%s", origin, target);
    return text;
}

static void run(bench_t *bench, const benchmark_t *benchmark)
{
    const options_t *options = &bench->options;
    char memory[32];
    char layout[32];
    cell_t details[5];
    int count = 0;
    if (benchmark->traits & TAKES_WINDOW)
        details[count++] = TEXT_CELL("window", "window", flavor_names[options->flavor]);
    if (benchmark->traits & TAKES_DEVICE)
        details[count++] =
            TEXT_CELL("memory", "memory",
                      spell_sides(memory, sizeof memory, memory_names[options->memory[ORIGIN]],
                                  memory_names[options->memory[TARGET]]));
    if (benchmark->traits & TAKES_LAYOUT)
        details[count++] =
            TEXT_CELL("layout", "layout",
                      spell_sides(layout, sizeof layout, layout_names[options->layout[ORIGIN]],
                                  layout_names[options->layout[TARGET]]));
    if (has_blocks(benchmark, options)) {
        details[count++] = NUMBER_CELL("block", "block", options->block, 0);
        details[count++] = NUMBER_CELL("stride", "stride", options->stride, 0);
    }
    report_begin_table(&bench->report, benchmark->name, benchmark->summary, details, count);
    benchmark->run(bench, benchmark->variant);
    report_end_table(&bench->report);
}

/* Changes the options for a stop. False if the user's own make it a repeat. */
static bool twist_options(options_t *options, const stop_t *stop)
{
    if (stop->twist == STRIDED_TARGET) {
        if (!all_contiguous(options))
            return false;
        options->layout[TARGET] = LAYOUT_STRIDED;
    } else if (stop->twist == CREATED_WINDOW) {
        if (options->flavor == FARSIDE_FLAVOR_CREATE)
            return false;
        options->flavor = FARSIDE_FLAVOR_CREATE;
    }
    return true;
}

static void run_tour(bench_t *bench)
{
    const options_t given = bench->options;
    for (const stop_t *stop = tour; stop < tour + COUNT_OF(tour); stop++) {
        const benchmark_t *benchmark = find(stop->benchmark);
        if (twist_options(&bench->options, stop) && !objection(benchmark, &bench->options))
            run(bench, benchmark);
        bench->options = given;
    }
}

void catalog_run(bench_t *bench)
{
    if (on_tour(&bench->options))
        run_tour(bench);
    for (char **name = bench->options.benchmarks; *name; name++)
        run(bench, find(*name));
}

sizes_t sizes_or(const options_t *options, int64_t first, int64_t last, int64_t factor)
{
    sizes_t sizes = {.count = options->size_count};
    memcpy(sizes.bytes, options->sizes, sizeof sizes.bytes);
    if (!sizes.count)
        for (int64_t bytes = first; bytes == first || bytes <= last; bytes *= factor)
            sizes.bytes[sizes.count++] = bytes;
    return sizes;
}
