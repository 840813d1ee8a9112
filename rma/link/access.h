/*
 * The access descriptor: where a target's memory lies and which route is open to it. It is
 * published under the mutex once the epoch's gate allows, and read by any thread without. In a
 * dynamic window it describes the region used last, so it can change under a reader, who then sees
 * a new `state`.
 */
#ifndef FS_RMA_LINK_ACCESS_H
#define FS_RMA_LINK_ACCESS_H

#include "rma/core/control.h"

/* The routes, with UCX's atomics apart from its puts and gets, since it keeps no order there. */
typedef enum fs_path {
    FS_PATH_NONE = 0,
    FS_PATH_DIRECT = 1 << 0,
    FS_PATH_RDMA = 1 << 1,
    FS_PATH_WORD = 1 << 2,
    FS_PATH_FRAMES = 1 << 3,
    FS_PATH_QUEUED = 1 << 4 /* behind copies on a device; no descriptor has it */
} fs_path_t;

/* The state has the paths of puts and gets, then those of atomics, then a count of changes. */
enum {
    FS_PATH_BITS = 4,
    FS_ANY_PATH = (1 << FS_PATH_BITS) - 1,
    FS_STATE_PATHS = (1 << 2 * FS_PATH_BITS) - 1
};

typedef struct fs_access {
    _Atomic uint64_t state;
    _Atomic uint64_t start; /* as offsets; in a dynamic window, addresses */
    _Atomic uint64_t bytes;
    _Atomic uintptr_t base; /* for the direct route: where `start` lies here */
    /* In a dynamic window it holds only while the target's count of detaches is as it was. */
    _Atomic uint64_t detaches_known;
    /* These four are set before it is first published, for good. */
    const _Atomic uint64_t *detaches; /* null unless that count is in shared memory */
    int64_t disp_unit;
    unsigned stripe_shift;
    fs_control_t *control;    /* the target's, if it is mapped and may be used */
    struct fs_region *region; /* under the mutex: what it describes, with the key */
} fs_access_t;

/* Where an operation's displacement leads. */
typedef struct fs_place {
    int64_t offset;
    char *address; /* on the direct route */
} fs_place_t;

/*
 * Which of `paths` is open to `bytes` of data, one at least, that start `lower` past `disp`. If
 * none is, the slow path opens one or finds the error.
 */
FS_INLINE fs_path_t fs_access_resolve(const fs_access_t *access, bool atomic, unsigned paths,
                                      int64_t disp, int64_t lower, uint64_t bytes,
                                      fs_place_t *place)
{
    const memory_order acquire = memory_order_acquire;
    uint64_t state = atomic_load_explicit(&access->state, acquire), skipped = (uint64_t)lower;
    fs_path_t path = (state >> atomic * FS_PATH_BITS) & paths;
    if (FS_UNLIKELY(!path || __builtin_mul_overflow(disp, access->disp_unit, &place->offset) ||
                    __builtin_add_overflow(place->offset, lower, &lower)))
        return FS_PATH_NONE;
    uint64_t inside = (uint64_t)lower - atomic_load_explicit(&access->start, acquire), end;
    if (FS_UNLIKELY(__builtin_add_overflow(inside, bytes, &end)))
        return FS_PATH_NONE;
    if (FS_UNLIKELY(end > atomic_load_explicit(&access->bytes, acquire)))
        return FS_PATH_NONE;
    place->address = (char *)(atomic_load_explicit(&access->base, acquire) + inside - skipped);
    if (FS_UNLIKELY(access->detaches) && *access->detaches != access->detaches_known)
        return FS_PATH_NONE;
    if (FS_UNLIKELY(atomic_load_explicit(&access->state, memory_order_relaxed) != state))
        return FS_PATH_NONE;
    return path;
}

/* Opens these paths, or with none withdraws the descriptor. */
static inline void fs_access_set_paths(fs_access_t *access, unsigned transfers, unsigned atomics)
{
    uint64_t state = atomic_load_explicit(&access->state, memory_order_relaxed);
    unsigned paths = atomics << FS_PATH_BITS | transfers;
    if ((state & FS_STATE_PATHS) != paths)
        atomic_store_explicit(&access->state, (state | FS_STATE_PATHS) + 1 + paths,
                              memory_order_release);
}

static inline void fs_access_withdraw(fs_access_t *access)
{
    fs_access_set_paths(access, FS_PATH_NONE, FS_PATH_NONE);
}

#endif
