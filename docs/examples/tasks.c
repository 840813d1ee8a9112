/*
 * Passive-target access: ranks draw tasks from a shared counter, and add their results to a shared
 * sum. Rank 0 holds both, and takes no part in the others' operations.
 */
#include <inttypes.h>

#include "check.h"

enum { TASKS = 1000 };
enum { NEXT_TASK, SUM, SLOTS };

static int work(const farside_group_t *group, void *unused)
{
    (void)unused;
    const farside_type_t *int64 = FARSIDE_TYPE(INT64);
    farside_context_t *context;
    farside_win_t *win;
    void *memory;
    check(farside_context_create(NULL, &context));
    check(farside_win_allocate(context, group, SLOTS * sizeof(int64_t), sizeof(int64_t), NULL,
                               &memory, &win));
    int64_t *slots = memory;
    slots[NEXT_TASK] = slots[SUM] = 0;
    check(farside_win_sync(win));
    check(farside_launch_barrier(group));

    int64_t one = 1, task, sum = 0;
    check(farside_win_lock_all(win, 0));
    for (;;) {
        check(farside_fetch_and_op(win, &one, &task, FARSIDE_ELEMENT_INT64, 0, NEXT_TASK,
                                   FARSIDE_OP_SUM));
        check(farside_win_flush(win, 0));
        if (task >= TASKS)
            break;
        sum += task * task;
    }
    check(farside_accumulate(win, &sum, 1, int64, 0, SUM, 1, int64, FARSIDE_OP_SUM));
    check(farside_win_unlock_all(win));

    check(farside_launch_barrier(group));
    check(farside_win_sync(win));
    if (group->rank == 0)
        printf("the squares below %d add up to %" PRId64 "\n", TASKS, slots[SUM]);
    check(farside_win_free(win));
    check(farside_context_destroy(context));
    return 0;
}

int main(void)
{
    farside_launch_options_t options = {.struct_size = sizeof(options), .ranks = 4};
    check(farside_launch(&options, work, NULL));
}
