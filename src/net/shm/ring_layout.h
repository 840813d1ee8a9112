/*
 * What the processes of one host share to pass frames. Each has a mailbox in its heap: a head, an
 * outbox that holds the long frames that it writes, and a ring for each process that writes to it.
 * A ring is one page, so a mailbox stays small however many ranks the host has.
 */
#ifndef FS_NET_SHM_RING_LAYOUT_H
#define FS_NET_SHM_RING_LAYOUT_H

#include "base/resources.h"
#include "net/peer.h"

enum {
    FS_RING_BYTES = 4096,
    FS_RING_CELLS = 30,
    FS_DOORBELLS = 64,
    FS_MOST_RINGS = 64 * FS_DOORBELLS,
    FS_FRAMES_IN_FLIGHT = 16 /* of the largest size, in the bytes that one reader may hold */
};

typedef struct fs_mailbox_head {
    _Alignas(2 * FS_CACHE_LINE) _Atomic uint64_t rung; /* a bit for each word of `doorbells` */
    _Alignas(2 * FS_CACHE_LINE) atomic_bool sleeping;
    _Alignas(2 * FS_CACHE_LINE) _Atomic int64_t polled_at; /* by the owner's application */
    /* A bit for each ring: it has frames and is not being watched; it has a writer. */
    _Alignas(2 * FS_CACHE_LINE) _Atomic uint64_t doorbells[FS_DOORBELLS];
    _Atomic uint64_t claimed[FS_DOORBELLS];
    _Atomic int64_t segment; /* the owner's, of XPMEM, if positive */
} fs_mailbox_head_t;

/* The low half of a cell's header is one more than its number; the high half is these. */
enum fs_cell_flags {
    FS_CELL_LENGTH = (1 << 28) - 1,
    FS_CELL_IN_OUTBOX = 1 << 28, /* the body is the frame's offset in the writer's outbox */
    FS_CELL_CONTINUES = 1 << 29, /* the outbox was full, so the frame comes cell by cell */
    FS_CELL_GREETS = 1 << 30     /* the frame is the writer's address, with its worker's */
};

typedef struct fs_cell {
    _Alignas(2 * FS_CACHE_LINE) _Atomic uint64_t header;
    char body[FS_SMALL_FRAME];
} fs_cell_t;

typedef struct fs_ring {
    _Alignas(2 * FS_CACHE_LINE) _Atomic uint64_t consumed; /* cells */
    _Alignas(2 * FS_CACHE_LINE) atomic_bool watched;       /* its writer need not ring */
    atomic_bool disconnected;
    _Atomic uint64_t notices; /* from its reader; ring.h has the use */
    fs_address_t address;     /* of the writer, without its worker's */
    fs_cell_t cells[FS_RING_CELLS];
} fs_ring_t;

_Static_assert(sizeof(fs_ring_t) == FS_RING_BYTES && sizeof(fs_mailbox_head_t) <= FS_RING_BYTES,
               "each fits the smallest page");

static inline size_t fs_ring_frame_bytes(const fs_address_t *writer)
{
    return writer->ring_bytes / FS_FRAMES_IN_FLIGHT;
}

/* It follows the head's page. One reader may hold half of it. */
static inline size_t fs_outbox_bytes(const fs_address_t *owner)
{
    return 2 * (size_t)owner->ring_bytes;
}

static inline uint64_t fs_ring_offset(const fs_address_t *owner, uint64_t index)
{
    return fs_page_bytes() + fs_outbox_bytes(owner) + index * FS_RING_BYTES;
}

static inline void fs_doorbell_ring(fs_mailbox_head_t *head, uint32_t index)
{
    atomic_fetch_or(&head->doorbells[index / 64], UINT64_C(1) << index % 64);
    atomic_fetch_or(&head->rung, UINT64_C(1) << index / 64);
}

/* The ring is all zeros. */
static inline void fs_ring_unclaim(fs_mailbox_head_t *head, uint32_t index)
{
    atomic_fetch_and(&head->claimed[index / 64], ~(UINT64_C(1) << index % 64));
}

#endif
