/* One rank's place in a launched group, however the ranks were started. */
#ifndef FS_LAUNCH_MEMBER_H
#define FS_LAUNCH_MEMBER_H

#include <farside/launch.h>

#include "base/status.h"

typedef struct fs_member fs_member_t;

/* An allgather. With zero bytes it is a barrier, and the pointers may be null. */
typedef farside_status_t (*fs_gather_t)(fs_member_t *member, const void *mine, void *all,
                                        size_t bytes);

struct fs_member {
    farside_group_t group;
    fs_gather_t gather;
    void (*idle)(void *arg);
    void *idle_arg;
    bool crowded; /* ranks outnumber processors, so spinning only delays the others */
};

void fs_member_init(fs_member_t *member, int rank, int size, fs_gather_t gather);

/* The state of one wait; it starts out as zero. */
typedef struct fs_patience {
    int64_t began;
    int64_t yielded;
} fs_patience_t;

/* One turn of a wait: runs the idle callback, spins or yields. False means it is time to sleep. */
bool fs_member_poll(const fs_member_t *member, fs_patience_t *patience);

#endif
