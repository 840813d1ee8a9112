/* A context: the net, and the windows that share it. The net's mutex guards all of it. */
#ifndef FS_RMA_CORE_CONTEXT_H
#define FS_RMA_CORE_CONTEXT_H

#include <farside/farside.h>

#include "gpu/memory.h"
#include "net/net.h"
#include "rma/core/exchanges.h"
#include "rma/core/registry.h"
#include "rma/core/stats.h"

struct farside_context {
    fs_net_t net;
    atomic_bool started;
    unsigned idle_polls;
    unsigned fruitless_yields;
    uint8_t short_waits; /* wraps; at zero even a short wait lets the host run */
    bool threaded;
    farside_context_options_t options;
    fs_settings_t settings;
    fs_gpu_t *gpu;

    fs_registry_t windows;
    fs_map_t known_groups; /* by size and rank: the latest group whose addresses all ranks have */
    fs_list_t contended;   /* windows whose lock has a queue */
    fs_list_t unblocked;   /* links whose parked records may run */
    fs_list_t finished;    /* requests whose callback is due */
    fs_pool_t pendings;
    fs_pool_t requests;
    fs_history_t history;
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

/* With the mutex held. */
farside_status_t fs_context_start(farside_context_t *context);

#define FS_NULL_ARGUMENT(what) FS_FAIL(FARSIDE_ERR_ARG, "the %s is null", what)

farside_status_t fs_check_allocation(int64_t bytes, int64_t alignment);

#endif
