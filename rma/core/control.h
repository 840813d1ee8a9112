/*
 * The words that guard one rank's part of a window. They lie in its heap, where direct origins use
 * them just as its own frame handler does: a lock for epochs, and some for accumulates. Origins on
 * other hosts read and write some of them through the card.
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
    uint64_t version; /* odd while it is held; by it a reader sees that nobody wrote */
} fs_acc_lock_t;

#define FS_NEXT_IS_HANDLER UINT64_MAX

enum { FS_STRIPE_BITS = 4, FS_STRIPES = 1 << FS_STRIPE_BITS };

/*
 * A card's atomics are not atomic against a processor's. So an origin on another host takes the
 * lock with a claim, which it alone writes: a new number into `made`, odd for a writer, and at the
 * unlock the same into `ended`. With two bytes, an unlock may arrive after the next claim.
 */
typedef struct fs_claim {
    _Atomic uint8_t made;
    _Atomic uint8_t ended;
} fs_claim_t;

/* What one rank tells this one through the card. Both only grow. */
typedef struct fs_notes {
    _Atomic uint64_t flushes;
    _Atomic uint64_t detaches;
} fs_notes_t;

/* The readers are followed by the claims, the notes and, on a line of their own, the counters. */
typedef struct fs_control {
    fs_acc_lock_t acc_locks[FS_STRIPES];
    _Alignas(FS_APART) _Atomic fs_holder_t writer;
    atomic_uint waiters;         /* whether the target's queue is in use */
    atomic_uint handler_readers; /* those for whom the handler holds the lock */
    _Atomic uint8_t claimed[2];  /* ever, by a reader and by a writer; most windows never are */
    _Atomic uint32_t counters;   /* how many the rank has now */
    _Atomic fs_holder_t readers[];
} fs_control_t;

typedef struct fs_control_shape {
    uint32_t readers;
    uint32_t ranks;    /* that have a claim and notes: all, or without a card none */
    uint32_t counters; /* that lie here; the window keeps any more, and frames raise those */
} fs_control_shape_t;

static inline size_t fs_claim_offset(const fs_control_shape_t *shape, size_t rank)
{
    return offsetof(fs_control_t, readers) + shape->readers * sizeof(fs_holder_t) +
           rank * sizeof(fs_claim_t);
}

static inline size_t fs_notes_offset(const fs_control_shape_t *shape, size_t rank)
{
    return fs_align_up(fs_claim_offset(shape, shape->ranks), 8) + rank * sizeof(fs_notes_t);
}

static inline size_t fs_counter_offset(const fs_control_shape_t *shape, size_t counter)
{
    return fs_align_up(fs_notes_offset(shape, shape->ranks), FS_APART) + counter * sizeof(uint64_t);
}

static inline size_t fs_control_bytes(const fs_control_shape_t *shape)
{
    return fs_counter_offset(shape, shape->counters);
}

static inline void *fs_control_at(fs_control_t *control, size_t offset)
{
    return (char *)control + offset;
}

static inline _Atomic uint64_t *fs_control_counter(fs_control_t *control,
                                                   const fs_control_shape_t *shape, size_t counter)
{
    return fs_control_at(control, fs_counter_offset(shape, counter));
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
    fs_store_fence();
    lock->version++;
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
    if (fs_acc_is_reserved(lock, waiter)) {
        atomic_store_explicit(&lock->holder, 0, memory_order_release);
        return false;
    }
    lock->version |= 1; /* a holder that died has left it odd */
    fs_store_fence();
    return true;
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

/* ThreadSanitizer cannot tell that what a reader saw during a write is thrown away. */
#if defined(__SANITIZE_THREAD__)
#define FS_READS_TAKE_LOCKS true
#elif defined(__has_feature)
#define FS_READS_TAKE_LOCKS __has_feature(thread_sanitizer)
#else
#define FS_READS_TAKE_LOCKS false
#endif

/*
 * A read needs no locks, and so does not hold up other readers, if this is even before it and the
 * same after it.
 */
FS_INLINE uint64_t fs_acc_version(const fs_control_t *control, fs_stripes_t stripes)
{
    if (FS_READS_TAKE_LOCKS)
        return 1;
    uint64_t sum = 0, held = 0;
    fs_load_fence();
    for (unsigned i = 0; i < stripes.count; i++) {
        const fs_acc_lock_t *lock = &control->acc_locks[(stripes.first + i) % FS_STRIPES];
        uint64_t version = __atomic_load_n(&lock->version, __ATOMIC_ACQUIRE);
        sum += version;
        held |= version & 1;
    }
    return sum | held;
}

bool fs_lock_has_direct_readers(fs_control_t *control, const fs_control_shape_t *shape);

int fs_claims_scan(fs_control_t *control, const fs_control_shape_t *shape, bool exclusive,
                   int from);

/* Whether a claim might ever have stood in the way of such a lock. */
static inline bool fs_lock_was_claimed(fs_control_t *control, bool exclusive)
{
    return atomic_load(&control->claimed[true]) ||
           (exclusive && atomic_load(&control->claimed[false]));
}

/* The first rank from `from` on whose claim stands in the way of such a lock; -1 for none. */
static inline int fs_claims_find(fs_control_t *control, const fs_control_shape_t *shape,
                                 bool exclusive, int from)
{
    return fs_lock_was_claimed(control, exclusive) ? fs_claims_scan(control, shape, exclusive, from)
                                                   : -1;
}

/*
 * A writer, a reader and a claim each set their word and then look at the others', so at least one
 * backs off. These return the word that now holds the lock, or null. Whoever clears a word, by
 * backing off too, must then wake the target if it has waiters.
 */
_Atomic fs_holder_t *fs_lock_try_write(fs_control_t *control, const fs_control_shape_t *shape,
                                       fs_holder_t self);
_Atomic fs_holder_t *fs_lock_try_read(fs_control_t *control, const fs_control_shape_t *shape,
                                      fs_holder_t self);

/* What a reader looks at once it has set its word. */
static inline bool fs_lock_has_writer(fs_control_t *control, const fs_control_shape_t *shape)
{
    return atomic_load(&control->writer) || fs_claims_find(control, shape, false, 0) >= 0;
}

#endif
