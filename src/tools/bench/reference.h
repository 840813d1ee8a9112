/* The same bytes moved inside one process, the way a program would without farside. */
#ifndef FS_BENCH_REFERENCE_H
#define FS_BENCH_REFERENCE_H

#include "layout.h"

typedef struct reference_side {
    const layout_t *layout;
    buffer_t memory;
    buffer_t staging; /* pinned, for device memory that the CPU has to work on */
} reference_side_t;

typedef struct reference {
    const bench_t *bench;
    reference_side_t from;
    reference_side_t to;
    int64_t messages;
    bool adds; /* doubles, where otherwise it copies */
    bool staged;
    const char *name;
    const char *heading;
} reference_t;

/* `layouts` has one for each side, and `from` says which side is read. Only origins take part. */
reference_t reference_create(const bench_t *bench, const layout_t *layouts, side_t from,
                             int64_t messages, bool adds);
void reference_destroy(reference_t *reference);

/* For a timing_t: an iteration moves every message once. */
void reference_run(void *arg, int64_t iterations);

#endif
