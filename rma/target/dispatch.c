#include "rma/target/dispatch.h"

#include <inttypes.h>

#include "net/wakeup.h"
#include "rma/core/member.h"
#include "rma/link/link_table.h"
#include "rma/link/pending.h"
#include "rma/link/wait.h"
#include "rma/target/lock_queue.h"
#include "rma/target/records.h"

enum {
    /* An honest origin overshoots its window by a frame at most. That of a ring is a setting. */
    MOST_PARKED = FS_MESSAGES_IN_FLIGHT + (17 << 20),
    KEPT_PARKING = 64 << 10,
    LONGEST_ERROR = 256
};

static size_t length_of(const fs_record_t *record)
{
    return sizeof *record + fs_align_up(fs_record_body_bytes(record), 8);
}

/* Between two answers one error is enough, and more would pile up without bound. */
static FS_COLD void send_error(fs_link_t *link, farside_status_t status, bool answers)
{
    if (!answers && link->target.error_sent)
        return;
    link->target.error_sent = !answers;
    size_t bytes = strnlen(farside_last_error(), LONGEST_ERROR);
    char text[LONGEST_ERROR];
    memcpy(text, farside_last_error(), bytes);
    fs_record_t record = {FS_RECORD_ERROR, status, .bytes = (uint32_t)bytes,
                          .value = link->target.reported};
    if (answers)
        record = fs_link_answer(link, FS_RECORD_ERROR, status, bytes);
    char *body = fs_link_append(link, record, bytes);
    if (body)
        memcpy(body, text, bytes);
}

static FS_COLD farside_status_t refuse(const fs_link_t *link)
{
    int rank = link->target.refused_for;
    if (rank == link->win->rank)
        return fs_rank_is_leaving(rank, "a post");
    return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "rank %d has failed while it held the lock", rank);
}

FS_INLINE farside_status_t serve(fs_link_t *link, const fs_record_t *record, const char *body)
{
    if (FS_UNLIKELY(link->target.refused_for >= 0) && record->kind <= FS_RECORD_NOTIFY &&
        record->kind != FS_RECORD_TYPE)
        return refuse(link);
    return FS_LIKELY(fs_record_has_data(record->kind)) ? fs_target_access(link, record, body)
                                                       : fs_target_serve_signal(link, record, body);
}

/* It needs a lock or room that another process has, which might be stopped. Each poll looks. */
static FS_COLD void retry_later(fs_link_t *link)
{
    farside_context_t *context = link->win->context;
    if (link->target.awaited_lock)
        link->target.awaited_lock->next = FS_NEXT_IS_HANDLER;
    link->target.blocked = FS_BLOCKED_ON_ANOTHER;
    fs_list_append(&context->retrying, &link->target.blocked_node);
    if (!context->net.retries && !fs_helper_is_caller(&context->net.helper))
        fs_helper_wake(&context->net.helper);
    context->net.retries = true;
}

static FS_COLD void finish_landing(fs_link_t *link)
{
    farside_status_t status = fs_device_queue_finish(&link->target.landing);
    if (status != FARSIDE_OK)
        send_error(link, status, false);
}

/* Returns false if the record has to be parked. */
FS_INLINE bool execute(fs_link_t *link, const fs_record_t *record, const char *body)
{
    if (FS_UNLIKELY(link->target.landing.engine) && record->kind != FS_RECORD_PUT)
        finish_landing(link);
    bool has_room = !fs_record_is_answered(record->kind) || !fs_frames_pile_up(link->peer);
    link->target.executed += fs_record_weight(record);
    farside_status_t status = has_room ? serve(link, record, body) : FARSIDE_OK;
    if (FS_UNLIKELY(!has_room || link->target.awaited_lock)) {
        link->target.executed -= fs_record_weight(record);
        retry_later(link);
        return false;
    }
    if (FS_UNLIKELY(status != FARSIDE_OK))
        send_error(link, status, fs_record_is_answered(record->kind));
    else if (fs_record_is_answered(record->kind))
        link->target.error_sent = false;
    return true;
}

/* An origin that only sends would otherwise have to stop and ask. */
static void report_if_due(fs_link_t *link)
{
    const fs_target_t *target = &link->target;
    if (target->executed - target->reported <= (link->peer->window + FS_SMALLEST_FRAME) / 2)
        return;
    /*
     * The sum already has a gate that has not been passed, and puts that a device has yet to take.
     * After an error the origin has to ask, since only a question lets the next error through.
     */
    if (target->blocked == FS_RUNNING && target->refused_for < 0 && !target->landing.engine &&
        !target->error_sent)
        fs_link_append(link, fs_link_answer(link, FS_RECORD_REPLY, 0, 0), 0);
}

static farside_status_t park(fs_link_t *link, const char *record, size_t bytes)
{
    fs_parking_t *parked = &link->target.parked;
    size_t held = parked->end - parked->start;
    if (held + bytes > MOST_PARKED + (size_t)link->win->context->settings.ring_size)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent %zu bytes ahead of its epoch", held + bytes);
    if (parked->end + bytes > parked->capacity) {
        size_t capacity = 2 * (held + bytes);
        char *grown = malloc(capacity);
        if (!grown)
            return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to hold its early operations");
        if (held)
            memcpy(grown, parked->records + parked->start, held);
        free(parked->records);
        *parked = (fs_parking_t){grown, 0, held, capacity};
    }
    memcpy(parked->records + parked->end, record, bytes);
    parked->end += bytes;
    return FARSIDE_OK;
}

static void free_parking(fs_parking_t *parked)
{
    free(parked->records);
    *parked = (fs_parking_t){0};
}

static void run_parked(fs_link_t *link)
{
    fs_parking_t *parked = &link->target.parked;
    link->target.blocked = FS_RUNNING;
    while (link->target.blocked == FS_RUNNING && parked->start < parked->end) {
        const char *at = parked->records + parked->start;
        fs_record_t record;
        memcpy(&record, at, sizeof record);
        if (execute(link, &record, at + sizeof record))
            parked->start += length_of(&record);
    }
    report_if_due(link);
    if (parked->start < parked->end)
        return;
    parked->start = parked->end = 0;
    if (parked->capacity > KEPT_PARKING)
        free_parking(parked);
}

void fs_target_run_unblocked(farside_context_t *context)
{
    for (fs_list_t *node; (node = fs_list_pop(&context->unblocked));)
        run_parked(FS_CONTAINER_OF(node, fs_link_t, target.blocked_node));
}

bool fs_target_retry(farside_context_t *context)
{
    bool ran = false;
    size_t behind_locks = 0;
    FS_LIST_EACH (node, &context->retrying) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, target.blocked_node);
        fs_acc_lock_t *lock = link->target.awaited_lock;
        if (lock ? !atomic_load_explicit(&lock->holder, memory_order_relaxed)
                 : !fs_frames_pile_up(link->peer)) {
            link->target.awaited_lock = NULL;
            fs_list_remove(node);
            fs_target_unblock(link);
            ran = true;
        } else if (lock) {
            if (lock->next != FS_NEXT_IS_HANDLER)
                lock->next = FS_NEXT_IS_HANDLER;
            behind_locks += link->target.parked.end - link->target.parked.start;
        }
    }
    /* No holder of such a lock ever waits for us, so leaving frames unread cannot deadlock. */
    context->net.congested = behind_locks > (size_t)context->settings.peer_memory;
    FS_LIST_EACH (node, &context->sending) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, target.blocked_node);
        if (link->peer->zero_copy.ended >= link->target.awaited_send) {
            fs_list_remove(node);
            fs_target_unblock(link);
            ran = true;
        }
    }
    fs_target_run_unblocked(context);
    context->net.retries = !fs_list_empty(&context->retrying);
    return ran;
}

void fs_target_close(fs_link_t *link)
{
    fs_target_t *state = &link->target;
    if (state->watches)
        fs_link_signal(link, FS_RECORD_LEAVING, (uint64_t)link->win->dead_rank + 1);
    if (state->blocked == FS_BLOCKED_ON_POST)
        state->refused_for = link->win->rank;
    if (state->blocked == FS_BLOCKED_ON_POST || state->blocked == FS_BLOCKED_ON_FREE)
        fs_target_unblock(link);
}

void fs_target_drop(fs_link_t *link)
{
    fs_target_t *state = &link->target;
    if (!state->has_lock)
        fs_list_remove(&state->lock_node);
    fs_list_remove(&state->blocked_node);
    state->blocked = FS_RUNNING;
    state->awaited_lock = NULL;
    if (state->landing.engine)
        (void)fs_device_queue_finish(&state->landing);
    free_parking(&state->parked);
}

static farside_status_t bind_stream(fs_peer_t *peer, const fs_record_t *record, const char *body)
{
    fs_peer_stream_t *stream = fs_stream_of(peer);
    fs_binding_t *binding = &stream->binding;
    if (record->bytes != sizeof *binding)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it named a window in %" PRIu32 " bytes",
                       record->bytes);
    memcpy(binding, body, sizeof *binding);
    stream->bound_window = record->value;
    stream->receiving = NULL;
    stream->told_gone = false;
    farside_context_t *context = FS_CONTAINER_OF(peer->net, farside_context_t, net);
    farside_win_t *win = fs_map_find(&context->windows_by_handle, record->value);
    int rank = binding->sender_rank;
    if (!win || binding->receiver_rank != win->rank || rank < 0 || rank >= win->size)
        return FARSIDE_OK;
    fs_link_t *link = fs_link_at(win, rank);
    if (!link && fs_window_admits(win, rank, peer->id))
        return fs_link_create(win, rank, peer, binding->sender_window, &stream->receiving);
    if (link && link->peer == peer && link->remote_window == binding->sender_window)
        stream->receiving = link;
    return FARSIDE_OK;
}

/* A late signal to a window that is gone needs no answer, but an operation does. */
static FS_COLD void turn_away(fs_peer_t *peer, const fs_record_t *record)
{
    fs_peer_stream_t *stream = fs_stream_of(peer);
    const fs_binding_t *theirs = &stream->binding;
    if (stream->told_gone || record->kind > FS_RECORD_NOTIFY)
        return;
    stream->told_gone = true;
    fs_binding_t ours = {stream->bound_window, theirs->receiver_rank, theirs->sender_rank};
    char *at = fs_stream_bind(peer, theirs->sender_window, ours)
                   ? fs_frame_append(peer, sizeof *record)
                   : NULL;
    if (at)
        memcpy(at, &(fs_record_t){.kind = FS_RECORD_GONE}, sizeof *record);
}

FS_INLINE farside_status_t dispatch(fs_peer_t *peer, const fs_record_t *record, const char *at,
                                    size_t length)
{
    fs_link_t *link = fs_stream_of(peer)->receiving;
    const char *body = at + sizeof *record;
    if (FS_UNLIKELY(record->kind == FS_RECORD_BIND))
        return bind_stream(peer, record, body);
    fs_stream_of(peer)->revokes_taken += record->kind == FS_RECORD_REVOKE;
    if (FS_UNLIKELY(!link))
        turn_away(peer, record);
    else if (record->kind >= FS_RECORD_GONE)
        fs_link_take_signal(link, record);
    else if (!fs_record_keeps_order(record->kind))
        return fs_link_take_answer(link, record, body);
    else if (FS_UNLIKELY(link->target.blocked != FS_RUNNING || !execute(link, record, body)))
        return park(link, at, length);
    return FARSIDE_OK;
}

/*
 * Single words land all over a window, and each would wait for its line in turn. This fetches the
 * line of the record so far ahead, if those between are as long. A wrong guess does no harm.
 */
FS_INLINE void prefetch_ahead(const fs_link_t *link, const char *at, size_t length, size_t left)
{
    enum { RECORDS_AHEAD = 8, SHORT_RECORD = 32 };
    if (length > SHORT_RECORD || (RECORDS_AHEAD + 1) * length > left || !link)
        return;
    uint64_t offset;
    memcpy(&offset, at + RECORDS_AHEAD * length + offsetof(fs_record_t, value), sizeof offset);
    __builtin_prefetch((const char *)(uintptr_t)(link->win->exposure.range.start + offset));
}

static farside_status_t deliver(fs_peer_t *peer, const char *at, size_t left)
{
    farside_context_t *context = FS_CONTAINER_OF(peer->net, farside_context_t, net);
    context->frames_delivered++;
    while (left > 0) {
        fs_record_t record;
        if (FS_UNLIKELY(left < sizeof record))
            return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent a frame that ends inside a record");
        memcpy(&record, at, sizeof record);
        size_t length = length_of(&record);
        if (FS_UNLIKELY(record.kind >= FS_RECORD_KINDS || length > left))
            return FS_FAIL(FARSIDE_ERR_PROTOCOL,
                           "it sent a record of kind %u and %zu bytes, with %zu left in its frame",
                           record.kind, length, left);
        if (fs_record_has_data(record.kind))
            prefetch_ahead(fs_stream_of(peer)->receiving, at, length, left);
        farside_status_t status = dispatch(peer, &record, at, length);
        if (FS_UNLIKELY(!fs_list_empty(&context->unblocked)))
            fs_target_run_unblocked(context);
        if (FS_UNLIKELY(status != FARSIDE_OK))
            return status;
        at += length;
        left -= length;
    }
    if (fs_stream_of(peer)->receiving)
        report_if_due(fs_stream_of(peer)->receiving);
    return FARSIDE_OK;
}

/* Once a record is lost or makes no sense, nothing behind it may run. */
bool fs_target_deliver(fs_peer_t *peer, const char *frame, size_t bytes)
{
    fs_peer_stream_t *stream = fs_stream_of(peer);
    size_t pendings = stream->pendings;
    farside_status_t status = stream->corrupt ? FARSIDE_OK : deliver(peer, frame, bytes);
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        stream->corrupt = true;
        fs_peer_mark_failed(peer, status);
    }
    return stream->pendings < pendings;
}
