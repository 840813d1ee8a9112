/* Ranks that a PMIx launcher has started. */
#ifndef FS_LAUNCH_JOIN_H
#define FS_LAUNCH_JOIN_H

#include <farside/launch.h>

/* Runs `rank_main` here, as one rank of the job, which must have `ranks` unless that is zero. */
farside_status_t fs_join_job(int64_t ranks, farside_rank_main_t rank_main, void *arg);

farside_status_t fs_pmix_version(const char **version);

#endif
