/*
 * The access descriptor lets an operation skip the general path. It says where a target's memory
 * lies, and whether the direct route or frames are open to it. It is published under the mutex once
 * the epoch's gate allows, and read by any thread without. In a dynamic window it describes the
 * region used last, so it can change under a reader, who then sees a new `state`.
 */
#ifndef FS_RMA_LINK_ACCESS_H
#define FS_RMA_LINK_ACCESS_H

#include "rma/link/route.h"

/* The state has the route of puts and gets, then that of atomics, then a count of changes. */
enum { FS_STATE_ROUTES = (1 << 2 * FS_ROUTE_COUNT) - 1 };

typedef struct fs_access {
    _Atomic uint64_t state;
    _Atomic uint64_t start; /* as offsets; in a dynamic window, addresses */
    _Atomic uint64_t bytes;
    _Atomic uintptr_t base; /* for the direct route: where `start` lies here */
    /* In a dynamic window it holds only while the target's count of detaches is as it was. */
    _Atomic uint64_t detaches_known;
    /* These five are set before it is first published, for good. */
    const _Atomic uint64_t *detaches; /* null unless the target writes that count here */
    int64_t disp_unit;
    unsigned stripe_shift;
    bool is_dynamic;
    fs_control_t *control;    /* the target's, if it is mapped and may be used */
    struct fs_region *region; /* under the mutex: what it describes */
} fs_access_t;

/* Where an operation's displacement leads. */
typedef struct fs_place {
    int64_t offset;
    char *address; /* on the direct route */
} fs_place_t;

/*
 * Whether `route` is open to `bytes` of data, one at least, that start `lower` past `disp`. If not,
 * the general path opens one or finds the error.
 */
FS_INLINE bool fs_access_resolve(const fs_access_t *access, bool atomic, fs_route_id_t route,
                                 int64_t disp, int64_t lower, uint64_t bytes, fs_place_t *place)
{
    const memory_order acquire = memory_order_acquire;
    uint64_t state = atomic_load_explicit(&access->state, acquire), skipped = (uint64_t)lower;
    if (FS_UNLIKELY(!(state >> atomic * FS_ROUTE_COUNT & 1U << route) ||
                    __builtin_mul_overflow(disp, access->disp_unit, &place->offset) ||
                    __builtin_add_overflow(place->offset, lower, &lower)))
        return false;
    uint64_t inside = (uint64_t)lower - atomic_load_explicit(&access->start, acquire), end;
    if (FS_UNLIKELY(__builtin_add_overflow(inside, bytes, &end)))
        return false;
    if (FS_UNLIKELY(end > atomic_load_explicit(&access->bytes, acquire)))
        return false;
    place->address = (char *)(atomic_load_explicit(&access->base, acquire) + inside - skipped);
    if (FS_LIKELY(!access->is_dynamic))
        return true;
    return (!access->detaches || *access->detaches <= access->detaches_known) &&
           atomic_load_explicit(&access->state, memory_order_relaxed) == state;
}

/* Opens these sets of routes, or with none withdraws the descriptor. */
static inline void fs_access_open(fs_access_t *access, unsigned transfers, unsigned atomics)
{
    uint64_t state = atomic_load_explicit(&access->state, memory_order_relaxed);
    unsigned routes = atomics << FS_ROUTE_COUNT | transfers;
    if ((state & FS_STATE_ROUTES) != routes)
        atomic_store_explicit(&access->state, (state | FS_STATE_ROUTES) + 1 + routes,
                              memory_order_release);
}

static inline void fs_access_withdraw(fs_access_t *access)
{
    fs_access_open(access, 0, 0);
}

#endif
