/* What must happen around a fork, for objects that come and go. */
#ifndef FS_BASE_FORK_H
#define FS_BASE_FORK_H

#include "base/list.h"

typedef enum fs_fork_stage { FS_BEFORE_FORK, FS_IN_PARENT, FS_IN_CHILD } fs_fork_stage_t;

typedef struct fs_fork_hook {
    fs_list_t node;
    void (*run)(struct fs_fork_hook *hook, fs_fork_stage_t stage);
} fs_fork_hook_t;

/* The caller holds no lock that a hook takes. */
void fs_fork_hook_add(fs_fork_hook_t *hook);
void fs_fork_hook_remove(fs_fork_hook_t *hook);

#endif
