/**
 * @file
 * @brief Epochs and completion, as in MPI: locks and flushes, fence, and post/start/complete/wait.
 *
 * A fault that only the target can see, such as an address that it has not attached, is returned by
 * the next call that completes the operation at the target. farside_win_fence() and
 * farside_win_complete() may return before that, and leave the fault to a later synchronisation or
 * to farside_win_free(). A call that closes an epoch closes it even if it returns a fault; only
 * #FARSIDE_ERR_SYNC, #FARSIDE_ERR_RANK and #FARSIDE_ERR_ARG leave everything as it was.
 */
#ifndef FARSIDE_SYNC_H
#define FARSIDE_SYNC_H

#include <farside/window.h>

/** MPI's assertions, with the same meaning and the same duty to agree between ranks. */
enum farside_assertions {
    FARSIDE_MODE_NOCHECK = 1 << 0,   /**< No conflicting lock; or the post precedes the start. */
    FARSIDE_MODE_NOSTORE = 1 << 1,   /**< No local store since the last synchronisation. */
    FARSIDE_MODE_NOPUT = 1 << 2,     /**< No update of this rank until the next one. */
    FARSIDE_MODE_NOPRECEDE = 1 << 3, /**< The fence completes no operation. */
    FARSIDE_MODE_NOSUCCEED = 1 << 4  /**< The fence opens no epoch. */
};

/** The two kinds of lock. */
typedef enum farside_lock_kind {
    FARSIDE_LOCK_SHARED = 1,   /**< Excludes exclusive locks. */
    FARSIDE_LOCK_EXCLUSIVE = 2 /**< Excludes all others. */
} farside_lock_kind_t;

/**
 * Opens an epoch on @p rank. Locks are granted in the order of asking. The lock is held on return,
 * unless #FARSIDE_MODE_NOCHECK or #FARSIDE_HINT_LAZY_LOCKS is given.
 */
FARSIDE_API farside_status_t farside_win_lock(farside_win_t *win, farside_lock_kind_t kind,
                                              int rank, unsigned assertions);

/** Completes the operations on @p rank, here and there, and releases the lock. */
FARSIDE_API farside_status_t farside_win_unlock(farside_win_t *win, int rank);

/**
 * Opens an epoch with a shared lock on every rank. Other ranks are locked on first use, and such a
 * late request passes waiting exclusive ones after a while.
 */
FARSIDE_API farside_status_t farside_win_lock_all(farside_win_t *win, unsigned assertions);

/** Completes all operations and closes the epoch of farside_win_lock_all(). */
FARSIDE_API farside_status_t farside_win_unlock_all(farside_win_t *win);

/** Under a lock: completes the operations on @p rank, here and there. */
FARSIDE_API farside_status_t farside_win_flush(farside_win_t *win, int rank);

/** Under a lock: completes all operations, here and at their targets. */
FARSIDE_API farside_status_t farside_win_flush_all(farside_win_t *win);

/** Under a lock: makes the buffers of operations on @p rank reusable, or filled. */
FARSIDE_API farside_status_t farside_win_flush_local(farside_win_t *win, int rank);

/** Under a lock: makes the buffers of all operations reusable, or filled. */
FARSIDE_API farside_status_t farside_win_flush_local_all(farside_win_t *win);

/**
 * Orders this rank's loads and stores with operations on its window, in any epoch or none. What has
 * arrived in device memory becomes visible to GPU work that is launched afterwards.
 */
FARSIDE_API farside_status_t farside_win_sync(farside_win_t *win);

/**
 * Collective: ends the epoch since the last fence and opens the next. On return this rank's buffers
 * are reusable or filled, and the operations on its memory have been executed. Between two ranks,
 * its own operations may still be on their way, in order, unless the window is shared or dynamic.
 */
FARSIDE_API farside_status_t farside_win_fence(farside_win_t *win, unsigned assertions);

/** Exposes this rank to @p count distinct origins, which may be none. */
FARSIDE_API farside_status_t farside_win_post(farside_win_t *win, const int *ranks, int count,
                                              unsigned assertions);

/** Opens an epoch on @p count distinct targets. An operation takes effect after its target posts.
 */
FARSIDE_API farside_status_t farside_win_start(farside_win_t *win, const int *ranks, int count,
                                               unsigned assertions);

/**
 * Completes the operations of farside_win_start()'s epoch here, and tells the targets. Those to a
 * target that is known to have posted may still be on their way, in order, unless the window is
 * shared or dynamic.
 */
FARSIDE_API farside_status_t farside_win_complete(farside_win_t *win);

/** Waits until every origin of farside_win_post() has completed, and its data is in place. */
FARSIDE_API farside_status_t farside_win_wait(farside_win_t *win);

/** Acts as farside_win_wait() if that would not block, and says in @p done whether it did. */
FARSIDE_API farside_status_t farside_win_test(farside_win_t *win, bool *done);

#endif
