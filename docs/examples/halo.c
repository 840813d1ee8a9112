/*
 * Datatypes and notified puts: in each step, every rank of a ring puts the last column of its grid
 * into the ghost column of the next rank, and waits only for its own.
 */
#include "check.h"

enum { ROWS = 64, COLUMNS = 32, STEPS = 100 };
enum { GHOST_FILLED, GHOST_READ }; /* the counters */

static double value_of(int rank, int step, int row)
{
    return rank * 1e6 + step * 1e3 + row;
}

static int run(const farside_group_t *group, void *unused)
{
    (void)unused;
    int next = (group->rank + 1) % group->size;
    int previous = (group->rank + group->size - 1) % group->size;
    farside_context_t *context;
    farside_win_t *win;
    farside_type_t *column;
    void *memory;
    check(farside_context_create(NULL, &context));
    check(farside_win_allocate(context, group, sizeof(double[ROWS][COLUMNS]), sizeof(double), NULL,
                               &memory, &win));
    check(farside_type_vector(ROWS, 1, sizeof(double[COLUMNS]), FARSIDE_TYPE(DOUBLE), &column));
    double(*grid)[COLUMNS] = memory;

    int wrong = 0;
    check(farside_win_lock_all(win, FARSIDE_MODE_NOCHECK));
    for (int step = 0; step < STEPS; step++) {
        for (int row = 0; row < ROWS; row++)
            grid[row][COLUMNS - 1] = value_of(group->rank, step, row);

        /* The next rank must be done with the previous step's column. */
        check(farside_notify_wait(win, GHOST_READ, step, next));
        check(farside_put_notify(win, &grid[0][COLUMNS - 1], 1, column, next, 0, 1, column,
                                 GHOST_FILLED, NULL));
        check(farside_notify_wait(win, GHOST_FILLED, step + 1, previous));

        for (int row = 0; row < ROWS; row++)
            wrong += grid[row][0] != value_of(previous, step, row);
        check(farside_put_notify(win, NULL, 0, column, previous, 0, 0, column, GHOST_READ, NULL));
        check(farside_win_flush_local(win, next)); /* the last column may change again */
    }
    check(farside_win_unlock_all(win));
    printf("rank %d: %d wrong values in %d steps\n", group->rank, wrong, STEPS);

    check(farside_type_free(column));
    check(farside_win_free(win));
    check(farside_context_destroy(context));
    return wrong != 0;
}

int main(void)
{
    farside_launch_options_t options = {.struct_size = sizeof(options), .ranks = 3};
    check(farside_launch(&options, run, NULL));
}
