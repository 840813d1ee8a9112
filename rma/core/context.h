/* A context: the net, and the windows that share it. The net's mutex guards all of it. */
#ifndef FS_RMA_CORE_CONTEXT_H
#define FS_RMA_CORE_CONTEXT_H

#include <farside/farside.h>

#include "base/host_memory.h"
#include "gpu/memory.h"
#include "net/progress/backoff.h"
#include "rma/core/stats.h"

/* What the exchange plans of one context share. It starts as zeros, and owns nothing. */
typedef struct fs_exchanges {
    fs_mutex_t lock;                          /* guards the two lists, and is never held for long */
    struct farside_exchange *running;         /* plans between start and wait */
    struct fs_communicator *communicators;    /* those that some plan uses, newest first */
    struct farside_exchange *retired;         /* plans that some peer has not retired yet */
    void (*reap)(farside_context_t *context); /* waits for those, and frees them */
    _Atomic int64_t left_behind_at; /* when blocks were last seen waiting for their peers */
    bool (*_Atomic catch_up)(farside_context_t *context); /* has the helper send those */
} fs_exchanges_t;

struct farside_context {
    fs_net_t net;
    atomic_bool started;
    fs_backoff_t backoff;
    fs_backoff_t progress_backoff; /* of farside_progress, which may run inside a wait */
    uint8_t idle_calls;            /* of farside_progress; wraps */
    uint8_t short_waits;           /* wraps; at zero even a short wait lets the host run */
    bool threaded;
    uintptr_t first_origin;      /* the thread that first wrote short records */
    atomic_bool several_origins; /* another has, since */
    farside_context_options_t options;
    fs_settings_t settings;
    fs_gpu_t *gpu;
    struct fs_gpudirect *gpudirect; /* one for each device that was tried */
    uint64_t frames_delivered;
    fs_host_memory_t host_memory; /* known once a GPU driver has been found */

    fs_list_t windows;
    fs_map_t windows_by_handle;
    size_t window_count;
    uint64_t latest_handle; /* they count up, so none ever names a later window */
    fs_list_t directories;
    int ranks_across_hosts; /* of the latest window that needed RDMA */
    fs_list_t awaited;      /* streams that have had pendings since the last audit */
    fs_list_t typed;        /* links with cached types; the latest to get one comes last */
    size_t cached_type_bytes;
    fs_list_t contended; /* windows whose lock has a queue */
    fs_list_t unblocked; /* links whose parked records may run */
    fs_list_t retrying;  /* links whose next record waits for another process */
    fs_list_t sending;   /* links whose latest answer is still being sent from the window */
    fs_list_t batching;  /* links whose batch is open, the oldest first */
    fs_list_t queuing;   /* links with requests that wait for a device */
    size_t open_batches;
    fs_pool_t batches;
    fs_list_t finished; /* requests whose callback is due */
    fs_pool_t pendings;
    fs_pool_t requests;
    fs_history_t history;
    farside_wait_t longest_waits[FS_COUNT_OF((farside_diagnosis_t){0}.longest)];
    struct {
        _Atomic int64_t
            since; /* zero unless a call is inside the host's allgather, and not logged yet */
        int rank, size;
    } gathering;
    fs_exchanges_t exchanges;
};

static inline void fs_context_lock(farside_context_t *context)
{
    fs_mutex_lock(&context->net.mutex);
}

static inline void fs_context_unlock(farside_context_t *context)
{
    fs_mutex_unlock(&context->net.mutex);
}

#define FS_NULL_ARGUMENT(what) FS_FAIL(FARSIDE_ERR_ARG, "the %s is null", what)

/* Once for each creation that has waited too long for its ranks. Needs the lock. */
void fs_log_stalled_creation(farside_context_t *context);

#endif
