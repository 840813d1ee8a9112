/* Ranks as child processes: starting them, and seeing them end. */
#ifndef FS_LAUNCH_FORK_H
#define FS_LAUNCH_FORK_H

#include <farside/launch.h>

/* The options have been checked, and name a number of ranks. */
farside_status_t fs_fork_ranks(const farside_launch_options_t *options,
                               farside_rank_main_t rank_main, void *arg);

#endif
