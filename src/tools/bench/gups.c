/*
 * Random updates, after HPC Challenge's RandomAccess: every rank adds random words to random places
 * of one table, and flushes after each batch. Not one update may be lost.
 */
#include <stdlib.h>

#include "buffer.h"
#include "catalog.h"
#include "timing.h"

typedef struct table {
    const bench_t *bench;
    window_t window;
    uint64_t words; /* on each rank */
    uint64_t *batch;
    uint64_t updates; /* made by each rank so far */
} table_t;

static uint64_t update_of(int rank, uint64_t number)
{
    return scramble(((uint64_t)rank << 44) + number + 1);
}

/* The update's halves choose its rank and its word, by multiplying in place of dividing. */
static int owner_of(const table_t *table, uint64_t update)
{
    return (int)((update >> 32) * (uint64_t)table->bench->ranks >> 32);
}

static int64_t index_of(const table_t *table, uint64_t update)
{
    return (int64_t)((update & UINT32_MAX) * table->words >> 32);
}

static void update_table(void *arg, int64_t iterations)
{
    table_t *table = arg;
    const farside_type_t *word = FARSIDE_TYPE(UINT64);
    for (int64_t i = 0; i < iterations; i++) {
        for (int64_t j = 0; j < table->bench->options.batch; j++) {
            uint64_t update = table->batch[j] = update_of(table->bench->rank, table->updates++);
            int owner = owner_of(table, update);
            must(farside_accumulate(table->window.win, &table->batch[j], 1, word, owner,
                                    table->window.starts[owner] + 8 * index_of(table, update), 1,
                                    word, FARSIDE_OP_SUM));
        }
        must(farside_win_flush_all(table->window.win));
    }
}

/* Takes every rank's updates out of this rank's part again, which must leave zeros. */
static void check_table(const table_t *table)
{
    const bench_t *bench = table->bench;
    uint64_t *words = (void *)table->window.memory.data;
    for (int rank = 0; rank < bench->ranks; rank++) {
        for (uint64_t number = 0; number < table->updates; number++) {
            uint64_t update = update_of(rank, number);
            if (owner_of(table, update) == bench->rank)
                words[index_of(table, update)] -= update;
        }
    }
    for (uint64_t i = 0; i < table->words; i++)
        expect_word(bench, "a word of the table, less its updates,", words[i], 0);
}

static void measure_size(bench_t *bench, int64_t bytes)
{
    table_t table = {.bench = bench,
                     .window = window_create(bench, bytes, word_hints(bench)),
                     .words = (uint64_t)bytes / 8,
                     .batch = allocate((size_t)bench->options.batch, sizeof(uint64_t))};
    timing_t timing = {.run = update_table, .arg = &table};
    must(farside_win_lock_all(table.window.win, 0));
    measure(bench, &timing, 1);
    must(farside_win_unlock_all(table.window.win));
    window_settle(bench, &table.window);
    check_table(&table);
    window_destroy(bench, &table.window);
    free(table.batch);

    double gups = 1e-9 * (double)(bench->options.batch * bench->ranks) / timing.seconds;
    cell_t row[] = {NUMBER_CELL("bytes", "Rank's part", bytes, 0),
                    NUMBER_CELL("updates", "Updates", table.updates * (uint64_t)bench->ranks, 0),
                    NUMBER_CELL("gups", "GUPS", gups, 5)};
    report_row(&bench->report, row, COUNT_OF(row));
}

void run_gups(bench_t *bench, int variant)
{
    (void)variant;
    sizes_t sizes = sizes_or(&bench->options, 4 << 20, on_tour(&bench->options) ? 0 : 64 << 20, 16);
    for (int i = 0; i < sizes.count; i++)
        measure_size(bench, sizes.bytes[i]);
}
