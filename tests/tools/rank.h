/* What the launcher's tests do inside a rank. Each returns zero for success. */
#ifndef FS_TESTS_TOOLS_RANK_H
#define FS_TESTS_TOOLS_RANK_H

#include <stdio.h>

#include <farside/launch.h>

#define REQUIRE(condition) \
    do { \
        if (!(condition)) { \
            fprintf(stderr, "%s:%d: %s (%s)\n", __FILE__, __LINE__, #condition, \
                    farside_last_error()); \
            return 1; \
        } \
    } while (0)

/* Allgathers of many sizes back to back, with every byte checked. */
int gather_many_sizes(const farside_group_t *group, void *arg);

/* Ranks that disagree on the size all get an error. It needs two or more. */
int gather_unequal_sizes(const farside_group_t *group, void *arg);

/* Rank 0 waits for a late rank, and its idle callback runs meanwhile. It needs two or more. */
int idle_while_waiting(const farside_group_t *group, void *arg);

#endif
