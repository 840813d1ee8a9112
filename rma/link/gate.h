/* The gate: the lock or post that a target has to give before its memory is touched. */
#ifndef FS_RMA_LINK_GATE_H
#define FS_RMA_LINK_GATE_H

#include "rma/link/region_table.h"

/* Both sides work this out alike. Otherwise only frames are used, which need not know. */
static inline bool fs_link_announces_posts(const fs_link_t *link)
{
    return link->peer->shm_allowed || link->win->uses_rdma ||
           link->win->flavor == FARSIDE_FLAVOR_SHARED;
}

void fs_link_ask_gate_slowly(fs_link_t *link);

/* For frames: records that follow will wait at the target if need be. */
static inline void fs_link_ask_gate(fs_link_t *link)
{
    if (FS_UNLIKELY(link->origin.gate != FS_GATE_NONE))
        fs_link_ask_gate_slowly(link);
}

farside_status_t fs_link_pass_gate_slowly(fs_link_t *link);

/* For the other routes: waits until the target's memory may be touched. */
static inline farside_status_t fs_link_pass_gate(fs_link_t *link)
{
    if (FS_LIKELY(link->origin.gate == FS_GATE_NONE && !fs_link_is_gated(link)))
        return FARSIDE_OK;
    return fs_link_pass_gate_slowly(link);
}

/* Takes the lock directly, if it is free and nobody is in line for it. */
static inline bool fs_link_try_lock(fs_link_t *link, fs_lock_mode_t mode)
{
    fs_control_t *control = link->access.control;
    const fs_control_shape_t *shape = fs_link_shape(link);
    if (atomic_load(&control->waiters))
        return false;
    link->origin.lock_word = mode == FS_LOCK_EXCLUSIVE
                                 ? fs_lock_try_write(control, shape, link->win->holder)
                                 : fs_lock_try_read(control, shape, link->win->holder);
    return link->origin.lock_word != NULL;
}

/* Waits for the lock or post that has been asked for, and returns the target's refusal. */
farside_status_t fs_link_await_gate(fs_link_t *link);

/* Whether so many more bytes may wait at the target, behind a gate that we have not seen open. */
bool fs_link_fits_behind_gate(const fs_link_t *link, size_t bytes);

#endif
