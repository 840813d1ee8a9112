/* What the MPI around the library does: its barriers, its allgather and its addresses. */
#ifndef SIM_HOST_H
#define SIM_HOST_H

#include <farside/farside.h>

#include "scheduler.h"

/* It opens, for good, when so many have arrived. */
typedef struct latch {
    int missing;
    fs_list_t waiters;
} latch_t;

/* One rank's view. */
typedef struct host {
    farside_context_t *context;
    bool polls; /* while it waits; otherwise it computes, and leaves all to the helper thread */
    void *address;
    size_t address_bytes;
} host_t;

/* A member's handle on a group. */
typedef struct seat {
    host_t *host;
    host_t *const *hosts; /* of all members */
    int rank;
    int size;
    struct gather **next_gather; /* at first, the same null pointer for all members */
} seat_t;

void latch_init(latch_t *latch, int count);
void latch_arrive(latch_t *latch);
void latch_await(latch_t *latch, const host_t *host, const char *what);
void host_barrier(latch_t *latch, const host_t *host);

/* One turn of the host's progress loop. */
void host_poll(const host_t *host);

void host_start(host_t *host, uint64_t flags, bool publishes_address);
farside_group_t host_group(seat_t *seat, bool looks_up);

#endif
