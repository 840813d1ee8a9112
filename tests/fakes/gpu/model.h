/* The machine behind both fakes. cuda.c and hip.c give it their vendor's face. */
#ifndef FAKE_GPU_MODEL_H
#define FAKE_GPU_MODEL_H

#include <stdint.h>

#include "fake_gpu.h"
#include "gpu/kernel/job.h"

#pragma GCC visibility push(hidden)

enum { MAX_DEVICES = 8, HANDLE_BYTES = 64 };

/* Both vendors number these alike. */
typedef enum outcome {
    DONE = 0,
    BAD_VALUE = 1,
    NO_MEMORY = 2,
    BAD_CONTEXT = 201,
    NO_PEER_ACCESS = 217,
    BAD_HANDLE = 400,
    NOT_READY = 600
} outcome_t;

typedef struct context {
    int ordinal;
    bool active;
    int references;
} context_t;

typedef enum residence { ON_DEVICE, POOLED, MANAGED, PINNED, IMPORTED, FOREIGN } residence_t;

typedef struct block {
    struct block *next;
    char *base;
    size_t bytes;
    uint64_t id;
    residence_t residence;
    context_t *context;
} block_t;

/* control.c */
extern _Thread_local bool capture_is_relaxed;
__attribute__((format(printf, 1, 2))) _Noreturn void misuse(const char *format, ...);
bool always_fails(const char *call);
/* Counts the call, and says whether it is to fail. */
bool is_to_fail(const char *call);
void check_not_capturing(const char *what);
void activate(context_t *context);
void reset(context_t *context);

/* memory.c */
outcome_t memory_alloc(context_t *context, residence_t residence, size_t bytes, void **memory);
outcome_t memory_free(void *memory, bool pinned);
void memory_reset(const context_t *context);
/* Null for memory that the fake does not know. */
const block_t *memory_find(const void *address);
/* Pageable memory is its own view. Null if the bytes leave their allocation. */
char *memory_view(const void *address, size_t bytes);
bool memory_range(const void *address, char **base, size_t *bytes);
outcome_t memory_export(const void *base, char *handle);
outcome_t memory_open(context_t *context, const char *handle, void **memory);
outcome_t memory_close(const context_t *context, void *memory);

/* stream.c. A null stream is the default one, which works at once. */
typedef enum object_kind { STREAM, EVENT, MODULE } object_kind_t;
void *object_create(context_t *context, object_kind_t kind);
void object_destroy(void *handle, object_kind_t kind);
void objects_reset(const context_t *context);
outcome_t stream_copy(void *stream, void *to, const void *from, size_t bytes);
outcome_t stream_copy_rows(void *stream, void *to, size_t to_pitch, const void *from,
                           size_t from_pitch, size_t width, size_t rows);
outcome_t stream_launch(const context_t *context, void *stream, void *module, const fs_job_t *job,
                        size_t blocks, size_t block_threads);
/* It then runs nothing while an earlier stream of that queue has a kernel that waits. */
void stream_share_queue(void *stream, int queue);
outcome_t stream_test(void *stream);
void stream_wait(void *stream);
void context_wait(const context_t *context);
outcome_t event_record(void *event, void *stream);
outcome_t event_test(void *event);
void event_wait(void *event);

/* kernel.c */
void kernel_run(const context_t *context, const fs_job_t *job, size_t threads);

#pragma GCC visibility pop

#endif
