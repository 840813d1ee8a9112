/*
 * The exchange of a distributed FFT: each rank has some rows of a square matrix, and gets some
 * columns. They arrive as a slab, as with MPI_Alltoallw and subarray types, or turned into rows.
 */
#include <complex.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "buffer.h"
#include "catalog.h"
#include "timing.h"

typedef double complex element_t;

enum { ELEMENT = sizeof(element_t) };

/* The rows, or the columns, of one rank. */
typedef struct share {
    int64_t first;
    int64_t count;
} share_t;

typedef struct matrix {
    const bench_t *bench;
    int64_t order;
    bool turned;
    share_t mine;
    buffer_t rows;
    buffer_t columns;
    farside_exchange_t *plan;
} matrix_t;

int64_t transpose_order(int64_t bytes)
{
    int64_t order = llround(sqrt((double)bytes / ELEMENT));
    return order * order * ELEMENT == bytes ? order : 0;
}

static share_t share_of(const matrix_t *matrix, int rank)
{
    int64_t first = matrix->order * rank / matrix->bench->ranks;
    return (share_t){first, matrix->order * (rank + 1) / matrix->bench->ranks - first};
}

static element_t element_at(int64_t row, int64_t column)
{
    return (double)(row + 1) + (double)(column + 1) * I;
}

static void make_plan(matrix_t *matrix)
{
    const bench_t *bench = matrix->bench;
    const farside_type_t *element = FARSIDE_TYPE(DOUBLE_COMPLEX);
    int64_t pitch = matrix->order * ELEMENT;
    farside_type_t *column;
    farside_type_t *turned_row;
    must(farside_type_vector(matrix->mine.count, 1, pitch, element, &column));
    must(farside_type_resized(column, 0, ELEMENT, &turned_row));

    farside_type_t **tiles = allocate((size_t)bench->ranks, sizeof *tiles);
    farside_exchange_block_t *sends = allocate((size_t)bench->ranks, sizeof *sends);
    farside_exchange_block_t *receives = allocate((size_t)bench->ranks, sizeof *receives);
    for (int rank = 0; rank < bench->ranks; rank++) {
        share_t theirs = share_of(matrix, rank);
        must(farside_type_vector(matrix->mine.count, theirs.count, pitch, element, &tiles[rank]));
        sends[rank] = (farside_exchange_block_t){theirs.first * ELEMENT, 1, tiles[rank]};
        receives[rank] =
            matrix->turned
                ? (farside_exchange_block_t){theirs.first * ELEMENT, theirs.count, turned_row}
                : (farside_exchange_block_t){theirs.first * matrix->mine.count * ELEMENT,
                                             theirs.count * matrix->mine.count, element};
    }
    must(farside_exchange_create(bench->context, bench->group, matrix->rows.data, sends,
                                 matrix->columns.data, receives, NULL, &matrix->plan));
    for (int rank = 0; rank < bench->ranks; rank++)
        must(farside_type_free(tiles[rank]));
    must(farside_type_free(turned_row));
    must(farside_type_free(column));
    free(receives);
    free(sends);
    free(tiles);
}

static void fill_rows(const matrix_t *matrix)
{
    element_t *rows = (void *)buffer_map(matrix->bench, &matrix->rows);
    for (int64_t i = 0; i < matrix->mine.count; i++)
        for (int64_t j = 0; j < matrix->order; j++)
            rows[i * matrix->order + j] = element_at(matrix->mine.first + i, j);
    buffer_unmap(matrix->bench, &matrix->rows, (char *)rows, true);
}

static void run_plan(void *arg, int64_t iterations)
{
    const matrix_t *matrix = arg;
    for (int64_t i = 0; i < iterations; i++)
        must(farside_exchange_run(matrix->plan));
}

/* With one more run into a cleared buffer, so that an earlier run cannot stand in for it. */
static void check_columns(matrix_t *matrix)
{
    buffer_clear(matrix->bench, &matrix->columns);
    run_plan(matrix, 1);
    element_t *columns = (void *)buffer_map(matrix->bench, &matrix->columns);
    for (int64_t i = 0; i < matrix->order; i++) {
        for (int64_t j = 0; j < matrix->mine.count; j++) {
            int64_t at = matrix->turned ? j * matrix->order + i : i * matrix->mine.count + j;
            if (columns[at] != element_at(i, matrix->mine.first + j))
                die(EXIT_FAILURE, "WRONG DATA on rank %d: in row %lld of its column %lld",
                    matrix->bench->rank, (long long)i, (long long)j);
        }
    }
    buffer_unmap(matrix->bench, &matrix->columns, (char *)columns, false);
}

/* What an allocated window is to the other benchmarks, farside_alloc() is to this one. */
static memory_kind_t receiving_memory(const options_t *options)
{
    bool allocated =
        options->flavor == FARSIDE_FLAVOR_ALLOCATE || options->flavor == FARSIDE_FLAVOR_SHARED;
    return allocated ? MEMORY_ALLOC : options->memory[TARGET];
}

static void measure_matrix(bench_t *bench, int64_t bytes, bool turned)
{
    matrix_t matrix = {.bench = bench, .order = transpose_order(bytes), .turned = turned};
    matrix.mine = share_of(&matrix, bench->rank);
    int64_t my_bytes = matrix.mine.count * matrix.order * ELEMENT;
    matrix.rows = buffer_create(bench, bench->options.memory[ORIGIN], my_bytes);
    matrix.columns = buffer_create(bench, receiving_memory(&bench->options), my_bytes);
    fill_rows(&matrix);
    make_plan(&matrix);
    timing_t timing = {.run = run_plan, .arg = &matrix};
    measure(bench, &timing, 1);
    check_columns(&matrix);
    barrier(bench);

    farside_exchange_info_t info = {.struct_size = sizeof info};
    must(farside_exchange_query(matrix.plan, &info));
    cell_t row[] = {
        NUMBER_CELL("order", "Order", matrix.order, 0),
        TEXT_CELL("name", "Columns as", turned ? "rows" : "slab"),
        NUMBER_CELL("latency_us", "Time (us)", 1e6 * timing.seconds, 1),
        NUMBER_CELL("bandwidth_mbs", "Bandwidth (MB/s)", 1e-6 * (double)bytes / timing.seconds, 1),
        TEXT_CELL("backend", "Back end", info.backend_name),
        TEXT_CELL("reason", NULL, info.reason)};
    report_row(&bench->report, row, COUNT_OF(row));
    must(farside_exchange_free(matrix.plan));
    buffer_destroy(bench, &matrix.rows);
    buffer_destroy(bench, &matrix.columns);
}

void run_transpose(bench_t *bench, int variant)
{
    (void)variant;
    const options_t *options = &bench->options;
    sizes_t sizes = sizes_or(options, 4 << 20, on_tour(options) ? 0 : 64 << 20, 4);
    for (int i = 0; i < sizes.count; i++) {
        measure_matrix(bench, sizes.bytes[i], false);
        measure_matrix(bench, sizes.bytes[i], true);
    }
}
