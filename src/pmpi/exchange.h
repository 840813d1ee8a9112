/*
 * Persistent all-to-alls that a plan serves. The program holds the host's own request, which is
 * never started and so is to the host an inactive one. While the plan runs, a call that tests or
 * waits finds a request of ours in its place.
 */
#ifndef FS_PMPI_EXCHANGE_H
#define FS_PMPI_EXCHANGE_H

#include <farside/exchange.h>

#include "pmpi/runtime.h"

typedef struct fs_served fs_served_t;

/* How many requests are served, and how many of those have been started and not yet finished. */
extern FS_HIDDEN atomic_int fs_exchanges_served, fs_exchanges_running;

/* Room for one more, so that a rank can vote on it; null if there is no memory. */
fs_served_t *fs_served_new(MPI_Request request, MPI_Comm comm);

/* Gives it its plan, and one count of the runtime's windows. With null it is dropped. */
void fs_served_adopt(fs_served_t *served, farside_exchange_t *plan);

/* Whether a request goes through NCCL or RCCL. */
bool fs_exchanges_use_collectives(void);

/* Retires the plan of a request that is about to be freed, if it has one. */
void fs_exchange_forget(MPI_Request request);
void fs_exchanges_forget_all(void);

/* Returns the requests that it has replaced, for the second to put back; null if there are none. */
fs_served_t *fs_exchanges_swap_in(int count, const MPI_Request *requests);
void fs_exchanges_swap_out(fs_served_t *swapped);

/* For the top of such a call, which `again` repeats. */
#define FS_WITH_EXCHANGES(count, requests, again) \
    do { \
        fs_served_t *swapped; \
        if (FS_UNLIKELY(atomic_load_explicit(&fs_exchanges_running, memory_order_relaxed)) && \
            (swapped = fs_exchanges_swap_in(count, requests))) { \
            int outcome = again; \
            fs_exchanges_swap_out(swapped); \
            return outcome; \
        } \
    } while (0)

#endif
