/* Access epochs: whether an operation is allowed. */
#ifndef FS_RMA_LINK_EPOCH_H
#define FS_RMA_LINK_EPOCH_H

#include "rma/link/order.h"

farside_status_t fs_check_assertions(unsigned assertions);

/* Which epoch is open here, for messages; null for none. A fence counts once it has operations. */
const char *fs_access_epoch_name(const farside_win_t *win);

/* A fence that no operation followed opened nothing, so another kind of epoch may replace it. */
void fs_epoch_end_fence(farside_win_t *win);

static inline void fs_link_open(fs_link_t *link, fs_epoch_t epoch, fs_gate_t gate)
{
    link->origin.epoch = epoch;
    link->origin.gate = gate;
    fs_list_append(&link->win->active, &link->origin.active_node);
}

static inline void fs_link_close(fs_link_t *link)
{
    link->origin.epoch = FS_EPOCH_CLOSED;
    link->origin.gate = FS_GATE_NONE;
    link->origin.lock = FS_LOCK_NONE;
    /* An epoch can end before its operations are complete. Later ones must follow them. */
    link->origin.routes = link->origin.routes & ~FS_VIA_DIRECT ? fs_link_busy_routes(link) : 0;
    atomic_store_explicit(&link->flush_is_noop, false, memory_order_relaxed);
    fs_access_withdraw(&link->access);
    if (FS_UNLIKELY(!fs_list_empty(&link->origin.retired_regions))) {
        link->access.region = NULL;
        fs_regions_sweep(link);
    }
    fs_list_remove(&link->origin.active_node);
    /* A broken link has had its say in this epoch. */
    if (FS_UNLIKELY(link->broken.status))
        fs_list_remove(&link->origin.dirty_node);
    if (FS_UNLIKELY(link->origin.refusal.status))
        fs_fault_clear(&link->origin.refusal);
}

farside_status_t fs_link_enter_slowly(farside_win_t *win, int rank, fs_link_t **entered);

/* The link for an operation: in an epoch, whole, and described. It may wait. */
static inline farside_status_t fs_link_enter(farside_win_t *win, int rank, fs_link_t **entered)
{
    fs_link_t *link = *entered = fs_link_at(win, rank);
    if (FS_LIKELY(link && link->origin.epoch && link->origin.described && !link->broken.status))
        return FARSIDE_OK;
    return fs_link_enter_slowly(win, rank, entered);
}

#endif
