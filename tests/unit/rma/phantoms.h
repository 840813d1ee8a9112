/*
 * The other ranks of a group of any size, around one real rank 0. They have no contexts: they just
 * answer flushes and queries, and pass barriers, as real ones would.
 */
#ifndef FS_TESTS_PHANTOMS_H
#define FS_TESTS_PHANTOMS_H

#include "cluster.h"
#include "rma/core/protocol.h"

enum { PHANTOM_WINDOW_BYTES = 4096 };

typedef struct phantom_counts {
    int64_t lookups;
    int64_t gathered_bytes; /* from each rank */
    int64_t frames;         /* that they have received */
    int64_t receivers;      /* that have received anything */
} phantom_counts_t;

extern phantom_counts_t phantom_counts;

/* Makes the rank's group one of `size` ranks, with address look-up, for a single window. */
void phantoms_surround(rank_t *self, int size);

/* Sends a frame of records from a phantom, to that window. */
void phantom_send(int rank, const void *frame, size_t bytes);

#endif
