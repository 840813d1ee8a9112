#include <farside/launch.h>

#include "base/sized.h"
#include "launch/fork.h"

enum { USUAL_RANKS = 2, KNOWN_FLAGS = FARSIDE_LAUNCH_PIN | FARSIDE_LAUNCH_KEEP_GOING };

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
    if (!options.ranks)
        options.ranks = USUAL_RANKS;
    return fs_fork_ranks(&options, rank_main, arg);
}

farside_status_t farside_launch(const farside_launch_options_t *options,
                                farside_rank_main_t rank_main, void *arg)
{
    return fs_return(__func__, launch(options, rank_main, arg));
}
