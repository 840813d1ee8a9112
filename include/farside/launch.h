/**
 * @file
 * @brief Groups for programs that have no MPI.
 */
#ifndef FARSIDE_LAUNCH_H
#define FARSIDE_LAUNCH_H

#include <farside/group.h>
#include <farside/status.h>

/** No more ranks than this can be forked. */
#define FARSIDE_LAUNCH_MAX_RANKS 4096

/** Flags of a launch. */
enum farside_launch_flags {
    /** Pin each rank to a core. */
    FARSIDE_LAUNCH_PIN = 1 << 0,
    /** When a rank fails, let the others run on. Their allgathers fail from then on. */
    FARSIDE_LAUNCH_KEEP_GOING = 1 << 1
};

/** How to start ranks. */
typedef struct farside_launch_options {
    size_t struct_size;      /**< `sizeof(farside_launch_options_t)`. */
    uint64_t flags;          /**< A set of #farside_launch_flags. */
    int64_t ranks;           /**< How many to fork; zero for two. */
    int64_t timeout_seconds; /**< After which they are killed; zero for never. */
} farside_launch_options_t;

/** What each rank runs. It returns zero for success. */
typedef int (*farside_rank_main_t)(const farside_group_t *group, void *arg);

/**
 * Forks ranks on this host, runs @p rank_main in each and waits for them. Call it before making
 * contexts or threads. It fails with #FARSIDE_ERR_HOST, naming the rank, if one fails.
 *
 * A rank ends with `exit` when @p rank_main returns, and is killed if the caller dies. Once any
 * rank has ended, the others' barriers and allgathers fail. If it failed, they are killed a second
 * later.
 */
FARSIDE_API farside_status_t farside_launch(const farside_launch_options_t *options,
                                            farside_rank_main_t rank_main, void *arg);

/** Waits for all ranks of a launched group. */
FARSIDE_API farside_status_t farside_launch_barrier(const farside_group_t *group);

/**
 * Has @p idle called while this rank waits in the group's barrier or allgather, typically to run
 * farside_progress(). Null turns that off.
 */
FARSIDE_API farside_status_t farside_launch_set_idle(const farside_group_t *group,
                                                     void (*idle)(void *arg), void *arg);

#endif
