/* Memory whose pages can vanish. Touching it then calls a function, instead of ending the process.
 */
#ifndef FS_BASE_GUARD_H
#define FS_BASE_GUARD_H

#include "base/list.h"
#include "base/ranges.h"

typedef struct fs_guard {
    fs_range_t range;
    /* It runs in the thread that touched the memory, which tries again when this returns true. */
    bool (*on_fault)(struct fs_guard *guard);
    fs_list_t node;
} fs_guard_t;

/* While there are guards, SIGBUS is caught. One that is not theirs goes to the earlier handler. */
void fs_guard_add(fs_guard_t *guard);
void fs_guard_remove(fs_guard_t *guard);

/* From now on SIGSEGV is caught too, for threads that touch the memory while one replaces it. */
void fs_guards_expect_unmapping(void);

#endif
