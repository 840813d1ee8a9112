#include "rma/route/cma.h"

#include <errno.h>

#include "net/progress/poll.h"
#include "net/shm/cma.h"
#include "net/shm/ring.h"
#include "net/wakeup.h"
#include "rma/link/flush.h"
#include "rma/link/gate.h"
#include "rma/link/pending.h"
#include "rma/link/wait.h"

#define STOPPED_POLLING_AFTER (3 * FS_MICROSECOND)
/* A large transfer can afford more patience with its target. */
#define LONG_AWAY_AFTER (100 * FS_MICROSECOND)
/* Operations that follow each other so closely are better batched, for one waking of the target. */
#define BURST_GAP FS_MICROSECOND

enum {
    ROUND_BYTES = 1 << 20,     /* between two polls */
    BYTES_PER_NANOSECOND = 8,  /* roughly; it only tells peers when to expect our next poll */
    LARGEST_STAGED = 16 << 10, /* above that, two system calls cost more than waking the target */
    WORTH_A_CALL = 32 << 10    /* even in a burst */
};

static int64_t time_away(const fs_link_t *link, int64_t now)
{
    return now - fs_ring_reader_polled_at(link->peer);
}

/* One that has been away lately probably is so again, as soon as it stops polling. */
static bool is_away(const fs_link_t *link, int64_t now)
{
    fs_peer_t *peer = link->peer;
    int64_t time = time_away(link, now);
    peer->wariness =
        time > FS_AWAY_AFTER ? FS_FULL_WARINESS : peer->wariness - (peer->wariness > 0);
    return peer->wariness && time > STOPPED_POLLING_AFTER;
}

static bool records_are_executed(const fs_link_t *link)
{
    return !fs_link_frames_unfinished(link) && link->gate == FS_GATE_NONE &&
           !fs_link_is_gated(link);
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

/* Of a put or a get between contiguous memory. */
static fs_cma_copy_t part_of(const fs_operation_t *operation, uint64_t remote, int64_t start,
                             int64_t bytes)
{
    const fs_action_t *action = &operation->action;
    bool puts = action->kind == FS_RECORD_PUT;
    return (fs_cma_copy_t){(puts ? action->origin : action->result).view.base + start,
                           remote + (uint64_t)start, (size_t)bytes, puts};
}

static bool offer(fs_link_t *link, fs_cma_copy_t copy, int64_t offset)
{
    fs_peer_t *peer = link->peer;
    if (peer->offering || !peer->carrier->has_room(peer))
        return false;
    fs_record_t record = {FS_RECORD_OFFER, copy.writes, .bytes = sizeof(fs_offer_t),
                          .value = (uint64_t)offset};
    char *body = fs_link_append(link, record, sizeof(fs_offer_t));
    if (!body)
        return false;
    memcpy(body, &(fs_offer_t){fs_offer_make(peer), (uintptr_t)copy.local, copy.bytes},
           sizeof(fs_offer_t));
    fs_frame_send(peer);
    return peer->offering = true;
}

/* Returns whether the target has done the copy. */
static bool close_offer(fs_link_t *link)
{
    fs_wait_t wait = fs_wait_on(link, "its half of a copy", &link->win->stats.frames.wait_ns);
    fs_offer_state_t state;
    while ((state = fs_offer_close(link->peer)) == FS_OFFER_TAKEN && !link->peer->failed)
        fs_wait_step(&wait);
    link->peer->offering = false;
    return state == FS_OFFER_DONE;
}

static fs_trial_t *trial_of(const fs_link_t *link, const fs_operation_t *operation)
{
    return &link->peer->trials[operation->action.kind == FS_RECORD_PUT]
                              [fs_trial_size(operation->span.bytes)];
}

/* A target that is polling may take the second half. */
static bool copy_in_halves(fs_link_t *link, const fs_operation_t *operation, uint64_t remote,
                           int64_t start, int64_t bytes)
{
    int64_t half = bytes / 2;
    fs_cma_copy_t second = part_of(operation, remote, start + half, bytes - half);
    if (!offer(link, second, operation->place.offset + start + half))
        return copy_unlocked(link, part_of(operation, remote, start, bytes));
    bool whole = copy_unlocked(link, part_of(operation, remote, start, half));
    bool helped = close_offer(link);
    return whole && (helped || copy_unlocked(link, second));
}

static bool is_long_away(const fs_link_t *link, int64_t bytes)
{
    return time_away(link, fs_now()) > fs_max(LONG_AWAY_AFTER, bytes / BYTES_PER_NANOSECOND);
}

static bool copy_round(fs_link_t *link, const fs_region_t *region, const fs_operation_t *operation,
                       int64_t start, int64_t bytes)
{
    fs_peer_t *peer = link->peer;
    fs_trial_t *trial = trial_of(link, operation);
    uint64_t remote = fs_region_remote(region, operation->place.offset).address;
    bool away = is_long_away(link, operation->span.bytes);
    if ((!away && !fs_trial_wants_copy(trial)) || !catch_up(link, region))
        return false;
    int64_t began = fs_now();
    if (!fs_cma_reaches(peer, began))
        return false;
    fs_net_promise_poll(peer->net, began + bytes / BYTES_PER_NANOSECOND);
    bool whole = away ? copy_unlocked(link, part_of(operation, remote, start, bytes))
                      : copy_in_halves(link, operation, remote, start, bytes);
    int64_t ended = fs_now();
    fs_net_promise_poll(peer->net, ended);
    if (whole && !away)
        fs_trial_note_copy(trial, bytes, ended - began);
    return whole;
}

static farside_status_t copy_large(fs_link_t *link, const fs_region_t *region,
                                   const fs_operation_t *operation, fs_single_copy_t *copy)
{
    fs_trial_t *trial = trial_of(link, operation);
    int64_t total = operation->span.bytes;
    /* Frames that fit behind a gate need not wait for it. */
    if (fs_link_is_gated(link) && link->sent + (uint64_t)total <= link->gate_limit)
        return FARSIDE_OK;
    fs_trial_count(trial);
    if ((!fs_trial_wants_copy(trial) && !fs_trial_wants_race(trial) &&
         !is_long_away(link, total)) ||
        !fs_cma_reaches(link->peer, fs_now()))
        return FARSIDE_OK;
    farside_status_t status =
        records_are_executed(link)
            ? FARSIDE_OK
            : fs_link_ask(link, (fs_record_t){.kind = FS_RECORD_FLUSH},
                          fs_link_is_gated(link) ? "a lock or a post" : "earlier operations", NULL);
    link->peer->net->large_copies++;
    for (int64_t bytes; status == FARSIDE_OK && copy->done < total; copy->done += bytes) {
        bytes = total - copy->done < ROUND_BYTES + FS_LARGE_COPY ? total - copy->done : ROUND_BYTES;
        if (!records_are_executed(link) || !copy_round(link, region, operation, copy->done, bytes))
            break;
    }
    link->peer->net->large_copies--;
    copy->races = copy->done < total && fs_trial_wants_race(trial) && records_are_executed(link);
    return status;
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

static bool is_plain_copy(const fs_action_t *action)
{
    return !fs_record_is_atomic(action->kind) && !action->origin.view.type &&
           !action->result.view.type;
}

/* A small put's time would leave out what its target then pays to fetch the data from our cache. */
static bool is_on_trial(const fs_operation_t *operation)
{
    return operation->action.kind == FS_RECORD_GET && is_plain_copy(&operation->action) &&
           operation->span.bytes >= FS_TRIAL_LEAST_BYTES;
}

static farside_status_t copy_small(fs_link_t *link, const fs_region_t *region,
                                   const fs_operation_t *operation, fs_single_copy_t *copy)
{
    int64_t now = fs_now(), bytes = operation->span.bytes;
    bool plain = is_plain_copy(&operation->action);
    bool in_burst = fs_list_linked(&link->dirty_node) && now - link->copied_at < BURST_GAP;
    if ((!plain && bytes > LARGEST_STAGED) || (in_burst && bytes < WORTH_A_CALL) ||
        !records_are_executed(link))
        return FARSIDE_OK;
    fs_trial_t *trial = is_on_trial(operation) && !in_burst ? trial_of(link, operation) : NULL;
    if (trial)
        fs_trial_count(trial);
    if (!(trial && fs_trial_wants_copy(trial)) &&
        !(fs_target_may_be_away(link) && is_away(link, now))) {
        copy->races = trial && fs_trial_wants_race(trial);
        return FARSIDE_OK;
    }
    if (!catch_up(link, region) || !fs_cma_reaches(link->peer, now))
        return FARSIDE_OK;
    uint64_t remote = fs_region_remote(region, operation->place.offset).address;
    farside_status_t status = FARSIDE_OK;
    if (!plain)
        status = copy_staged(link, operation, remote, &copy->done);
    else if (copy_unlocked(link, part_of(operation, remote, 0, bytes)))
        copy->done = bytes;
    link->copied_at = fs_now();
    fs_net_promise_poll(link->peer->net, link->copied_at);
    if (trial && copy->done)
        fs_trial_note_copy(trial, bytes, link->copied_at - now);
    return status;
}

farside_status_t fs_single_copy_issue(fs_link_t *link, fs_region_t *region,
                                      const fs_operation_t *operation, fs_single_copy_t *copy)
{
    const fs_action_t *action = &operation->action;
    *copy = (fs_single_copy_t){0};
    if (operation->type || operation->notifies || region->description.on_device ||
        action->origin.device || action->result.device)
        return FARSIDE_OK;
    region->users++;
    farside_status_t status = operation->span.bytes >= FS_LARGE_COPY && is_plain_copy(action)
                                  ? copy_large(link, region, operation, copy)
                                  : copy_small(link, region, operation, copy);
    region->users--;
    if (copy->races)
        copy->deadline = fs_now() + fs_trial_time_to_beat(trial_of(link, operation),
                                                          operation->span.bytes - copy->done);
    if (copy->done) {
        fs_memory_fence();
        fs_link_owe(link, 0);
        link->win->stats.single_copies++;
    }
    return status;
}

void fs_single_copy_race(fs_link_t *link, const fs_operation_t *operation, int64_t deadline)
{
    fs_peer_t *peer = link->peer;
    fs_frame_send(peer);
    fs_wait_t wait = fs_wait_on(link, "a timed transfer", &link->win->stats.frames.wait_ns);
    while (!peer->failed && fs_now() < deadline &&
           (link->answered < link->asked || !fs_ring_is_read(peer)))
        fs_wait_step(&wait);
    fs_trial_note_race(trial_of(link, operation), fs_now() < deadline);
}
