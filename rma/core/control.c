#include "rma/core/control.h"

#include <sched.h>
#include <time.h>

#include "net/local.h"

enum { SPINS_BEFORE_YIELD = 256, YIELDS_PER_SLEEP = 128, YIELDS_PER_CHECK = 512 };

bool fs_holder_is_dead(fs_holder_t holder, const fs_peer_t *owner)
{
    uint32_t tag = (uint32_t)(holder >> 32);
    return tag != 0 && !fs_local_is_present(owner, tag);
}

void fs_acc_lock_wait(fs_control_t *control, const fs_peer_t *owner, fs_holder_t self)
{
    for (uint64_t spins = 1;; spins++) {
        fs_holder_t holder = atomic_load_explicit(&control->acc_lock, memory_order_relaxed);
        /* A dead holder leaves each element either updated or not, so the rest can go on. */
        bool available =
            !holder || (spins % YIELDS_PER_CHECK == 0 && fs_holder_is_dead(holder, owner));
        if (available && atomic_compare_exchange_strong(&control->acc_lock, &holder, self))
            return;
        if (spins < SPINS_BEFORE_YIELD)
            fs_cpu_relax();
        else if (spins % YIELDS_PER_SLEEP)
            sched_yield();
        else /* The holder may need this core, from a scheduling group that no yield reaches. */
            nanosleep(&(struct timespec){0, 1}, NULL);
    }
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
