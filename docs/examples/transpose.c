/*
 * An exchange plan: transposing a complex matrix whose rows are spread, unevenly, over the ranks.
 * The datatypes do all the reordering. The result is checked against a serial transpose.
 */
#include <complex.h>
#include <string.h>

#include "check.h"

enum { RANKS = 3, ROWS = 200, COLUMNS = 131, RUNS = 3 };

typedef double complex number_t;
static const int64_t number_bytes = sizeof(number_t);

/* A rank's share of `total` rows starts here, and ends where the next rank's starts. */
static int64_t first(int rank, int64_t total)
{
    return total * rank / RANKS;
}

static int64_t share(int rank, int64_t total)
{
    return first(rank + 1, total) - first(rank, total);
}

/* Row by row, those of our columns that become the peer's rows. */
static farside_exchange_block_t outgoing(int rank, int peer, farside_type_t **type)
{
    check(farside_type_vector(share(rank, ROWS), share(peer, COLUMNS), COLUMNS * number_bytes,
                              FARSIDE_TYPE(DOUBLE_COMPLEX), type));
    return (farside_exchange_block_t){first(peer, COLUMNS) * number_bytes, 1, *type};
}

/* Each row of the peer becomes a column here, one number to the right of the one before. */
static farside_exchange_block_t incoming(int rank, int peer, farside_type_t **type)
{
    farside_type_t *column;
    check(farside_type_vector(share(rank, COLUMNS), 1, ROWS * number_bytes,
                              FARSIDE_TYPE(DOUBLE_COMPLEX), &column));
    check(farside_type_resized(column, 0, number_bytes, type));
    check(farside_type_free(column));
    return (farside_exchange_block_t){first(peer, ROWS) * number_bytes, share(peer, ROWS), *type};
}

static farside_exchange_t *plan_transpose(farside_context_t *context, const farside_group_t *group,
                                          const void *input, void *output)
{
    farside_exchange_block_t sends[RANKS], receives[RANKS];
    farside_type_t *types[RANKS][2];
    for (int peer = 0; peer < RANKS; peer++) {
        sends[peer] = outgoing(group->rank, peer, &types[peer][0]);
        receives[peer] = incoming(group->rank, peer, &types[peer][1]);
    }
    farside_exchange_t *plan;
    check(farside_exchange_create(context, group, input, sends, output, receives, NULL, &plan));
    for (int peer = 0; peer < RANKS; peer++) {
        check(farside_type_free(types[peer][0]));
        check(farside_type_free(types[peer][1]));
    }
    return plan;
}

static number_t matrix[ROWS][COLUMNS], transposed[COLUMNS][ROWS];

static void transpose_serially(int run)
{
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            transposed[column][row] = matrix[row][column] = row + run * ROWS + column * I;
}

static int transpose(const farside_group_t *group, void *unused)
{
    (void)unused;
    int rank = group->rank;
    int64_t output_bytes = share(rank, COLUMNS) * ROWS * number_bytes;
    farside_context_t *context;
    void *output;
    check(farside_context_create(NULL, &context));
    check(farside_alloc(context, output_bytes, 0, &output));
    farside_exchange_t *plan = plan_transpose(context, group, matrix[first(rank, ROWS)], output);

    int wrong = 0;
    for (int run = 0; run < RUNS; run++) {
        transpose_serially(run);
        check(farside_exchange_run(plan));
        wrong += memcmp(output, transposed[first(rank, COLUMNS)], output_bytes) != 0;
    }

    farside_exchange_info_t info = {.struct_size = sizeof(info)};
    check(farside_exchange_query(plan, &info));
    printf("rank %d: %d of %d transposes wrong, by %s (%s)\n", rank, wrong, RUNS, info.backend_name,
           info.reason);
    check(farside_exchange_free(plan));
    check(farside_free(context, output));
    check(farside_context_destroy(context));
    return wrong != 0;
}

int main(void)
{
    farside_launch_options_t options = {.struct_size = sizeof(options), .ranks = RANKS};
    check(farside_launch(&options, transpose, NULL));
}
