/*
 * Copies that are started now and finished later, so that many cost one synchronisation. They run
 * in order with each other, and with the waiting calls of memory.h on the same device.
 */
#ifndef FS_GPU_QUEUE_H
#define FS_GPU_QUEUE_H

#include "gpu/memory.h"

/* Host memory up to this size goes through pinned memory; beyond, it has to be pinned itself. */
enum { FS_LARGEST_STAGED = 64 << 10 };

/* One caller's unfinished copies, which have numbers in this range. Zero is empty. */
typedef struct fs_device_queue {
    struct fs_engine *engine;
    uint64_t first;
    uint64_t last;
} fs_device_queue_t;

/*
 * As fs_device_copy. A host source that is staged has been read on return; all else is in use
 * until the copy has finished. It never waits: false means that the caller must finish the queue
 * and use fs_device_copy, which also reports any error.
 */
bool fs_device_enqueue(fs_device_queue_t *queue, const fs_buffer_t *to, int64_t to_position,
                       const fs_buffer_t *from, int64_t from_position, int64_t bytes);

/* Each takes the finished copies off a queue that is not empty, and returns their error. */
farside_status_t fs_device_queue_test(fs_device_queue_t *queue);
farside_status_t fs_device_queue_finish(fs_device_queue_t *queue);

/* `number` was once the queue's `last`. */
static inline bool fs_device_queue_has_passed(const fs_device_queue_t *queue, uint64_t number)
{
    return !queue->engine || queue->first > number || queue->last < number;
}

#endif
