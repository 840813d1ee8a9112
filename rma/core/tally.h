/* Finding a thread's tally, and adding the tallies up. */
#ifndef FS_RMA_CORE_TALLY_H
#define FS_RMA_CORE_TALLY_H

#include "rma/core/window.h"

static inline size_t fs_tally_bucket(uintptr_t thread)
{
    return thread * UINT64_C(0x9e3779b97f4a7c15) >> (64 - FS_TALLY_BITS);
}

/* The caller's, or null if it has none yet. It needs no mutex. */
FS_INLINE fs_tally_t *fs_tally_find(farside_win_t *win)
{
    uintptr_t thread = fs_thread_id();
    if (FS_LIKELY(win->tally.thread == thread))
        return &win->tally;
    fs_tally_t *tally =
        atomic_load_explicit(&win->buckets[fs_tally_bucket(thread)], memory_order_acquire);
    while (tally && tally->thread != thread)
        tally = tally->next_in_bucket;
    return tally;
}

/* Gives the caller one. Without the memory for that, its calls go on taking the mutex. */
void fs_tally_add(farside_win_t *win);

FS_INLINE void fs_tally_ensure(farside_win_t *win)
{
    if (FS_UNLIKELY(!fs_tally_find(win)))
        fs_tally_add(win);
}

/* Whether an address is host memory for certain, without asking a driver. */
FS_INLINE bool fs_is_known_host(const farside_win_t *win, const fs_tally_t *tally,
                                const void *buffer)
{
    /* A later thread may have taken over the id, with a smaller stack: so from this frame up. */
    uint64_t address = (uintptr_t)buffer, frame = (uintptr_t)__builtin_frame_address(0);
    return (address - tally->stack.start < tally->stack.bytes &&
            frame - tally->stack.start <= address - tally->stack.start) ||
           fs_host_memory_holds(&win->context->host_memory, address) ||
           fs_heap_is_cached(&win->context->net.heap, address) ||
           fs_gpu_is_dormant(win->context->gpu);
}

farside_stats_t fs_window_stats(const farside_win_t *win);
uint64_t fs_window_operations(const farside_win_t *win);

void fs_tallies_free(farside_win_t *win);

#endif
