/* Counts and fails the library's allocations, which the linker sends through allocations.c. */
#ifndef FS_TESTS_ALLOCATIONS_H
#define FS_TESTS_ALLOCATIONS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct allocations {
    int64_t made;
    int64_t live;
    int64_t live_bytes;
    int64_t peak_bytes; /* a test may reset it */
    int64_t fail_in;    /* if positive, counts down to the one that fails */
} allocations_t;

extern allocations_t allocations;

/* Stops failing allocations, and says whether the chosen one was reached. */
static inline bool allocation_failed(void)
{
    bool reached = allocations.fail_in == 0;
    allocations.fail_in = 0;
    return reached;
}

/* For tests and fakes: zeroed memory that is neither counted nor refused. */
void *untracked_alloc(uint64_t bytes);
void untracked_free(void *memory);

#endif
