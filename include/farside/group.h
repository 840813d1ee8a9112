/**
 * @file
 * @brief How a host describes the ranks that share a window.
 */
#ifndef FARSIDE_GROUP_H
#define FARSIDE_GROUP_H

#include <farside/version.h>

/** No context address is longer than this. */
#define FARSIDE_MAX_ADDRESS_BYTES 32768

/**
 * A set of ranks, such as an MPI communicator. Each has a context of its own. Callbacks run on the
 * thread that called farside, with no lock held, and return zero for success.
 */
typedef struct farside_group {
    size_t struct_size; /**< `sizeof(farside_group_t)`. */
    int rank;           /**< This process, from 0 to #size - 1. */
    int size;           /**< The number of ranks. */
    /**
     * Gathers @p bytes from every rank into @p all, in rank order, on every rank. It is used only
     * inside the collective call that was given the group. Under manual progress it must call
     * farside_progress() while it waits, if other windows may be in use.
     */
    int (*allgather)(void *arg, const void *mine, void *all, size_t bytes);
    void *arg; /**< Passed to the callbacks. */
    /**
     * Optional, on all ranks or none: copies the farside_context_address() of @p rank into
     * @p address, which has room for #FARSIDE_MAX_ADDRESS_BYTES, and sets @p bytes. Addresses are
     * then fetched on first use instead of gathered, so this and #arg must outlive the window.
     */
    int (*lookup)(void *arg, int rank, void *address, size_t *bytes);
} farside_group_t;

#endif
