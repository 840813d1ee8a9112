#include "rma/core/control.h"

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

bool fs_lock_has_direct_readers(fs_control_t *control, uint32_t reader_slots)
{
    for (uint32_t i = 0; i < reader_slots; i++)
        if (atomic_load(&control->readers[i]))
            return true;
    return false;
}

static bool has_readers(fs_control_t *control, uint32_t reader_slots)
{
    return fs_lock_has_direct_readers(control, reader_slots) ||
           atomic_load(&control->handler_readers);
}

static bool claim(_Atomic fs_holder_t *word, fs_holder_t self)
{
    fs_holder_t nobody = 0;
    return !atomic_load(word) && atomic_compare_exchange_strong(word, &nobody, self);
}

_Atomic fs_holder_t *fs_lock_try_write(fs_control_t *control, uint32_t reader_slots,
                                       fs_holder_t self)
{
    if (has_readers(control, reader_slots) || !claim(&control->writer, self))
        return NULL;
    if (!has_readers(control, reader_slots))
        return &control->writer;
    atomic_store(&control->writer, 0);
    return NULL;
}

_Atomic fs_holder_t *fs_lock_try_read(fs_control_t *control, uint32_t reader_slots,
                                      fs_holder_t self)
{
    uint32_t slot = (uint32_t)fs_holder_rank(self);
    for (uint32_t tried = 0; tried < reader_slots && !atomic_load(&control->writer); tried++) {
        _Atomic fs_holder_t *word = &control->readers[(slot + tried) % reader_slots];
        if (!claim(word, self))
            continue;
        if (!atomic_load(&control->writer))
            return word;
        atomic_store(word, 0);
    }
    return NULL;
}
