/*
 * Persistent all-to-alls that have a plan, or may get one. The program holds the host's own
 * request, because Open MPI's Fortran bindings look inside it. That is not started once there is a
 * plan, and MPICH would wait for it for ever. So a call that tests or waits finds a stand-in: a
 * request of ours during a run, or else null.
 */
#ifndef FS_PMPI_EXCHANGE_H
#define FS_PMPI_EXCHANGE_H

#include "pmpi/handover.h"
#include "pmpi/runtime.h"

typedef struct fs_served fs_served_t;

/* How many requests are served. */
extern FS_HIDDEN atomic_int fs_exchanges_served;

/* Puts the host's `request` in the charge of a handover, which the caller fills in. Null without
 * memory. */
fs_handover_t *fs_exchange_add(MPI_Request request);

/* Retires the plan of a request that is about to be freed, if it has one. */
void fs_exchange_forget(MPI_Request request);
void fs_exchanges_forget_all(void);

/* Waits for the votes and set-ups that freed requests have left: on `*comm`, or with null on any.
 */
void fs_exchanges_finish(const MPI_Comm *comm);

/* The stand-in of a served request; any other is its own. */
MPI_Request fs_exchange_stand_in(MPI_Request request);

/* A copy of an array of requests, with stand-ins. */
typedef struct fs_swap {
    int count;
    MPI_Request *originals, *requests;
    fs_served_t *served[];
} fs_swap_t;

bool fs_exchanges_among(int count, const MPI_Request *requests);

/* Without memory it raises an error, and returns null. */
fs_swap_t *fs_exchanges_swap_in(const char *call, int count, const MPI_Request *requests);

/* Hands back what has happened to the copy, and frees it. */
void fs_exchanges_swap_out(fs_swap_t *swap);

/* For the top of a call that tests or waits. `again` repeats it, and `array` is then the copy. */
#define FS_WITH_EXCHANGES(count, array, again) \
    do { \
        if (FS_UNLIKELY(atomic_load_explicit(&fs_exchanges_served, memory_order_relaxed)) && \
            fs_exchanges_among(count, array)) { \
            fs_swap_t *swap = fs_exchanges_swap_in(__func__, count, array); \
            if (!swap) \
                return MPI_ERR_NO_MEM; \
            (array) = swap->requests; \
            int outcome = again; \
            fs_exchanges_swap_out(swap); \
            return outcome; \
        } \
    } while (0)

#endif
