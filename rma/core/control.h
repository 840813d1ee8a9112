/*
 * The words that guard one rank's part of a window. They lie in its heap, where direct origins use
 * them just as its own frame handler does: one lock for accumulates, and one for epochs.
 */
#ifndef FS_RMA_CORE_CONTROL_H
#define FS_RMA_CORE_CONTROL_H

#include "net/peer.h"

/* Who holds something: a rank, and its context's tag if it took the word itself. Zero is nobody. */
typedef uint64_t fs_holder_t;

static inline fs_holder_t fs_holder_of(int rank, uint32_t tag)
{
    return (uint64_t)tag << 32 | ((uint64_t)rank + 1);
}

static inline int fs_holder_rank(fs_holder_t holder)
{
    return (int)((uint32_t)holder - 1);
}

typedef enum fs_lock_mode {
    FS_LOCK_NONE,
    FS_LOCK_SHARED,
    FS_LOCK_EXCLUSIVE,
    FS_LOCK_LATE /* shared, for an origin that holds other locks: it may pass the queue */
} fs_lock_mode_t;

/* The counters follow the readers, on a line of their own. */
typedef struct fs_control {
    _Alignas(FS_CACHE_LINE) _Atomic fs_holder_t acc_lock;
    atomic_bool acc_wanted; /* asks a bulk update to let somebody in between two pieces */
    _Alignas(FS_CACHE_LINE) _Atomic fs_holder_t writer;
    atomic_uint waiters;         /* whether the target's queue is in use */
    atomic_uint handler_readers; /* those for whom the handler holds the lock */
    _Atomic fs_holder_t readers[];
} fs_control_t;

static inline size_t fs_counters_offset(uint32_t reader_slots)
{
    return fs_align_up(offsetof(fs_control_t, readers) + reader_slots * sizeof(fs_holder_t),
                       FS_CACHE_LINE);
}

static inline size_t fs_control_bytes(uint32_t reader_slots, uint32_t counters)
{
    return fs_counters_offset(reader_slots) + counters * sizeof(uint64_t);
}

static inline _Atomic uint64_t *fs_control_counters(fs_control_t *control, uint32_t reader_slots)
{
    return (_Atomic uint64_t *)(void *)((char *)control + fs_counters_offset(reader_slots));
}

/* Clears a lock's word if its holder has died, and returns that rank; else -1. */
int fs_evict_if_dead(_Atomic fs_holder_t *word, const fs_peer_t *owner_of_heap);

/*
 * Around every accumulate and atomic. Nothing inside may wait or take the context's mutex. A holder
 * that dies leaves each element either updated or not, so it can be evicted.
 */
FS_INLINE bool fs_acc_try_lock(fs_control_t *control, fs_holder_t self)
{
    fs_holder_t nobody = 0;
    return atomic_compare_exchange_strong_explicit(&control->acc_lock, &nobody, self,
                                                   memory_order_acquire, memory_order_relaxed);
}

static inline void fs_acc_unlock(fs_control_t *control)
{
    atomic_store_explicit(&control->acc_lock, 0, memory_order_release);
}

bool fs_lock_has_direct_readers(fs_control_t *control, uint32_t reader_slots);

/*
 * A writer and a reader each set their word and then look at the other's, so at least one backs
 * off. These return the word that now holds the lock, or null. Whoever clears a word, by backing
 * off too, must then wake the target if it has waiters.
 */
_Atomic fs_holder_t *fs_lock_try_write(fs_control_t *control, uint32_t reader_slots,
                                       fs_holder_t self);
_Atomic fs_holder_t *fs_lock_try_read(fs_control_t *control, uint32_t reader_slots,
                                      fs_holder_t self);

#endif
