/**
 * @file
 * @brief Contexts, progress, and memory that other ranks on the host can map.
 */
#ifndef FARSIDE_CONTEXT_H
#define FARSIDE_CONTEXT_H

#include <farside/status.h>

/** One process's connection to its peers. All of its windows share it. */
typedef struct farside_context farside_context_t;

/** Flags of a context. */
enum farside_context_flags {
    /** Any thread may make any call at any time. Without it, one thread calls at a time. */
    FARSIDE_CONTEXT_THREADS = 1 << 0,
    /** Start no helper thread: windows are served only while the process is inside farside. */
    FARSIDE_CONTEXT_MANUAL_PROGRESS = 1 << 1
};

/** How to make a context. */
typedef struct farside_context_options {
    size_t struct_size; /**< `sizeof(farside_context_options_t)`. */
    uint64_t flags;     /**< A set of #farside_context_flags. */
    /**
     * Called now and then while a call waits, so that the host can move its own traffic. It runs
     * on the waiting thread with no lock held. Of farside it may call only farside_progress(), and
     * farside_exchange_progress() if that is kept from coming back here.
     */
    void (*idle)(void *arg);
    void *idle_arg; /**< Passed to #idle. */
    /**
     * How many ranks the job has, by which UCX chooses a transport that scales. It is the same on
     * all ranks. Zero stands for a small job.
     */
    int64_t job_size;
} farside_context_options_t;

/**
 * Makes a context, locally, and reads the `FARSIDE_*` settings. This is cheap: UCX and the helper
 * thread start with the first window. A child of `fork` may use its parent's context only for
 * farside_alloc() and farside_free().
 */
FARSIDE_API farside_status_t farside_context_create(const farside_context_options_t *options,
                                                    farside_context_t **context);

/**
 * Destroys a context, locally, with all memory from farside_alloc(). Fails with #FARSIDE_ERR_SYNC
 * while it has windows.
 */
FARSIDE_API farside_status_t farside_context_destroy(farside_context_t *context);

/**
 * The bytes by which peers reach this context, for a host that offers farside_group_t::lookup.
 * They belong to the context and last as long as it does. It starts UCX's worker, which listens on
 * the network.
 */
FARSIDE_API farside_status_t farside_context_address(farside_context_t *context,
                                                     const void **address, size_t *bytes);

/**
 * Serves peers, sends what is batched and runs completion callbacks, without waiting for anything.
 * A host calls it from its own progress loop. When ranks outnumber cores and there has long been
 * nothing to do, it gives up the core for a moment.
 *
 * @param context  The context.
 * @param busy     If not null, receives whether there was any work.
 */
FARSIDE_API farside_status_t farside_progress(farside_context_t *context, bool *busy);

/**
 * Allocates host memory that same-host ranks can map, so that a window created over it, or a
 * region attached from it, is reached by plain loads and stores. Its contents are undefined.
 * A child of `fork` gets a copy of its touched pages, for which the parent waits.
 *
 * @param context    The context whose windows will expose it.
 * @param bytes      May be zero.
 * @param alignment  A power of two, or zero. The memory is aligned to 64 bytes at least.
 * @param memory     Receives the address, to be given to farside_free().
 */
FARSIDE_API farside_status_t farside_alloc(farside_context_t *context, int64_t bytes,
                                           int64_t alignment, void **memory);

/** Frees memory from farside_alloc(). Null is ignored; other pointers give #FARSIDE_ERR_ARG. */
FARSIDE_API farside_status_t farside_free(farside_context_t *context, void *memory);

#endif
