/* Access epochs: whether an operation is allowed, and the gate that it has to pass. */
#ifndef FS_RMA_EPOCH_EPOCH_H
#define FS_RMA_EPOCH_EPOCH_H

#include "rma/epoch/region.h"

farside_status_t fs_check_assertions(unsigned assertions);

/* Which epoch is open here, for messages; null for none. A fence counts once it has operations. */
const char *fs_access_epoch_name(const farside_win_t *win);

/* A fence that no operation followed opened nothing, so another kind of epoch may replace it. */
void fs_epoch_end_fence(farside_win_t *win);

static inline void fs_link_open(fs_link_t *link, fs_epoch_t epoch, fs_gate_t gate)
{
    link->epoch = epoch;
    link->gate = gate;
    fs_list_append(&link->win->active, &link->active_node);
}

static inline void fs_link_close(fs_link_t *link)
{
    link->epoch = FS_EPOCH_CLOSED;
    link->gate = FS_GATE_NONE;
    link->lock = FS_LOCK_NONE;
    link->direct_bytes = 0;
    link->flush_is_noop = false;
    link->paths = link->plain_path = FS_PATH_NONE;
    fs_list_remove(&link->active_node);
    /* A broken link has had its say in this epoch. */
    if (FS_UNLIKELY(link->broken.status) && fs_list_empty(&link->transfers))
        fs_list_remove(&link->dirty_node);
}

farside_status_t fs_link_enter_slowly(farside_win_t *win, int rank, fs_link_t **entered);

/* The link for an operation: in an epoch, whole, and described. It may wait. */
static inline farside_status_t fs_link_enter(farside_win_t *win, int rank, fs_link_t **entered)
{
    fs_link_t *link = *entered = fs_link_at(win, rank);
    if (FS_LIKELY(link && link->epoch && link->described && !link->broken.status))
        return FARSIDE_OK;
    return fs_link_enter_slowly(win, rank, entered);
}

/* Whether records that are sent now might be parked. */
static inline bool fs_link_is_gated(const fs_link_t *link)
{
    return link->answered < link->gate_ticket;
}

static inline bool fs_link_may_speculate(const fs_link_t *link, size_t bytes)
{
    return !fs_link_is_gated(link) || link->speculated + bytes <= FS_SPECULATION;
}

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
    if (FS_UNLIKELY(link->gate != FS_GATE_NONE))
        fs_link_ask_gate_slowly(link);
}

farside_status_t fs_link_pass_gate_slowly(fs_link_t *link);

/* For the other routes: waits until the target's memory may be touched. */
static inline farside_status_t fs_link_pass_gate(fs_link_t *link)
{
    if (FS_LIKELY(link->gate == FS_GATE_NONE && !fs_link_is_gated(link)))
        return FARSIDE_OK;
    return fs_link_pass_gate_slowly(link);
}

/* Once the gate is passed: lets the rest of the epoch use the paths that take no mutex. */
static inline void fs_link_open_direct(fs_link_t *link)
{
    const fs_region_t *whole = link->whole;
    if (link->epoch && link->described && whole->direct && !whole->memory.device &&
        !link->broken.status) {
        link->direct_base = whole->memory.view.base;
        link->direct_bytes = whole->range.bytes;
    }
}

/* Takes the lock directly, if it is free and nobody is in line for it. */
static inline bool fs_link_try_lock(fs_link_t *link, fs_lock_mode_t mode)
{
    fs_control_t *control = link->control;
    uint32_t slots = link->whole->description.reader_slots;
    if (atomic_load(&control->waiters))
        return false;
    link->lock_word = mode == FS_LOCK_EXCLUSIVE
                          ? fs_lock_try_write(control, slots, link->win->holder)
                          : fs_lock_try_read(control, slots, link->win->holder);
    return link->lock_word != NULL;
}

/* Releases a lock that was taken directly. */
void fs_link_release_word(fs_link_t *link);

#endif
