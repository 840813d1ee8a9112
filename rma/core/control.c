#include "rma/core/control.h"

#include <string.h>

#include "net/shm/local.h"

int fs_evict_if_dead(_Atomic fs_holder_t *word, const fs_peer_t *owner_of_heap)
{
    fs_holder_t holder = atomic_load(word);
    uint32_t tag = (uint32_t)(holder >> 32);
    bool dead = tag != 0 && !fs_local_is_present(owner_of_heap, tag);
    return dead && atomic_compare_exchange_strong(word, &holder, 0) ? fs_holder_rank(holder) : -1;
}

/*
 * Under a stream of single words, all would never be free at once. So a later one gets a few more
 * tries: enough for a word's update to end, and too few to hold anybody up.
 */
fs_acc_lock_t *fs_acc_try_several(fs_control_t *control, fs_stripes_t stripes, fs_holder_t self,
                                  fs_holder_t waiter)
{
    enum { MORE_TRIES = 32 };
    for (unsigned taken = 0, tries = 0; taken < stripes.count;) {
        fs_acc_lock_t *lock = &control->acc_locks[(stripes.first + taken) % FS_STRIPES];
        if (fs_acc_try_one(lock, self, waiter)) {
            taken++;
            tries = 0;
        } else if (taken == 0 || ++tries > MORE_TRIES) {
            fs_acc_unlock(control, (fs_stripes_t){stripes.first, taken});
            return lock;
        } else {
            fs_cpu_relax();
        }
    }
    return NULL;
}

bool fs_lock_has_direct_readers(fs_control_t *control, const fs_control_shape_t *shape)
{
    for (uint32_t i = 0; i < shape->readers; i++)
        if (atomic_load(&control->readers[i]))
            return true;
    return false;
}

static bool has_readers(fs_control_t *control, const fs_control_shape_t *shape)
{
    return fs_lock_has_direct_readers(control, shape) || atomic_load(&control->handler_readers);
}

int fs_claims_scan(fs_control_t *control, const fs_control_shape_t *shape, bool exclusive, int from)
{
    enum { AT_ONCE = sizeof(uint64_t) / sizeof(fs_claim_t) };
    _Atomic uint64_t *words = fs_control_at(control, fs_claim_offset(shape, 0));
    for (int64_t first = from - from % AT_ONCE; first < shape->ranks; first += AT_ONCE) {
        uint64_t word = atomic_load(&words[first / AT_ONCE]);
        if (FS_LIKELY(((word ^ word >> 8) & 0x00ff00ff00ff00ffU) == 0))
            continue;
        uint8_t claims[AT_ONCE][2];
        memcpy(claims, &word, sizeof word);
        for (int64_t rank = fs_max(first, from); rank < fs_min(first + AT_ONCE, shape->ranks);
             rank++) {
            uint8_t made = claims[rank - first][0], ended = claims[rank - first][1];
            if (made != ended && (exclusive || made % 2))
                return (int)rank;
        }
    }
    return -1;
}

static bool take_word(_Atomic fs_holder_t *word, fs_holder_t self)
{
    fs_holder_t nobody = 0;
    return !atomic_load(word) && atomic_compare_exchange_strong(word, &nobody, self);
}

_Atomic fs_holder_t *fs_lock_try_write(fs_control_t *control, const fs_control_shape_t *shape,
                                       fs_holder_t self)
{
    if (has_readers(control, shape) || !take_word(&control->writer, self))
        return NULL;
    bool claimed = fs_claims_find(control, shape, true, 0) >= 0;
    if (!claimed && !has_readers(control, shape))
        return &control->writer;
    atomic_store(&control->writer, 0);
    return NULL;
}

_Atomic fs_holder_t *fs_lock_try_read(fs_control_t *control, const fs_control_shape_t *shape,
                                      fs_holder_t self)
{
    uint32_t slot = (uint32_t)fs_holder_rank(self);
    for (uint32_t tried = 0; tried < shape->readers && !atomic_load(&control->writer); tried++) {
        _Atomic fs_holder_t *word = &control->readers[(slot + tried) % shape->readers];
        if (!take_word(word, self))
            continue;
        if (!fs_lock_has_writer(control, shape))
            return word;
        atomic_store(word, 0);
        break;
    }
    return NULL;
}
