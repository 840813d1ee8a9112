/**
 * @file
 * @brief Exchange plans: an all-to-all with a layout for each peer, made once and run many times.
 *
 * A run does what `MPI_Alltoallw` does. It uses NCCL or RCCL if every rank has a GPU to itself, and
 * otherwise notified puts straight into the receive buffers. One thread at a time may use a plan.
 */
#ifndef FARSIDE_EXCHANGE_H
#define FARSIDE_EXCHANGE_H

#include <farside/context.h>
#include <farside/group.h>
#include <farside/type.h>

/** A plan. */
typedef struct farside_exchange farside_exchange_t;

/** The part of a buffer that goes to one peer, or comes from it. All zero is an empty block. */
typedef struct farside_exchange_block {
    int64_t offset_bytes;       /**< Where the first copy of #type starts in the buffer. */
    int64_t count;              /**< How many copies. */
    const farside_type_t *type; /**< Of any layout; it may be freed once the plan is made. */
} farside_exchange_block_t;

/** How to make a plan. Ranks may differ. */
typedef struct farside_exchange_options {
    size_t struct_size; /**< `sizeof(farside_exchange_options_t)`. */
    uint64_t flags;     /**< A set of #farside_exchange_flags. */
} farside_exchange_options_t;

/** Flags of a plan. */
enum farside_exchange_flags {
    /** Do not use a collective library. If one rank says so, none does. */
    FARSIDE_EXCHANGE_NO_COLLECTIVES = 1 << 0,
    /** The plan may end by farside_exchange_retire(). If one rank says so, all must. */
    FARSIDE_EXCHANGE_RETIRES = 1 << 1
};

/**
 * Makes a plan, collectively. If that fails on any rank, or a block's size differs from that of its
 * counterpart (#FARSIDE_ERR_SIZE), it fails on all.
 *
 * The buffers are host or device memory, and must last as long as the plan. A receive block may
 * share no byte with any other block. Host receive buffers are fastest from farside_alloc().
 *
 * @param context         The context, which must outlive the plan.
 * @param group           The ranks that take part.
 * @param send            The send buffer.
 * @param send_blocks     For each rank of the group, this one included: what is sent to it.
 * @param receive         The receive buffer.
 * @param receive_blocks  For each rank: where its data goes.
 * @param options         May be null.
 * @param plan            Receives the plan.
 */
FARSIDE_API farside_status_t farside_exchange_create(farside_context_t *context,
                                                     const farside_group_t *group, const void *send,
                                                     const farside_exchange_block_t *send_blocks,
                                                     void *receive,
                                                     const farside_exchange_block_t *receive_blocks,
                                                     const farside_exchange_options_t *options,
                                                     farside_exchange_t **plan);

/**
 * Begins a run, without waiting for a peer. GPU work on the buffers must have finished. They belong
 * to farside until farside_exchange_wait() returns; no peer writes to them outside that time.
 *
 * Ranks start the plans that they share in the same order; under NCCL or RCCL, all ranks make and
 * start all plans in one order. Data for a peer that starts later leaves when this rank tests or
 * waits for any plan, in farside_exchange_progress(), or else on the helper thread.
 */
FARSIDE_API farside_status_t farside_exchange_start(farside_exchange_t *plan);

/**
 * Ends a run: the send buffer is reusable and the receive buffer is filled. Without a run it
 * returns #FARSIDE_ERR_SYNC. Once a run has failed, on any rank, the plan can only be freed, and
 * the buffers belong to farside until then.
 */
FARSIDE_API farside_status_t farside_exchange_wait(farside_exchange_t *plan);

/**
 * Moves a run on, and acts as farside_exchange_wait() if that would not block. It says in @p done
 * whether it did, also when the run has failed.
 */
FARSIDE_API farside_status_t farside_exchange_test(farside_exchange_t *plan, bool *done);

/**
 * Sends the blocks of all started runs whose receivers have started since. A host calls it from its
 * own progress loop, beside farside_progress() and from any thread that may call that. Like a put,
 * it may wait for room, and call farside_context_options_t::idle meanwhile. A run that fails here
 * reports that at its end.
 */
FARSIDE_API farside_status_t farside_exchange_progress(farside_context_t *context);

/** farside_exchange_start(), then farside_exchange_wait(). Runs may follow back to back. */
FARSIDE_API farside_status_t farside_exchange_run(farside_exchange_t *plan);

/**
 * Frees a plan, collectively. Null is ignored. During a run it returns #FARSIDE_ERR_SYNC and does
 * nothing. After any other error the plan is gone all the same.
 */
FARSIDE_API farside_status_t farside_exchange_free(farside_exchange_t *plan);

/**
 * Ends a plan that was made with #FARSIDE_EXCHANGE_RETIRES, in place of farside_exchange_free(). It
 * does not wait for the other ranks, which do the same in their own time and in any order. The
 * buffers are free at once. The rest goes in a later call, or in farside_context_destroy(), which
 * waits until the plan's peers have retired it too.
 */
FARSIDE_API farside_status_t farside_exchange_retire(farside_exchange_t *plan);

/**
 * Memory of the same kind as that at @p like, on which to time a plan without touching its real
 * buffers: on that device, from farside_alloc(), or plain. Its contents are undefined.
 */
FARSIDE_API farside_status_t farside_scratch_alloc(farside_context_t *context, const void *like,
                                                   int64_t bytes, void **memory, bool *on_device);

/** Frees such memory. Null is ignored. */
FARSIDE_API void farside_scratch_free(farside_context_t *context, void *memory);

/**
 * Says whether the byte at @p address is device or managed memory, so that a host without GPU
 * support can tell when it needs a plan. It starts neither UCX nor the helper thread.
 */
FARSIDE_API farside_status_t farside_is_on_device(farside_context_t *context, const void *address,
                                                  bool *on_device);

/**
 * Copies a block of the buffer @p from to the same place in @p to. Either may be device memory, so
 * a host without GPU support can carry a run itself. It starts neither UCX nor the helper thread.
 */
FARSIDE_API farside_status_t farside_exchange_copy_block(farside_context_t *context, void *to,
                                                         const void *from,
                                                         const farside_exchange_block_t *block);

/** What carries a plan's data. All of its ranks have the same. */
typedef enum farside_exchange_backend {
    FARSIDE_EXCHANGE_RMA = 0,  /**< farside's notified puts. */
    FARSIDE_EXCHANGE_NCCL = 1, /**< NVIDIA's collective library. */
    FARSIDE_EXCHANGE_RCCL = 2  /**< AMD's collective library. */
} farside_exchange_backend_t;

/** What a plan does. The strings last as long as the plan. */
typedef struct farside_exchange_info {
    size_t struct_size;                 /**< Its `sizeof`, set by the caller. */
    int64_t send_bytes;                 /**< What this rank sends in a run, to itself too. */
    int64_t receive_bytes;              /**< What it receives. */
    const char *backend_name;           /**< "rma", "nccl" or "rccl". */
    const char *reason;                 /**< Why that back end, for people. */
    farside_exchange_backend_t backend; /**< The back end. */
} farside_exchange_info_t;

/** Describes a plan. */
FARSIDE_API farside_status_t farside_exchange_query(const farside_exchange_t *plan,
                                                    farside_exchange_info_t *info);

#endif
