/* The direct route: the origin acts on the target's mapped memory, without the mutex. */
#ifndef FS_RMA_ROUTE_DIRECT_H
#define FS_RMA_ROUTE_DIRECT_H

#include "rma/core/tally.h"
#include "rma/link/wait.h"
#include "rma/route/operation.h"

/* Whether this route reaches the region. */
static inline bool fs_region_is_direct(const fs_link_t *link, const fs_region_t *region)
{
    return region->mapped && link->access.control;
}

/* Any operation that has been placed. `device` is the target's. */
farside_status_t fs_direct_issue(fs_link_t *link, fs_device_t *device,
                                 const fs_operation_t *operation);

/* Takes accumulate locks, however long that takes. `holds_lock` is as in fs_wait_t. */
void fs_direct_lock(fs_link_t *link, fs_stripes_t stripes, bool holds_lock);

FS_INLINE bool fs_is_unchecked(const farside_win_t *win)
{
    return FS_LIKELY(atomic_load_explicit(&win->unchecked_thread, memory_order_relaxed) ==
                     fs_thread_id());
}

/* Whether scatter.h may have words in hand. The window may be null. */
FS_INLINE bool fs_is_scattering(const farside_win_t *win)
{
    return FS_UNLIKELY(win && atomic_load_explicit(&win->open_queues, memory_order_acquire));
}

/* A get of up to 8 bytes, or an accumulate of one such element. */
FS_INLINE bool fs_is_word(const fs_action_t *action, int64_t bytes)
{
    return bytes <= 8 &&
           (action->kind == FS_RECORD_GET ||
            (action->kind == FS_RECORD_ACCUMULATE && bytes == fs_element_bytes[action->element]));
}

/* The caller's tally, if it has one and these are known to be host memory. Null is ignored. */
FS_INLINE fs_tally_t *fs_host_tally(farside_win_t *win, const void *one, const void *another)
{
    fs_tally_t *tally = fs_tally_find(win);
    bool on_host = tally && (!win->origin_may_be_device ||
                             ((!one || fs_is_known_host(win, tally, one)) &&
                              (!another || fs_is_known_host(win, tally, another))));
    return on_host ? tally : NULL;
}

/* The same, unless words may have to go first. */
FS_INLINE fs_tally_t *fs_tally_for(farside_win_t *win, const void *one, const void *another)
{
    if (fs_is_unchecked(win))
        return &win->tally;
    return fs_is_scattering(win) ? NULL : fs_host_tally(win, one, another);
}

/* An atomic read of host memory, without the locks. It returns false if a writer got in the way. */
FS_INLINE bool fs_direct_read(const fs_link_t *link, fs_stripes_t stripes,
                              const fs_action_t *action, fs_buffer_t target, int64_t done,
                              int64_t bytes)
{
    uint64_t version = fs_acc_version(link->access.control, stripes);
    return version % 2 == 0 && fs_copy(action->result, done, target, done, bytes) == FARSIDE_OK &&
           fs_acc_version(link->access.control, stripes) == version;
}

/*
 * The whole of a call, for contiguous buffers that are host memory and an action that is defined on
 * them. It returns false, with the target unchanged, unless the descriptor has this route open.
 */
FS_INLINE bool fs_direct_try(farside_win_t *win, fs_tally_t *tally, fs_action_t action,
                             int64_t bytes, int rank, int64_t disp, farside_request_t **request)
{
    bool atomic = fs_record_is_atomic(action.kind);
    if (FS_UNLIKELY(!tally || (unsigned)rank >= (unsigned)win->size ||
                    (atomic && bytes > FS_ACC_PIECE)))
        return false;
    const fs_link_t *link = fs_link_at(win, rank);
    fs_place_t place;
    if (FS_UNLIKELY(!link || !fs_access_resolve(&link->access, atomic, FS_ROUTE_DIRECT, disp, 0,
                                                (uint64_t)bytes, &place)))
        return false;
    /* The general path then looks whether they are scattered. */
    if (!request && fs_is_word(&action, bytes) &&
        FS_UNLIKELY(++tally->words == FS_WORDS_BEFORE_WATCHING))
        return false;
    fs_acc_lock_t *lock = NULL;
    if (action.kind == FS_RECORD_ATOMIC_GET) {
        fs_stripes_t stripes =
            fs_stripes_of(link->access.stripe_shift, (uint64_t)place.offset, (uint64_t)bytes);
        if (FS_UNLIKELY(
                !fs_direct_read(link, stripes, &action, fs_host_bytes(place.address), 0, bytes)))
            return false;
    } else if (atomic) {
        /* Both lines may be in another core's cache, and are best waited for together. */
        fs_prefetch_for_write(place.address);
        uint64_t stripe = (uint64_t)place.offset >> link->access.stripe_shift;
        lock = &link->access.control->acc_locks[stripe % FS_STRIPES];
        if (FS_UNLIKELY((uint64_t)(place.offset + bytes - 1) >> link->access.stripe_shift !=
                            stripe ||
                        !fs_acc_try_one(lock, win->holder, win->holder)))
            return false;
    }
    fs_sizes_count(&tally->sizes, bytes);
    if (request)
        *request = NULL;
    if (action.kind != FS_RECORD_ATOMIC_GET)
        (void)fs_action_apply(&action, fs_host_bytes(place.address), 0, 0, bytes);
    if (atomic && action.kind != FS_RECORD_ATOMIC_GET)
        fs_acc_unlock_one(lock);
    /* A loop of these can poll a flag with no flush. */
    if (atomic || (request && action.kind == FS_RECORD_GET)) {
        fs_load_fence();
        (void)fs_tally_count_down(win, tally);
    }
    /* No flush need follow a request, so the general path has to report this. */
    return !request || FS_LIKELY(!link->peer->vanished);
}

#endif
