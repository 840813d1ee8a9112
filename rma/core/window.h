/* A window. The context's mutex guards it, but for what the direct route reads. */
#ifndef FS_RMA_CORE_WINDOW_H
#define FS_RMA_CORE_WINDOW_H

#include <inttypes.h>
#include <stdio.h>

#include "net/ucx/registration.h"
#include "rma/core/context.h"
#include "rma/core/control.h"

typedef struct fs_link fs_link_t;

enum { FS_WINDOW_DEVICES = 16, FS_TALLY_BITS = 5 };

/* What one thread keeps of a window, so that the direct route writes nothing that others read. */
typedef struct fs_tally {
    uintptr_t thread;
    farside_sizes_t sizes;
    uint8_t countdown; /* wraps; at zero a call that never waits polls all the same */
    uint8_t queries;   /* of a GPU driver; wraps */
    uint16_t words;    /* short gets and accumulates; wraps */
    fs_range_t stack;  /* empty unless there is such a driver */
    _Atomic(struct fs_scatter *) queue; /* null until its words were first watched */
    _Atomic(struct fs_tally *) next;
    struct fs_tally *next_in_bucket;
} fs_tally_t;

/* Memory that this rank exposes: a whole window's, or one attachment. */
typedef struct fs_exposure {
    fs_range_t range;
    fs_device_t *device;
    fs_share_t share;
    fs_registration_t registration;
    bool exported;
    fs_ipc_handle_t ipc;
    /* Of an attachment: the ranks that have been told of it. */
    int *told;
    size_t told_count;
    fs_map_t told_set; /* those beyond the first few */
} fs_exposure_t;

/* When late readers may pass a waiting writer; lock_queue.c has the rule. */
typedef struct fs_bypass {
    bool open;
    unsigned doublings; /* of the time for which they wait first */
    int64_t opens_at;   /* zero unless one is waiting */
} fs_bypass_t;

struct farside_win {
    /* Read without the mutex. */
    int size;
    bool origin_may_be_device;
    atomic_bool flush_is_noop;   /* under a lock, and a flush of all has nothing to do */
    _Atomic(fs_link_t *) *links; /* by rank; made on first use, by the frame handler too */
    _Atomic uintptr_t
        unchecked_thread;   /* that of `tally`, if it needs no check for devices or queues */
    atomic_int open_queues; /* of scattered words */
    atomic_bool never_defers;
    fs_holder_t holder;
    farside_context_t *context;
    _Atomic(fs_tally_t *) buckets[1 << FS_TALLY_BITS];
    fs_tally_t tally; /* of the thread that made the window; those of others follow it */

    farside_stats_t stats; /* without the tallies, and the sums over the sizes */
    uint8_t countdown;     /* as in a tally, for calls that hold the mutex */
    farside_group_t group;
    int rank;
    uint64_t handle;
    const char *name; /* the caller's; may be null */
    fs_list_t context_node;
    farside_flavor_t flavor;
    uint64_t hints;
    bool partial_receives;
    bool optional_attach;
    bool uses_rdma;     /* some rank registers its memory */
    bool several_cards; /* a signal may take another card than the puts before it */
    bool bootstrapped;  /* `members` is filled in */
    bool closing;
    bool placed;   /* our part is bound to our NUMA node */
    char *members; /* what the ranks told each other */
    size_t member_bytes;
    struct fs_directory *directory; /* null if the host looks addresses up, or there is one rank */
    fs_list_t all_links;

    /* As a target. */
    fs_exposure_t exposure;
    fs_ranges_t attachments;
    fs_ranges_t empty_attachments;
    int64_t disp_unit;
    void *allocation; /* from the heap */
    char *block;      /* all parts of a contiguous shared window */
    struct fs_mapping *block_mapping;
    fs_control_t *control;
    fs_share_t control_share;
    fs_control_shape_t shape;
    _Atomic uint64_t *more_counters; /* than the control block has room for */
    uint32_t recounts;               /* how often all ranks have set their number of counters */
    fs_registration_t control_registration; /* without it, no memory is registered either */
    fs_list_t lock_queue;
    fs_list_t lock_holders;
    fs_bypass_t bypass;
    fs_list_t contended_node;
    int64_t queue_moved_at;
    fs_list_t exposed; /* the origins of a post */
    bool posted;
    int device_count;
    struct fs_gpudirect *devices[FS_WINDOW_DEVICES]; /* whose incoming writes need flushing */
    uint64_t flushed_for;                            /* the frame after which they last were */

    /* As an origin. */
    bool fenced;
    bool started;
    bool locked_all;
    bool unchecked; /* lock_all takes no locks */
    int lock_count;
    uint64_t refused_bytes; /* the least that UCX has refused to put or get; zero for none */
    uint64_t operations_at_fence;
    fs_list_t active; /* links that the access epoch has opened */
    fs_list_t dirty;  /* links that a flush has to visit */
    bool sweeping;    /* a thread is going through `dirty` */
    int dead_rank;    /* that makes barriers fail; -1 for none */
    int64_t next_watch;
    unsigned slow_reasons;
};

static inline fs_window_label_t fs_window_label(const farside_win_t *win)
{
    fs_window_label_t label;
    if (win->name && *win->name)
        snprintf(label.text, sizeof label.text, "\"%.*s\"", (int)sizeof label.text - 3, win->name);
    else
        snprintf(label.text, sizeof label.text, "%" PRIu64, win->handle);
    return label;
}

static inline farside_status_t fs_window_check_rank(const farside_win_t *win, int rank)
{
    if (FS_UNLIKELY((unsigned)rank >= (unsigned)win->size))
        return FS_FAIL(FARSIDE_ERR_RANK, "there is no rank %d in a window of %d ranks", rank,
                       win->size);
    return FARSIDE_OK;
}

static inline farside_status_t fs_check_counter_count(int64_t counters)
{
    if (counters < 0 || counters > FARSIDE_MAX_COUNTERS)
        return FS_FAIL(counters < 0 ? FARSIDE_ERR_ARG : FARSIDE_ERR_LIMIT,
                       "a window cannot have %" PRId64 " counters; the most is %d", counters,
                       FARSIDE_MAX_COUNTERS);
    return FARSIDE_OK;
}

/* The caller has checked the number. */
static inline _Atomic uint64_t *fs_window_counter(const farside_win_t *win, size_t counter)
{
    return counter < win->shape.counters ? fs_control_counter(win->control, &win->shape, counter)
                                         : &win->more_counters[counter - win->shape.counters];
}

/* Ends a public call that holds the mutex. */
static inline farside_status_t fs_window_return(const char *call, farside_win_t *win,
                                                farside_status_t status)
{
    fs_context_unlock(win->context);
    return fs_return(call, status);
}

/* The body of a public call that does all its work under the mutex. */
#define FS_WINDOW_CALL(win, work) \
    ((win) ? (fs_context_lock((win)->context), fs_window_return(__func__, win, work)) \
           : fs_return(__func__, FS_NULL_ARGUMENT("window")))

/* Keeps the first error of several steps that must all run. */
static inline void fs_keep_first(fs_fault_t *first, farside_status_t status)
{
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_fault_keep(first, status);
}

#endif
