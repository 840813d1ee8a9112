/**
 * @file
 * @brief Looking inside: routes, counters, settings, and what this build found on this machine.
 */
#ifndef FARSIDE_INSPECT_H
#define FARSIDE_INSPECT_H

#include <farside/window.h>

/** The ways to a target's memory. */
typedef enum farside_route {
    FARSIDE_ROUTE_DIRECT = 0, /**< It is mapped here: plain copies. */
    FARSIDE_ROUTE_RDMA = 1,   /**< UCX's put, get and atomics. */
    FARSIDE_ROUTE_FRAMES = 2  /**< Batched records that the target executes. */
} farside_route_t;

/** The name of a route, as `FARSIDE_ROUTES` spells it. */
FARSIDE_API const char *farside_route_name(farside_route_t route);

/**
 * The route that a contiguous put or get at @p disp on @p rank takes. It needs no epoch, and may
 * connect to that rank.
 */
FARSIDE_API farside_status_t farside_win_route(farside_win_t *win, int rank, int64_t disp,
                                               farside_route_t *route);

/**
 * Counts the ranks that this one can share memory with, itself included. Ranks whose addresses
 * come from farside_group_t::lookup count only once they have been used.
 */
FARSIDE_API farside_status_t farside_win_neighbours(farside_win_t *win, int *count);

/** What one route carried from this rank. */
typedef struct farside_traffic {
    uint64_t operations; /**< Puts, gets, accumulates and atomics. */
    uint64_t bytes;      /**< Their size at the target. */
    uint64_t wait_ns;    /**< Time spent waiting for them, measured under `FARSIDE_STATS`. */
} farside_traffic_t;

/** What this rank has done. */
typedef struct farside_stats {
    size_t struct_size;       /**< `sizeof(farside_stats_t)`, set by the caller. */
    farside_traffic_t direct; /**< #FARSIDE_ROUTE_DIRECT. */
    farside_traffic_t rdma;   /**< #FARSIDE_ROUTE_RDMA. */
    farside_traffic_t frames; /**< #FARSIDE_ROUTE_FRAMES. */
    uint64_t ucx_atomics;     /**< Operations of #rdma that were UCX's atomics. */
    uint64_t sync_wait_ns;    /**< Waiting for locks, fences, posts and counters, likewise. */
    uint64_t windows;         /**< Windows made. */
    uint64_t frames_sent;     /**< Messages of the whole context, replies and signals included. */
    uint64_t endpoints;       /**< UCX endpoints that the whole context has opened. */
    /** Operations of #frames that this rank did itself, by cross-memory attach. */
    uint64_t single_copies;
} farside_stats_t;

/** The counters of one window. */
FARSIDE_API farside_status_t farside_win_stats(farside_win_t *win, farside_stats_t *stats);

/** The counters of all windows of a context, the freed ones included. */
FARSIDE_API farside_status_t farside_context_stats(farside_context_t *context,
                                                   farside_stats_t *stats);

/** One `FARSIDE_*` environment variable. The strings last until the visitor returns. */
typedef struct farside_setting {
    const char *name;          /**< Such as "FARSIDE_ROUTES". */
    const char *value;         /**< The value in force, in its usual spelling ("on", "64KiB"). */
    const char *default_value; /**< Its value when it is not set. */
    const char *takes;         /**< What it accepts. */
    const char *help;          /**< What it does. */
} farside_setting_t;

/** Reads the environment and shows every setting to @p visit. It fails if a value is bad. */
FARSIDE_API farside_status_t farside_settings_visit(void (*visit)(void *arg,
                                                                  const farside_setting_t *setting),
                                                    void *arg);

/**
 * Starts UCX and tells @p visit, as text for people, what the context found: versions, transports,
 * GPU back ends (or why one is missing), topology, and the sizes derived from them.
 */
FARSIDE_API farside_status_t farside_context_describe(
    farside_context_t *context,
    void (*visit)(void *arg, const char *section, const char *key, const char *value), void *arg);

#endif
