#include "rma/route/cma.h"

#include <errno.h>

#include "net/progress/poll.h"
#include "net/shm/cma.h"
#include "net/shm/ring.h"
#include "net/wakeup.h"
#include "rma/link/gate.h"
#include "rma/route/operation.h"

typedef struct state {
    int64_t copied_at; /* the end of the latest copy */
} state_t;

static bool is_plain_copy(const fs_action_t *action)
{
    return !fs_record_is_atomic(action->kind) && !action->origin.view.type &&
           !action->result.view.type;
}

static farside_status_t prepare(fs_link_t *link, fs_region_t *region, unsigned *kinds)
{
    if (!link->peer->same_host || region->description.on_device)
        *kinds = 0;
    return FARSIDE_OK;
}

static bool is_in_burst(fs_link_t *link, int64_t now)
{
    const state_t *state = FS_ROUTE_STATE(link, FS_ROUTE_CMA, state_t);
    return fs_list_linked(&link->origin.dirty_node) && now - state->copied_at < FS_BURST_GAP;
}

/* An absence is likely to go on for about as long again, and the kernel copies slowly. */
static bool is_quicker_than_waiting(fs_peer_t *peer, int64_t bytes, int64_t now)
{
    int64_t copy_time = fs_min(bytes, FS_COPY_ROUND) / FS_COPIED_PER_NANOSECOND;
    return fs_ring_reader_absence(peer, now) > FS_COPY_AFTER + 2 * copy_time &&
           fs_cma_reaches(peer, now);
}

static bool suits(fs_link_t *link, const fs_region_t *region, const fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    int64_t bytes = operation->span.bytes;
    bool plain = is_plain_copy(action), large = plain && bytes >= FS_LARGE_COPY;
    (void)region;
    if (!(large ? link->peer->sleeping != NULL : fs_cma_may_suit(link)) || operation->type ||
        operation->notifies || action->origin.device || action->result.device ||
        (!plain && bytes > FS_LARGEST_STAGED_COPY))
        return false;
    /* The kernel's copy may split a word, which a card's atomic read would see. */
    if (link->win->uses_rdma && fs_record_is_atomic(action->kind) &&
        fs_record_payloads(action->kind))
        return false;
    int64_t now = fs_now();
    if (bytes < FS_COPY_DESPITE_BURST && is_in_burst(link, now))
        return false;
    /* Frames would ask too. Those that fit behind the gate need not wait for it. */
    fs_link_ask_gate(link);
    if (fs_link_is_gated(link) && (!large || fs_link_fits_behind_gate(link, (size_t)bytes)))
        return false;
    return is_quicker_than_waiting(link->peer, bytes, now);
}

/* Serves others between two copies. Meanwhile the target may detach the region, or fail. */
static bool catch_up(fs_link_t *link, const fs_region_t *region)
{
    enum { MOST_POLLS = 64 };
    for (int i = 0; i < MOST_POLLS && fs_net_poll(link->peer->net); i++)
        continue;
    return !fs_list_linked(&region->retired_node) && !link->broken.status &&
           !link->peer->fault.status;
}

static bool copy_unlocked(fs_link_t *link, fs_cma_copy_t copy)
{
    fs_context_unlock(link->win->context);
    bool whole = fs_cma_copy(link->peer, copy) == copy.bytes;
    int error = errno;
    fs_context_lock(link->win->context);
    if (!whole)
        fs_cma_note_failure(link->peer, error);
    return whole;
}

/* Goes on in rounds for as long as the target stays away. */
static void copy_plain(fs_link_t *link, const fs_region_t *region, fs_operation_t *operation)
{
    const fs_action_t *action = &operation->action;
    fs_peer_t *peer = link->peer;
    bool puts = action->kind == FS_RECORD_PUT;
    char *local = (puts ? action->origin : action->result).view.base;
    for (int64_t *done = &operation->done;;) {
        int64_t left = operation->span.bytes - *done;
        int64_t bytes = left < FS_COPY_ROUND + FS_LARGE_COPY ? left : FS_COPY_ROUND;
        if (bytes >= FS_LARGE_COPY)
            fs_net_promise_poll(peer->net, fs_now() + bytes / FS_COPIED_PER_NANOSECOND);
        uint64_t remote = fs_region_address(region, operation->place.offset + *done);
        if (!copy_unlocked(link, (fs_cma_copy_t){local + *done, remote, (size_t)bytes, puts}))
            return;
        *done += bytes;
        if (bytes == left || !catch_up(link, region) ||
            !is_quicker_than_waiting(peer, left - bytes, fs_now()))
            return;
    }
}

static bool changes_target(const fs_action_t *action, const char *found, size_t bytes)
{
    if (action->kind == FS_RECORD_COMPARE_AND_SWAP)
        return fs_same_bytes(found, action->origin.view.base + bytes, bytes);
    return fs_record_payloads(action->kind) > 0;
}

/* Acts on a copy of the target's bytes. Unless it fails or sets `done`, the target is unchanged. */
static farside_status_t act_on_copy(fs_link_t *link, const fs_action_t *action, fs_cma_copy_t copy,
                                    int64_t *done)
{
    bool overwrites = action->op == FARSIDE_OP_REPLACE && !fs_record_is_answered(action->kind);
    if (!overwrites && fs_cma_copy(link->peer, copy) != copy.bytes)
        return FARSIDE_OK;
    copy.writes = changes_target(action, copy.local, copy.bytes);
    farside_status_t status =
        fs_action_apply(action, fs_host_bytes(copy.local), 0, 0, (int64_t)copy.bytes);
    size_t written =
        copy.writes && status == FARSIDE_OK ? fs_cma_copy(link->peer, copy) : copy.bytes;
    if (written != 0 && written != copy.bytes)
        return FS_FAIL(FARSIDE_ERR_RANGE, "rank %d's memory at %p cannot be written", link->rank,
                       (void *)(uintptr_t)(copy.remote + written));
    *done = (int64_t)written;
    return status;
}

static FS_NOINLINE farside_status_t copy_staged(fs_link_t *link, const fs_operation_t *operation,
                                                uint64_t remote, int64_t *done)
{
    size_t bytes = (size_t)operation->span.bytes;
    bool atomic = fs_record_is_atomic(operation->action.kind);
    fs_control_t *control = link->access.control;
    fs_stripes_t stripes =
        fs_stripes_of(link->access.stripe_shift, (uint64_t)operation->place.offset, bytes);
    fs_holder_t self = link->win->holder;
    char few[256];
    char *stage = bytes <= sizeof few ? few : malloc(bytes);
    farside_status_t status = FARSIDE_OK;
    if (stage && (!atomic || (control && !fs_acc_try_lock(control, stripes, self, self)))) {
        fs_context_unlock(link->win->context);
        status = act_on_copy(link, &operation->action, (fs_cma_copy_t){stage, remote, bytes, false},
                             done);
        int error = errno;
        if (atomic)
            fs_acc_unlock(control, stripes);
        fs_context_lock(link->win->context);
        if (status == FARSIDE_OK && !*done)
            fs_cma_note_failure(link->peer, error);
    }
    if (stage != few)
        free(stage);
    return status;
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    farside_status_t status = FARSIDE_OK;
    /* Opening the route may have taken long. */
    bool reaches = catch_up(link, region) && fs_cma_reaches(link->peer, fs_now());
    if (reaches && is_plain_copy(&operation->action))
        copy_plain(link, region, operation);
    else if (reaches)
        status = copy_staged(link, operation, fs_region_address(region, operation->place.offset),
                             &operation->done);
    state_t *state = FS_ROUTE_STATE(link, FS_ROUTE_CMA, state_t);
    state->copied_at = fs_now();
    fs_net_promise_poll(link->peer->net, state->copied_at);
    if (operation->done) {
        fs_memory_fence();
        fs_link_mark_dirty(link);
        link->win->stats.single_copies++;
    }
    operation->declined = operation->done < operation->span.bytes;
    return status;
}

const fs_route_t fs_route_cma = {FARSIDE_ROUTE_FRAMES, .occasional = true, .prepare = prepare,
                                 .suits = suits, .issue = issue};
