/* The frames route at the origin: an operation becomes records, a frame's worth at a time. */
#ifndef FS_RMA_ROUTE_FRAMES_H
#define FS_RMA_ROUTE_FRAMES_H

#include "net/shm/ring.h"
#include "rma/link/gate.h"
#include "rma/link/pending.h"
#include "rma/route/cma.h"
#include "rma/route/operation.h"

/* Waits until a record with so many bytes may be appended. */
farside_status_t fs_frames_await_room(fs_link_t *link, size_t bytes);

/* Flow control: the target may have to hold all that it has not executed, and we its answers. */
FS_INLINE bool fs_link_may_send(const fs_link_t *link, size_t bytes)
{
    if (FS_UNLIKELY(fs_link_is_gated(link)))
        return fs_link_fits_behind_gate(link, bytes);
    return link->origin.sent - link->origin.executed < link->peer->window;
}

FS_INLINE bool fs_frames_have_room(fs_link_t *link, size_t bytes)
{
    return link->peer->carrier && fs_link_may_send(link, bytes) &&
           fs_frame_has_room(link->peer, sizeof(fs_record_t) + bytes);
}

/*
 * A question then leaves at once, so that its answer comes while the caller works. Otherwise it is
 * batched until an answer comes. Behind a gate it waits for the unlock, to share its frame.
 */
FS_INLINE bool fs_link_awaits_nothing(const fs_link_t *link)
{
    return link->origin.executed >= link->origin.asked_at && !fs_link_is_gated(link);
}

/* A caller who is likely to work meanwhile will not be there to wake the target later. */
FS_INLINE void fs_frames_send_question(fs_link_t *link, bool overlaps)
{
    fs_frame_send(link->peer);
    if (overlaps && link->peer->writer)
        fs_ring_wake_if_away(link->peer, fs_now());
}

FS_INLINE bool fs_frames_append_whole(fs_link_t *link, fs_action_t action, int64_t offset,
                                      size_t bytes, farside_request_t **wanted)
{
    farside_context_t *context = link->win->context;
    size_t payload = fs_record_payloads(action.kind) * bytes;
    bool answered = fs_record_is_answered(action.kind), idle = fs_link_awaits_nothing(link);
    if (FS_UNLIKELY(!fs_frames_have_room(link, payload) ||
                    (answered && !fs_pool_reserve(&context->pendings)) ||
                    (answered && wanted && !fs_pool_reserve(&context->requests))))
        return false;
    fs_record_t record = {action.kind, action.op,       action.element,
                          0,           (uint32_t)bytes, (uint64_t)offset};
    char *body = fs_link_append(link, record, payload);
    if (FS_UNLIKELY(!body))
        return false;
    if (payload)
        fs_copy_bytes(body, action.origin.view.base, payload);
    fs_link_mark_dirty(link);
    farside_request_t *request = NULL;
    fs_pending_t *pending;
    /* Neither can fail, as the pools have spares. The pending part is the request's only one. */
    if (answered && wanted && fs_request_create(link, &request) == FARSIDE_OK)
        request->parts = 0;
    if (answered && fs_pending_create(link, request, &pending) == FARSIDE_OK)
        fs_pending_expect_reply(pending, &action.result, 0, (int64_t)bytes);
    if (wanted)
        *wanted = request;
    if (answered && idle)
        fs_frames_send_question(link, wanted);
    fs_sizes_count(&link->win->stats.sizes[FARSIDE_ROUTE_FRAMES], (int64_t)bytes);
    return true;
}

/* Without the context's mutex. It returns false unless the link's batch is open and has room. */
bool fs_frames_try_batch(fs_link_t *link, const fs_action_t *action, size_t bytes, int64_t disp);

/* After a short put or accumulate, in a context for threads: opens the batch if that pays. */
void fs_frames_consider_batch(fs_link_t *link);

/* For an operation that the access descriptor lets into frames. */
FS_INLINE bool fs_card_may_read(const fs_link_t *link, fs_record_kind_t kind)
{
    return kind == FS_RECORD_ATOMIC_GET && (link->access.region->routes[true] & FS_VIA_READ) &&
           fs_link_is_executed(link);
}

/* As fs_direct_try, for an operation that is one short record and need not wait. */
FS_INLINE bool fs_frames_try(farside_win_t *win, fs_action_t action, int64_t bytes, int rank,
                             int64_t disp, farside_request_t **request)
{
    fs_link_t *link = (unsigned)rank < (unsigned)win->size ? fs_link_at(win, rank) : NULL;
    if (!link || bytes > FS_SHORT_OPERATION)
        return false;
    bool batches = win->context->threaded && !fs_record_is_answered(action.kind);
    if (batches && atomic_load_explicit(&win->context->several_origins, memory_order_relaxed) &&
        fs_frames_try_batch(
            link, &(fs_action_t){action.kind, action.op, action.element, .origin = action.origin},
            (size_t)bytes, disp)) {
        if (request)
            *request = NULL;
        return true;
    }
    fs_place_t place;
    fs_context_lock(win->context);
    bool issued = fs_access_resolve(&link->access, fs_record_is_atomic(action.kind),
                                    FS_ROUTE_FRAMES, disp, 0, (uint64_t)bytes, &place) &&
                  !fs_cma_may_suit(link) && !fs_card_may_read(link, action.kind) &&
                  fs_frames_append_whole(link, action, place.offset, (size_t)bytes, request);
    if (batches && issued)
        fs_frames_consider_batch(link);
    fs_context_unlock(win->context);
    return issued;
}

#endif
