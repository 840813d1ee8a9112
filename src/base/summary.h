/* The figures of one rank or of many, which FARSIDE_REPORT and FARSIDE_STATS both print. */
#ifndef FS_BASE_SUMMARY_H
#define FS_BASE_SUMMARY_H

#include <farside/inspect.h>

#include "base/compiler.h"

/* clang-format off */

/* MPI's names, in the groups below. Those that make windows are in the order of the flavours. */
#define FS_EACH_CALL(X) \
    X(Put) X(Rput) X(Get) X(Rget) X(Accumulate) X(Raccumulate) X(Get_accumulate) \
    X(Rget_accumulate) X(Fetch_and_op) X(Compare_and_swap) \
    X(Win_fence) X(Win_post) X(Win_start) X(Win_complete) X(Win_wait) X(Win_test) X(Win_lock) \
    X(Win_unlock) X(Win_lock_all) X(Win_unlock_all) X(Win_sync) X(Win_flush) X(Win_flush_all) \
    X(Win_flush_local) X(Win_flush_local_all) X(Wait) X(Waitall) X(Waitany) X(Waitsome) X(Test) \
    X(Testall) X(Testany) X(Testsome) X(Request_get_status) X(Request_free) \
    X(Win_create) X(Win_allocate) X(Win_allocate_shared) X(Win_create_dynamic) X(Win_free) \
    X(Win_attach) X(Win_detach) X(Win_shared_query)

#define FS_CALL_ID(name) FS_CALL_##name,
typedef enum fs_call {
    FS_EACH_CALL(FS_CALL_ID)
    FS_CALL_MIXED, /* a wait for messages too, whose time may belong to either */
    FS_CALLS
} fs_call_t;

typedef struct fs_calls { fs_call_t first, last; } fs_calls_t;
#define FS_OPERATIONS ((fs_calls_t){FS_CALL_Put, FS_CALL_Compare_and_swap})
#define FS_SYNCHRONISING ((fs_calls_t){FS_CALL_Win_fence, FS_CALL_Request_free})
#define FS_MAKING ((fs_calls_t){FS_CALL_Win_create, FS_CALL_Win_create_dynamic})
#define FS_MAKING_AND_FREEING ((fs_calls_t){FS_CALL_Win_create, FS_CALL_Win_free})
#define FS_ONE_SIDED ((fs_calls_t){FS_CALL_Put, FS_CALL_MIXED - 1})

/* clang-format on */

typedef struct fs_amount {
    uint64_t operations;
    uint64_t bytes;
} fs_amount_t;

typedef struct fs_call_figures {
    uint64_t count;
    uint64_t ns;
    fs_amount_t others; /* to or from the memory of other ranks */
    fs_amount_t own;
} fs_call_figures_t;

/* Counts and times are sums over the ranks. */
typedef struct fs_summary {
    int64_t ranks;
    int64_t hosts;
    int64_t served;   /* windows, each counted once */
    int64_t declined; /* likewise */
    bool disabled;
    bool metered;    /* whether `calls` has all calls, or only the making and freeing of windows */
    uint64_t run_ns; /* the longest */
    uint64_t busiest_call_ns;
    int64_t busiest_rank;
    uint64_t answer_wait_ns;
    uint64_t sync_wait_ns;
    uint64_t waits;
    fs_call_figures_t calls[FS_CALLS];
    farside_sizes_t sizes[FARSIDE_ROUTE_FRAMES + 1];
    farside_sizes_t own_sizes; /* the part of those in a rank's own memory, if metered */
    farside_diagnosis_t diagnosis;
    char objection[256];
} fs_summary_t;

static inline int fs_size_class(uint64_t bytes)
{
    return FS_LIKELY(bytes < 64) ? 0 : 1 + (bytes >= 4 << 10) + (bytes >= 256 << 10);
}

static inline void fs_sizes_add(farside_sizes_t *sum, const farside_sizes_t *part)
{
    for (int i = 0; i < FARSIDE_SIZE_CLASSES; i++) {
        sum->operations[i] += part->operations[i];
        sum->bytes[i] += part->bytes[i];
    }
}

const char *fs_call_name(fs_call_t call);
void fs_call_figures_add(fs_call_figures_t *sum, const fs_call_figures_t *part);
fs_amount_t fs_sizes_total(const farside_sizes_t *sizes);
fs_call_figures_t fs_summary_total(const fs_summary_t *summary, fs_calls_t calls);

void fs_summary_set_stats(fs_summary_t *summary, const farside_stats_t *stats);
void fs_summary_merge(fs_summary_t *sum, const fs_summary_t *part);

#endif
