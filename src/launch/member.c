#include "launch/member.h"

#include <sched.h>

#include "base/clock.h"

#define SPIN_TIME (50 * FS_MICROSECOND)
#define YIELD_TIME (500 * FS_MICROSECOND)

static int allgather(void *arg, const void *mine, void *all, size_t bytes)
{
    fs_member_t *member = arg;
    if (bytes && (!mine || !all))
        return FS_FAIL(FARSIDE_ERR_ARG, "a buffer of the allgather is null");
    return (int)member->gather(member, mine, all, bytes);
}

void fs_member_init(fs_member_t *member, int rank, int size, fs_gather_t gather)
{
    *member = (fs_member_t){.gather = gather};
    member->group = (farside_group_t){.struct_size = sizeof member->group,
                                      .rank = rank,
                                      .size = size,
                                      .allgather = allgather,
                                      .arg = member};
}

bool fs_member_poll(const fs_member_t *member, fs_patience_t *patience)
{
    int64_t now = fs_now();
    if (!patience->began)
        patience->began = patience->yielded = now;

    /* A rank with an idle callback is serving its peers, so it never sleeps. */
    if (member->idle)
        member->idle(member->idle_arg);
    else if (now - patience->began > YIELD_TIME)
        return false;

    if (member->crowded || now - patience->yielded > SPIN_TIME) {
        sched_yield();
        patience->yielded = now;
    } else {
        fs_cpu_relax();
    }
    return true;
}

static farside_status_t member_of(const farside_group_t *group, fs_member_t **member)
{
    if (!group)
        return FS_FAIL(FARSIDE_ERR_ARG, "the group is null");
    if (group->allgather != allgather)
        return FS_FAIL(FARSIDE_ERR_ARG, "the group does not come from farside_launch()");
    *member = group->arg;
    return FARSIDE_OK;
}

farside_status_t farside_launch_barrier(const farside_group_t *group)
{
    fs_member_t *member;
    farside_status_t status = member_of(group, &member);
    if (status == FARSIDE_OK)
        status = member->gather(member, NULL, NULL, 0);
    return fs_return(__func__, status);
}

farside_status_t farside_launch_set_idle(const farside_group_t *group, void (*idle)(void *arg),
                                         void *arg)
{
    fs_member_t *member;
    farside_status_t status = member_of(group, &member);
    if (status == FARSIDE_OK) {
        member->idle = idle;
        member->idle_arg = arg;
    }
    return fs_return(__func__, status);
}
