/*
 * Fake libcuda and libamdhip64, which load in place of the real ones.
 *
 * Device memory faults when the CPU touches it, the lowest free address is reused, work on a stream
 * is not done until someone waits for it, and IPC handles open in other processes. What a real
 * driver leaves undefined ends the process with a message.
 *
 * Loading a kernel, and closing a handle in HIP, waits for the whole device. HIP's streams of one
 * priority share four queues.
 *
 * FAKE_GPU_DEVICES=N sets the number of devices (2). FAKE_GPU_FAIL=CALL makes that call always
 * fail. Tests steer the rest through the symbol `fake_gpu`.
 */
#ifndef FAKE_GPU_H
#define FAKE_GPU_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct fake_gpu_counts {
    atomic_long calls;
    atomic_long queries; /* of pointers */
    atomic_long copies;
    atomic_long pitched_copies;
    atomic_long pageable_copies; /* asynchronous ones, which a real driver stages and blocks on */
    atomic_long copied_bytes;
    atomic_long launches;
    atomic_long synchronisations; /* waits for, and tests of, a stream or an event */
    atomic_long flushes;
    atomic_long opens;
    atomic_long most_queued; /* on one stream */
} fake_gpu_counts_t;

typedef struct fake_gpu {
    int devices;
    bool initialised; /* by cuInit, or by the first call of HIP */
    bool capturing;   /* a graph is being captured, which allocations and waits may spoil */
    bool refuses_pitches;
    bool lacks_peer_access;
    bool xnack;             /* HIP 5 then takes all pageable memory for foreign */
    void (*on_flush)(void); /* of the cards' writes */
    const char
        *seam; /* its allocation acts as two adjacent ones, of which this starts the second */
    int rdma_supported, rdma_ordering, rdma_flush_options; /* CUDA's attributes */

    const char *always_failing; /* a call's name, without a version suffix */
    /* If positive, the call that brings it to zero fails. Calls that undo something never do. */
    atomic_long fail_countdown;
    const char *failed; /* which call that was */

    fake_gpu_counts_t counts;
    atomic_long active_contexts;
    atomic_long live_objects; /* allocations, open handles, streams, events and modules */
    atomic_long queued;
} fake_gpu_t;

extern fake_gpu_t fake_gpu;

/* For a fake library on top. The stream is busy until `step`, which waits call, returns true. */
void fake_gpu_enqueue(void *stream, bool (*step)(void *arg), void *arg);

/* Device memory that another runtime has allocated. HIP frees it. */
void *fake_gpu_alloc_foreign(int ordinal, size_t bytes);

/* Where the CPU can reach these bytes; null unless they lie in one allocation of the fake. */
void *fake_gpu_host_view(const void *device_address, size_t bytes);

#endif
