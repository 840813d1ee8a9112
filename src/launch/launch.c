#include <farside/launch.h>

#include "base/quantity.h"
#include "base/settings.h"
#include "base/sized.h"
#include "launch/fork.h"
#include "launch/join.h"

enum {
    USUAL_RANKS = 2,
    KNOWN_FLAGS = FARSIDE_LAUNCH_PIN | FARSIDE_LAUNCH_KEEP_GOING | FARSIDE_LAUNCH_JOIN
};

static bool launcher_offers_pmix(void)
{
    return fs_environment("PMIX_RANK") && fs_environment("PMIX_NAMESPACE");
}

/* The variable by which a launcher with no PMIx shows that it started several of us, or null. */
static const char *sign_of_other_launcher(void)
{
    static const char *const job_sizes[] = {"PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < FS_COUNT_OF(job_sizes); i++) {
        const char *text = fs_environment(job_sizes[i]);
        int64_t size;
        if (text && fs_quantity_parse(&fs_quantity_COUNT, text, &size) && size > 1)
            return job_sizes[i];
    }
    return NULL;
}

bool farside_launch_is_managed(void)
{
    return launcher_offers_pmix() || sign_of_other_launcher();
}

static farside_status_t join(int64_t ranks, farside_rank_main_t rank_main, void *arg)
{
    if (launcher_offers_pmix())
        return fs_join_job(ranks, rank_main, arg);
    return FS_FAIL(FARSIDE_ERR_UNSUPPORTED,
                   "%s shows a job of several processes, but its launcher offers no PMIx; use "
                   "srun --mpi=pmix or Open MPI's mpirun, or no launcher at all",
                   sign_of_other_launcher());
}

static farside_status_t launch(const farside_launch_options_t *given, farside_rank_main_t rank_main,
                               void *arg)
{
    farside_launch_options_t options;
    farside_status_t status = fs_sized_read(&options, sizeof options, given, "launch options");
    if (status != FARSIDE_OK)
        return status;
    if (!rank_main)
        return FS_FAIL(FARSIDE_ERR_ARG, "the function for the ranks is null");
    if (options.flags & ~(uint64_t)KNOWN_FLAGS)
        return FS_FAIL(FARSIDE_ERR_ARG, "unknown flags in %#llx",
                       (unsigned long long)options.flags);
    if (options.ranks < 0 || options.ranks > FARSIDE_LAUNCH_MAX_RANKS)
        return FS_FAIL(FARSIDE_ERR_ARG, "cannot fork %lld ranks; the range is 1 to %d",
                       (long long)options.ranks, FARSIDE_LAUNCH_MAX_RANKS);
    if (options.timeout_seconds < 0)
        return FS_FAIL(FARSIDE_ERR_ARG, "the timeout is negative: %lld s",
                       (long long)options.timeout_seconds);
    if (options.flags & FARSIDE_LAUNCH_JOIN && farside_launch_is_managed())
        return join(options.ranks, rank_main, arg);
    if (!options.ranks)
        options.ranks = USUAL_RANKS;
    return fs_fork_ranks(&options, rank_main, arg);
}

farside_status_t farside_launch(const farside_launch_options_t *options,
                                farside_rank_main_t rank_main, void *arg)
{
    return fs_return(__func__, launch(options, rank_main, arg));
}

farside_status_t farside_launch_pmix_version(const char **version)
{
    return fs_return(__func__, version ? fs_pmix_version(version)
                                       : FS_FAIL(FARSIDE_ERR_ARG, "the result pointer is null"));
}
