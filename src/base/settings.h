/* The one table of FARSIDE_* settings. */
#ifndef FS_BASE_SETTINGS_H
#define FS_BASE_SETTINGS_H

#include "base/quantity.h"
#include "base/status.h"

/* X(field, NAME, kind, default, help); settings.c has the kinds. Times are in nanoseconds. */
#define FS_SETTINGS(X) \
    X(routes, "ROUTES", ROUTES, "direct,rdma,frames", \
      "The routes that operations may take, where they apply.") \
    X(progress, "PROGRESS", PROGRESS, "thread", \
      "Whether a helper thread serves windows while the application is outside farside.") \
    X(stats, "STATS", SWITCH, "off", \
      "Print each rank's view of the report, and its windows, when the context is destroyed.") \
    X(report, "REPORT", SWITCH, "off", \
      "Make the preload libraries end the job with one summary over all ranks.") \
    X(disable, "DISABLE", SWITCH, "off", "Leave every window to the MPI library.") \
    X(alltoall, "ALLTOALL", SWITCH, "off", \
      "Make the preload libraries serve persistent all-to-alls from exchange plans.") \
    X(gpu, "GPU", SWITCH, "on", "Look for GPU drivers. When off, all memory must be host memory.") \
    X(xpmem, "XPMEM", SWITCH, "on", \
      "Where the kernel has XPMEM, map the private memory in windows of ranks on the same host.") \
    X(large_pages, "LARGE_PAGES", SWITCH, "on", \
      "Let a thread give large pages to a block of 8MiB or more, while the program fills it.") \
    X(collectives, "COLLECTIVES", SWITCH, "on", "Let exchange plans use NCCL or RCCL.") \
    X(stall_time, "STALL_TIME", TIME, "5min", \
      "After this long a wait logs, once, what it is waiting for. Zero means never.") \
    X(peer_timeout, "PEER_TIMEOUT", TIME, "0", \
      "A rank on another host whose helper thread answers no probe for this long has failed. " \
      "Zero means never.") \
    X(spin_time, "SPIN_TIME", TIME, "50us", \
      "How long a wait polls between two yields of the core, if ranks do not outnumber cores.") \
    X(helper_nap, "HELPER_NAP", TIME, "1ms", \
      "The longest that the helper thread sleeps while the application polls. With peers " \
      "behind UCX it starts at 50us, and grows with the time spent polling.") \
    X(frame_size, "FRAME_SIZE", BUFFER, "auto", \
      "The largest frame sent through UCX, from 4KiB. Automatic: a quarter of the L2 cache up to " \
      "130,000 bytes, and 8,128 on hardware RDMA.") \
    X(ring_size, "RING_SIZE", BUFFER, "auto", \
      "The most bytes of frames on their way to one rank on the same host, from 64KiB. A frame " \
      "is a sixteenth of it, and a rank keeps twice as much for all. Automatic: 1MiB.") \
    X(bounce_size, "BOUNCE_SIZE", BUFFER, "auto", \
      "One bounce buffer of the RDMA route, from 4KiB. Automatic: an eighth of the L2 cache.") \
    X(bounce_total, "BOUNCE_TOTAL", SIZE, "8MiB", "All bounce buffers together.") \
    X(peer_memory, "PEER_MEMORY", SIZE, "64MiB", \
      "What a context holds for all peers together, for each of: answers that wait to leave, " \
      "cached datatypes, and operations that wait for a lock or a post.") \
    X(rdma_run, "RDMA_RUN", SIZE, "2KiB", \
      "A noncontiguous target takes the RDMA route run by run if those are this long on average.") \
    X(eager_ranks, "EAGER_RANKS", COUNT, "1024", \
      "Larger groups take up a rank's address and keys on first use. It must be the same on all " \
      "ranks.")

typedef struct fs_settings {
#define FS_SETTING_FIELD(field, ...) int64_t field;
    FS_SETTINGS(FS_SETTING_FIELD)
#undef FS_SETTING_FIELD
} fs_settings_t;

/* Reads the environment. A bad value is an error; an unknown FARSIDE_* name gets a warning. */
farside_status_t fs_settings_read(fs_settings_t *settings);

static inline bool fs_route_allowed(const fs_settings_t *settings, farside_route_t route)
{
    return settings->routes & (1 << route);
}

/* UCX's put and get are then used even where frames would do better, such as on one host. */
static inline bool fs_rdma_is_forced(const fs_settings_t *settings)
{
    return fs_route_allowed(settings, FARSIDE_ROUTE_RDMA) &&
           !fs_route_allowed(settings, FARSIDE_ROUTE_FRAMES);
}

/* A variable that belongs to other software, or null. */
const char *fs_environment(const char *name);

#endif
