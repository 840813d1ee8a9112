/* One process of a launcher's job. With an argument, the last rank fails while the others wait. */
#include "rank.h"

static int rank_main(const farside_group_t *group, void *should_fail)
{
    if (should_fail && group->rank == group->size - 1)
        return 3;
    /* The later rounds are past the gathers that PMIx carries. */
    for (int round = 0; round < 5; round++)
        if (gather_many_sizes(group, NULL) || gather_unequal_sizes(group, NULL) ||
            idle_while_waiting(group, NULL))
            return 1;
    printf("rank %d of %d\n", group->rank, group->size);
    return 0;
}

int main(int argc, char **argv)
{
    farside_launch_options_t options = {.struct_size = sizeof options,
                                        .flags = FARSIDE_LAUNCH_JOIN};
    REQUIRE(farside_launch_is_managed());
    REQUIRE(farside_launch(&options, rank_main, argc > 1 ? argv[1] : NULL) == FARSIDE_OK);
    return 0;
}
