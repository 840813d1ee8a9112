/**
 * @file
 * @brief Windows: the memory that the ranks of a group expose to each other.
 *
 * Making and freeing a window is collective. If making one fails on any rank it fails on all, with
 * that rank's cause. The memory model is MPI's unified one.
 */
#ifndef FARSIDE_WINDOW_H
#define FARSIDE_WINDOW_H

#include <farside/context.h>
#include <farside/group.h>

/** A window. */
typedef struct farside_win farside_win_t;

/** How many windows a context can have at once. */
#define FARSIDE_MAX_WINDOWS (1 << 24)

/** How a window got its memory. */
typedef enum farside_flavor {
    FARSIDE_FLAVOR_CREATE = 0,   /**< farside_win_create(). */
    FARSIDE_FLAVOR_ALLOCATE = 1, /**< farside_win_allocate(). */
    FARSIDE_FLAVOR_SHARED = 2,   /**< farside_win_allocate_shared(). */
    FARSIDE_FLAVOR_DYNAMIC = 3   /**< farside_win_create_dynamic(). */
} farside_flavor_t;

/** Promises about a window's use, named after MPI's info keys. None changes a result. */
enum farside_win_hints {
    /** Nobody locks this rank's window. Locks cost nothing until used, and work all the same. */
    FARSIDE_HINT_NO_LOCKS = 1 << 0,
    /** `accumulate_ordering=none`: accumulates from one origin may apply in any order. */
    FARSIDE_HINT_UNORDERED_ACCUMULATES = 1 << 1,
    /** `accumulate_ops=same_op`: concurrent accumulates on an element use one operation. */
    FARSIDE_HINT_SAME_OP = 1 << 2,
    /** All ranks expose the same size. */
    FARSIDE_HINT_SAME_SIZE = 1 << 3,
    /** All ranks use the same displacement unit. */
    FARSIDE_HINT_SAME_DISP_UNIT = 1 << 4,
    /** The parts of a shared window need not be adjacent. It counts if every rank gives it. */
    FARSIDE_HINT_SHARED_NONCONTIG = 1 << 5,
    /** Every accumulate and atomic acts on one aligned 4- or 8-byte integer. */
    FARSIDE_HINT_WORD_ATOMICS = 1 << 6,
    /** This rank's origin and result buffers are all host memory, so no driver is asked. */
    FARSIDE_HINT_HOST_ORIGINS = 1 << 7,
    /**
     * This rank's locks guard only its operations on the window. So farside_win_lock() may return
     * before the lock is held, and the request travels with the first operation.
     */
    FARSIDE_HINT_LAZY_LOCKS = 1 << 8
};

/** Flags of a window. They apply to the rank that gives them. */
enum farside_win_flags {
    /**
     * As in MPI, the receiving side of an operation may describe more data than is sent. The start
     * of it is filled, in the order of its type.
     */
    FARSIDE_WIN_PARTIAL_RECEIVES = 1 << 0,
    /**
     * As in MPICH, this rank's memory need not be attached to a dynamic window. An access that lies
     * wholly outside the attachments is served, slowly, if the host memory there is mapped with the
     * permission that it needs; one that lies partly inside is still refused. Regions may overlap,
     * and may be detached without having been attached.
     */
    FARSIDE_WIN_OPTIONAL_ATTACH = 1 << 1
};

/** How many notification counters a window has unless more are asked for. */
#define FARSIDE_DEFAULT_COUNTERS 16
/** How many it can have. */
#define FARSIDE_MAX_COUNTERS (1 << 24)

/** How to make a window. Ranks may differ. */
typedef struct farside_win_options {
    size_t struct_size; /**< `sizeof(farside_win_options_t)`. */
    uint64_t hints;     /**< A set of #farside_win_hints. */
    int64_t alignment;  /**< Of allocated memory: a power of two, or zero. */
    int64_t counters;   /**< Notification counters here; zero for #FARSIDE_DEFAULT_COUNTERS. */
    uint64_t flags;     /**< A set of #farside_win_flags. */
} farside_win_options_t;

/**
 * Exposes @p bytes at @p base, which may be host or device memory, unaligned, or null if @p bytes
 * is zero. Displacements into it count in units of @p disp_unit bytes.
 */
FARSIDE_API farside_status_t farside_win_create(farside_context_t *context,
                                                const farside_group_t *group, void *base,
                                                int64_t bytes, int64_t disp_unit,
                                                const farside_win_options_t *options,
                                                farside_win_t **win);

/**
 * Allocates @p bytes of host memory, which hold zeros, and exposes them. The fastest. A child of
 * `fork` keeps its stores to itself, and sees later changes in the pages that it has not written.
 */
FARSIDE_API farside_status_t farside_win_allocate(farside_context_t *context,
                                                  const farside_group_t *group, int64_t bytes,
                                                  int64_t disp_unit,
                                                  const farside_win_options_t *options, void **base,
                                                  farside_win_t **win);

/**
 * As farside_win_allocate(), for ranks on one host that also load and store each other's memory.
 * The parts are adjacent, in rank order, unless #FARSIDE_HINT_SHARED_NONCONTIG is given. A rank's
 * alignment is then that of the first part that is not empty, as this rank sees it. A child of
 * `fork` shares the memory.
 */
FARSIDE_API farside_status_t farside_win_allocate_shared(farside_context_t *context,
                                                         const farside_group_t *group,
                                                         int64_t bytes, int64_t disp_unit,
                                                         const farside_win_options_t *options,
                                                         void **base, farside_win_t **win);

/** Makes a window to attach memory to. A displacement into it is an address at the target. */
FARSIDE_API farside_status_t farside_win_create_dynamic(farside_context_t *context,
                                                        const farside_group_t *group,
                                                        const farside_win_options_t *options,
                                                        farside_win_t **win);

/**
 * Exposes a region in a dynamic window, locally. Regions may share a page but not a byte. An empty
 * one may start anywhere, any number of times.
 */
FARSIDE_API farside_status_t farside_win_attach(farside_win_t *win, void *base, int64_t bytes);

/** Withdraws the region attached at @p base. No peer uses its key to it afterwards. */
FARSIDE_API farside_status_t farside_win_detach(farside_win_t *win, const void *base);

/**
 * Frees a window, once all ranks have called this. With an epoch still open it returns
 * #FARSIDE_ERR_SYNC and does nothing. After any other error the window is gone all the same. That
 * may be a target's error in an operation that a fence or a complete did not wait for.
 */
FARSIDE_API farside_status_t farside_win_free(farside_win_t *win);

/** In place of a rank: whichever fits. */
#define FARSIDE_ANY_RANK (-1)

/**
 * Where the memory of @p rank is mapped in this process. That is always so in a shared window, and
 * in others for host memory that the direct route reaches; otherwise @p base is null and @p bytes
 * zero. #FARSIDE_ANY_RANK means the lowest rank with such memory.
 */
FARSIDE_API farside_status_t farside_win_shared_query(farside_win_t *win, int rank, void **base,
                                                      int64_t *bytes, int64_t *disp_unit);

/** This rank's part of a window. */
typedef struct farside_win_info {
    size_t struct_size;      /**< `sizeof(farside_win_info_t)`, set by the caller. */
    int rank;                /**< This rank. */
    int size;                /**< The number of ranks. */
    void *base;              /**< Its memory; null in a dynamic window. */
    int64_t bytes;           /**< Its size; zero in a dynamic window. */
    int64_t disp_unit;       /**< Its displacement unit. */
    int64_t counters;        /**< Its number of notification counters. */
    uint64_t hints;          /**< The #farside_win_hints in force. */
    farside_flavor_t flavor; /**< How it was made. */
} farside_win_info_t;

/** Describes this rank's part of a window. */
FARSIDE_API farside_status_t farside_win_query(const farside_win_t *win, farside_win_info_t *info);

#endif
