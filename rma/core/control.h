/*
 * The words that guard one rank's part of a window. They lie in its heap, where direct origins use
 * them just as its own frame handler does: a lock for epochs, and some for accumulates.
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

/*
 * Each guards a stripe of the memory, so that accumulates to different parts run side by side.
 *
 * An origin that keeps taking one would shut out a waiter that looks less often. So a waiter writes
 * itself into `next`, and the others leave the lock to it. The frame handler stands for all ranks
 * that come in frames, and may be asleep, so it goes before direct origins.
 */
typedef struct fs_acc_lock {
    _Alignas(FS_APART) _Atomic fs_holder_t holder;
    _Atomic fs_holder_t next;
} fs_acc_lock_t;

#define FS_NEXT_IS_HANDLER UINT64_MAX

enum { FS_STRIPE_BITS = 4, FS_STRIPES = 1 << FS_STRIPE_BITS };

/* The counters follow the readers, on a line of their own. */
typedef struct fs_control {
    fs_acc_lock_t acc_locks[FS_STRIPES];
    _Alignas(FS_APART) _Atomic fs_holder_t writer;
    atomic_uint waiters;         /* whether the target's queue is in use */
    atomic_uint handler_readers; /* those for whom the handler holds the lock */
    _Atomic fs_holder_t readers[];
} fs_control_t;

static inline size_t fs_counters_offset(uint32_t reader_slots)
{
    return fs_align_up(offsetof(fs_control_t, readers) + reader_slots * sizeof(fs_holder_t),
                       FS_APART);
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

/* The width of the stripes, as a shift. In a dynamic window, which has no size, they repeat. */
static inline uint8_t fs_stripe_shift(uint64_t window_bytes)
{
    enum { NARROWEST = 12, DYNAMIC = 16 };
    if (window_bytes == 0)
        return DYNAMIC;
    return (uint8_t)fs_max(NARROWEST,
                           64 - __builtin_clzll((window_bytes - 1) | 1) - FS_STRIPE_BITS);
}

/* Stripes from `first` on, in a circle. */
typedef struct fs_stripes {
    unsigned first;
    unsigned count;
} fs_stripes_t;

/* Those that hold a range of offsets, which is not empty. */
FS_INLINE fs_stripes_t fs_stripes_of(unsigned shift, uint64_t start, uint64_t bytes)
{
    uint64_t first = start >> shift, more = ((start + bytes - 1) >> shift) - first;
    return more < FS_STRIPES - 1 ? (fs_stripes_t){first % FS_STRIPES, (unsigned)more + 1}
                                 : (fs_stripes_t){0, FS_STRIPES};
}

/*
 * The locks are held around every accumulate and atomic. Nothing inside may wait or take the
 * context's mutex. A holder that dies leaves each element either updated or not, so it can be
 * evicted.
 */
FS_INLINE void fs_acc_unlock_one(fs_acc_lock_t *lock)
{
    atomic_store_explicit(&lock->holder, 0, memory_order_release);
}

/* Whether the lock is kept for somebody else than `waiter`. */
FS_INLINE bool fs_acc_is_reserved(const fs_acc_lock_t *lock, fs_holder_t waiter)
{
    fs_holder_t next = atomic_load_explicit(&lock->next, memory_order_relaxed);
    return FS_UNLIKELY(next) && next != waiter && waiter != FS_NEXT_IS_HANDLER;
}

/* `waiter` is what the caller would write into `next`. */
FS_INLINE bool fs_acc_try_one(fs_acc_lock_t *lock, fs_holder_t self, fs_holder_t waiter)
{
    fs_holder_t nobody = 0;
    if (!atomic_compare_exchange_strong_explicit(&lock->holder, &nobody, self, memory_order_acquire,
                                                 memory_order_relaxed))
        return false;
    /* Only now, so that the cache line is fetched once. */
    if (!fs_acc_is_reserved(lock, waiter))
        return true;
    fs_acc_unlock_one(lock);
    return false;
}

fs_acc_lock_t *fs_acc_try_several(fs_control_t *control, fs_stripes_t stripes, fs_holder_t self,
                                  fs_holder_t waiter);

/* Takes all, and returns null; or none, and returns the one that is in the way. */
FS_INLINE fs_acc_lock_t *fs_acc_try_lock(fs_control_t *control, fs_stripes_t stripes,
                                         fs_holder_t self, fs_holder_t waiter)
{
    if (FS_UNLIKELY(stripes.count > 1))
        return fs_acc_try_several(control, stripes, self, waiter);
    fs_acc_lock_t *lock = &control->acc_locks[stripes.first];
    return FS_LIKELY(fs_acc_try_one(lock, self, waiter)) ? NULL : lock;
}

FS_INLINE void fs_acc_end_reservations(fs_control_t *control, fs_stripes_t stripes,
                                       fs_holder_t waiter)
{
    for (unsigned i = 0; i < stripes.count; i++) {
        fs_acc_lock_t *lock = &control->acc_locks[(stripes.first + i) % FS_STRIPES];
        if (FS_UNLIKELY(atomic_load_explicit(&lock->next, memory_order_relaxed) == waiter))
            atomic_compare_exchange_strong(&lock->next, &(fs_holder_t){waiter}, 0);
    }
}

FS_INLINE void fs_acc_unlock(fs_control_t *control, fs_stripes_t stripes)
{
    for (unsigned i = 0; i < stripes.count; i++)
        fs_acc_unlock_one(&control->acc_locks[(stripes.first + i) % FS_STRIPES]);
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
