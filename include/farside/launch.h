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
    FARSIDE_LAUNCH_KEEP_GOING = 1 << 1,
    /** Under `mpirun` or `srun`, become one of that job's ranks, through PMIx, and fork none. */
    FARSIDE_LAUNCH_JOIN = 1 << 2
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
 *
 * With #FARSIDE_LAUNCH_JOIN, if farside_launch_is_managed(), each of the job's processes runs
 * @p rank_main itself and returns, with #FARSIDE_ERR_HOST if that failed; it should then exit with
 * an error, so that the launcher ends the job. Pinning and time limits are left to the launcher,
 * and a number of ranks, if given, must be the job's. Without PMIx, in this build or in the
 * launcher, the call fails with #FARSIDE_ERR_UNSUPPORTED. After its first 64 calls, such a group's
 * allgather goes through a context and a window of its own.
 */
FARSIDE_API farside_status_t farside_launch(const farside_launch_options_t *options,
                                            farside_rank_main_t rank_main, void *arg);

/** Whether `mpirun`, `srun` or the like started this process, as one of a job. */
FARSIDE_API bool farside_launch_is_managed(void);

/**
 * Loads PMIx and gives its @p version, which lasts as long as the process. If this build or machine
 * has none, it fails with #FARSIDE_ERR_UNSUPPORTED and says why.
 */
FARSIDE_API farside_status_t farside_launch_pmix_version(const char **version);

/** Waits for all ranks of a launched group. */
FARSIDE_API farside_status_t farside_launch_barrier(const farside_group_t *group);

/**
 * Has @p idle called while this rank waits in the group's barrier or allgather, typically to run
 * farside_progress(). Null turns that off.
 */
FARSIDE_API farside_status_t farside_launch_set_idle(const farside_group_t *group,
                                                     void (*idle)(void *arg), void *arg);

#endif
