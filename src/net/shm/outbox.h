/*
 * The shared memory in which a process puts its long frames for readers on this host. Blocks are
 * taken in a circle, past those that are still unread, so a stopped reader holds up nobody else.
 */
#ifndef FS_NET_SHM_OUTBOX_H
#define FS_NET_SHM_OUTBOX_H

#include "base/bytes.h"
#include "base/list.h"

typedef struct fs_block {
    fs_list_t node; /* while it is taken, in the order of offsets */
    uint32_t offset;
    uint32_t bytes;
    /* It is free once its reader has consumed more cells than `number`. */
    uint64_t number;
    struct fs_reading *reading;
} fs_block_t;

/* How far a reader has got. */
typedef struct fs_reading {
    const _Atomic uint64_t *consumed;
    uint64_t seen; /* when that was last read, which costs a cache miss */
} fs_reading_t;

typedef struct fs_outbox {
    char *memory;
    uint32_t bytes; /* zero if there is none */
    fs_list_t blocks;
    fs_block_t cursor;  /* an empty block among them, where the next search starts */
    size_t open_bytes;  /* in blocks that are still being written */
    size_t short_bytes; /* of the short frames in a row since the cursor was last put back */
} fs_outbox_t;

void fs_outbox_init(fs_outbox_t *outbox, char *memory, uint32_t bytes);

static inline bool fs_reading_has_passed(fs_reading_t *reading, uint64_t number)
{
    if (reading->seen <= number)
        reading->seen = atomic_load_explicit(reading->consumed, memory_order_acquire);
    return reading->seen > number;
}

/* Finds whole cache lines for a block whose `reading` is set. False if there is no room. */
bool fs_outbox_take(fs_outbox_t *outbox, fs_block_t *block, size_t bytes);

/* Gives back the end of a block. */
void fs_outbox_shorten(fs_outbox_t *outbox, fs_block_t *block, size_t bytes);

/* After a short frame: the next is likely as long, and should not wait for its lines. */
void fs_outbox_prefetch(const fs_outbox_t *outbox, size_t bytes);

#endif
