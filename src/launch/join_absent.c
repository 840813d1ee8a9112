/* In place of join.c, in a build without PMIx. */
#include "launch/join.h"

#include "base/status.h"

farside_status_t fs_pmix_version(const char **version)
{
    (void)version;
    return FS_FAIL(FARSIDE_ERR_UNSUPPORTED,
                   "farside was built without PMIx; install libpmix-dev and configure with "
                   "-DFARSIDE_PMIX=ON");
}

farside_status_t fs_join_job(int64_t ranks, farside_rank_main_t rank_main, void *arg)
{
    (void)ranks;
    (void)rank_main;
    (void)arg;
    return fs_pmix_version(NULL);
}
