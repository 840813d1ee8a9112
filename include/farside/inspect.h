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

/** Operations are also counted by size: below 64 bytes, below 4 KiB, below 256 KiB, and the rest.
 */
#define FARSIDE_SIZE_CLASSES 4

/** What one route carried, by size. */
typedef struct farside_sizes {
    uint64_t operations[FARSIDE_SIZE_CLASSES]; /**< As in #farside_traffic_t. */
    uint64_t bytes[FARSIDE_SIZE_CLASSES];      /**< Likewise. */
} farside_sizes_t;

/** What this rank has done. */
typedef struct farside_stats {
    size_t struct_size;       /**< `sizeof(farside_stats_t)`, set by the caller. */
    farside_traffic_t direct; /**< #FARSIDE_ROUTE_DIRECT. */
    farside_traffic_t rdma;   /**< #FARSIDE_ROUTE_RDMA. */
    farside_traffic_t frames; /**< #FARSIDE_ROUTE_FRAMES. */
    uint64_t ucx_atomics;     /**< Zero: no route uses UCX's atomics. */
    uint64_t sync_wait_ns;    /**< Waiting for locks, fences, posts and counters, likewise. */
    uint64_t windows;         /**< Windows made. */
    uint64_t frames_sent;     /**< Messages of the whole context, replies and signals included. */
    uint64_t endpoints;       /**< UCX endpoints that the whole context has opened. */
    /** Operations of #frames done by cross-memory attach instead, as their target was away. */
    uint64_t single_copies;
    farside_sizes_t sizes[FARSIDE_ROUTE_FRAMES + 1]; /**< By #farside_route_t. */
    uint64_t waits; /**< How often it has waited, measured under `FARSIDE_STATS`. */
} farside_stats_t;

/** The counters of one window. */
FARSIDE_API farside_status_t farside_win_stats(farside_win_t *win, farside_stats_t *stats);

/** The counters of all windows of a context, the freed ones included. */
FARSIDE_API farside_status_t farside_context_stats(farside_context_t *context,
                                                   farside_stats_t *stats);

/** A wait of a millisecond or more, which may still go on. */
typedef struct farside_wait {
    uint64_t ns;     /**< How long it has lasted; zero if there is no such wait. */
    int rank;        /**< Of the process that waits, in the window. */
    int target;      /**< The rank that it waits for, or #FARSIDE_ANY_RANK. */
    char what[48];   /**< Such as "a lock". */
    char window[80]; /**< As in messages: its name in quotes, or else its number. */
} farside_wait_t;

/** Why a context's operations took as long as they did. The texts are for people. */
typedef struct farside_diagnosis {
    size_t struct_size;        /**< `sizeof(farside_diagnosis_t)`, set by the caller. */
    farside_wait_t longest[3]; /**< From the longest on. */
    char advice[200];          /**< The change that would speed up most waiting; may be empty. */
    uint64_t advice_ns;        /**< That waiting, measured under `FARSIDE_STATS`. */
    char transports[160];      /**< UCX's that it has connected by, such as "tcp/eth0". */
} farside_diagnosis_t;

/** Looks back on all windows of a context, the freed ones included. */
FARSIDE_API farside_status_t farside_context_diagnose(farside_context_t *context,
                                                      farside_diagnosis_t *diagnosis);

/**
 * Has farside's messages call the window by the string at @p name. That is not copied: the caller
 * may change it, and keeps it until the window is freed. Null or an empty string means no name.
 */
FARSIDE_API farside_status_t farside_win_set_name(farside_win_t *win, const char *name);

/**
 * For a host that runs a collective of its own in order to make a window: it passes the group
 * before, and null after, and a stall in between is logged like one of farside's.
 */
FARSIDE_API void farside_context_watch_creation(farside_context_t *context,
                                                const farside_group_t *group);

/** Writes one line to standard error as farside does, marked with the host and the process. */
FARSIDE_API void farside_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/** The GPU back ends that this build has, out of "cuda" and "hip", with spaces between. */
FARSIDE_API const char *farside_gpu_backends(void);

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
