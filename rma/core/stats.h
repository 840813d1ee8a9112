/* What is counted of each window. */
#ifndef FS_RMA_CORE_STATS_H
#define FS_RMA_CORE_STATS_H

#include <farside/inspect.h>

#include "base/compiler.h"

/* Why a window took a slower route than it might have. */
enum fs_slow_reasons {
    FS_SLOW_PRIVATE_MEMORY = 1 << 0,
    FS_SLOW_NO_SHM = 1 << 1,
    FS_SLOW_ROUTES = 1 << 2,
    FS_SLOW_DEVICE = 1 << 3,
    FS_SLOW_NO_HARDWARE = 1 << 4
};

typedef struct fs_window_summary {
    uint64_t number;
    farside_flavor_t flavor;
    int rank;
    int size;
    uint64_t bytes;
    unsigned slow_reasons;
    farside_stats_t stats;
} fs_window_summary_t;

enum { FS_REPORTED_WINDOWS = 16 };

/* What is left of freed windows. */
typedef struct fs_history {
    farside_stats_t total;
    fs_window_summary_t busiest[FS_REPORTED_WINDOWS]; /* in descending order */
    int count;
} fs_history_t;

static inline uint64_t fs_stats_operations(const farside_stats_t *stats)
{
    return stats->direct.operations + stats->rdma.operations + stats->frames.operations;
}

FS_INLINE void fs_traffic_count(farside_traffic_t *traffic, int64_t bytes)
{
    traffic->operations++;
    traffic->bytes += (uint64_t)bytes;
}

static inline farside_traffic_t *fs_stats_traffic(farside_stats_t *stats, farside_route_t route)
{
    if (route == FARSIDE_ROUTE_FRAMES)
        return &stats->frames;
    return route == FARSIDE_ROUTE_DIRECT ? &stats->direct : &stats->rdma;
}

#endif
