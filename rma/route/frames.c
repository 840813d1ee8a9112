#include "rma/route/frames.h"

#include "net/ucx/message.h"
#include "rma/link/type_cache.h"
#include "rma/link/wait.h"

static FS_NOINLINE farside_status_t await_slowly(fs_link_t *link, size_t bytes, bool needs_types)
{
    fs_wait_t wait = fs_wait_on(link, "room for frames", &link->win->stats.frames.wait_ns);
    farside_status_t status;
    while ((status = fs_link_health(link)) == FARSIDE_OK) {
        if (!fs_frame_connect(link->peer))
            return fs_link_lost(link);
        if (fs_frames_have_room(link, bytes) && !(needs_types && link->origin.types_busy))
            break;
        bool too_far_ahead = !fs_link_may_send(link, bytes);
        if (too_far_ahead && fs_link_is_gated(link)) {
            status = fs_link_await_gate(link);
            if (status != FARSIDE_OK)
                break;
            continue;
        }
        /* The target mostly reports unasked, and that may be here already. */
        if (too_far_ahead && wait.steps > 0 && link->origin.executed >= link->origin.asked_at)
            fs_link_ask_for_report(link);
        fs_wait_step(&wait);
    }
    return status;
}

farside_status_t fs_frames_await_room(fs_link_t *link, size_t bytes)
{
    return FS_LIKELY(fs_frames_have_room(link, bytes)) ? FARSIDE_OK
                                                       : await_slowly(link, bytes, false);
}

static int64_t unit_of(const fs_action_t *action)
{
    return fs_record_is_atomic(action->kind) ? fs_element_bytes[action->element] : 1;
}

static int64_t largest_get(const fs_link_t *link, const fs_action_t *action)
{
    int64_t bytes =
        fs_min(FS_LARGEST_GET, (int64_t)link->peer->window / FS_GETS_IN_FLIGHT - FS_CACHE_LINE);
    return bytes - bytes % unit_of(action);
}

FS_INLINE farside_status_t write_payload(fs_link_t *link, const fs_action_t *action, char *to,
                                         int64_t position, int64_t bytes)
{
    if (FS_UNLIKELY(!fs_is_host_run(&action->origin)))
        return fs_copy(fs_host_bytes(to), 0, action->origin, position, bytes);
    memcpy(fs_frame_place(link->peer, to, (size_t)bytes), action->origin.view.base + position,
           (size_t)bytes);
    return FARSIDE_OK;
}

FS_INLINE farside_status_t append(fs_link_t *link, const fs_operation_t *operation, uint8_t slot,
                                  int64_t position, int64_t bytes)
{
    const fs_action_t *action = &operation->action;
    fs_record_t record = {
        action->kind,    action->op,
        action->element, slot,
        (uint32_t)bytes, (uint64_t)operation->place.offset + (slot ? 0 : (uint64_t)position)};
    size_t placement = slot ? sizeof(fs_placement_t) : 0;
    size_t payload = fs_record_payloads(action->kind) * (size_t)bytes;
    char *body = fs_link_append(link, record, placement + payload);
    if (FS_UNLIKELY(!body))
        return fs_link_lost(link);
    if (slot)
        memcpy(body, &(fs_placement_t){operation->count, position}, placement);
    farside_status_t status =
        payload ? write_payload(link, action, body + placement, position, (int64_t)payload)
                : FARSIDE_OK;
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_link_retract(link, record);
    return status;
}

FS_INLINE farside_status_t append_question(fs_link_t *link, fs_operation_t *operation, uint8_t slot,
                                           int64_t position, int64_t bytes)
{
    fs_pending_t *pending;
    farside_status_t status = fs_operation_track(link, operation);
    if (FS_LIKELY(status == FARSIDE_OK))
        status = fs_pending_create(link, operation->request, &pending);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    status = append(link, operation, slot, position, bytes);
    if (FS_UNLIKELY(status != FARSIDE_OK)) {
        fs_pending_finish(pending, FARSIDE_OK);
        return status;
    }
    fs_pending_expect_reply(pending, &operation->action.result, position, bytes);
    return FARSIDE_OK;
}

static bool suits_zero_copy(const fs_link_t *link, const fs_operation_t *operation, int64_t bytes)
{
    return fs_message_suits_zero_copy(link->peer, bytes) && !operation->type &&
           !operation->in_one_record && !fs_link_is_gated(link) &&
           fs_is_host_run(&operation->action.origin) &&
           !fs_record_is_answered(operation->action.kind);
}

/* It returns once the kernel has the data, so the caller's buffer is as free as after a copy. */
static FS_NOINLINE farside_status_t send_zero_copy(fs_link_t *link, const fs_operation_t *operation,
                                                   int64_t *position)
{
    const fs_action_t *action = &operation->action;
    fs_peer_t *peer = link->peer;
    fs_record_t record = {action->kind, action->op, action->element,
                          .value = (uint64_t)operation->place.offset + (uint64_t)*position};
    int64_t bytes = fs_link_send_zero_copy(link, record, action->origin.view.base + *position,
                                           operation->span.bytes - *position, unit_of(action));
    if (bytes == 0)
        return fs_link_lost(link);
    *position += bytes;
    fs_wait_t wait = fs_wait_on(link, "room for frames", &link->win->stats.frames.wait_ns);
    for (uint64_t send = peer->zero_copy.begun; peer->zero_copy.ended < send && !peer->failed;)
        fs_wait_step(&wait);
    return FARSIDE_OK;
}

FS_INLINE farside_status_t issue_piece(fs_link_t *link, fs_operation_t *operation,
                                       int64_t *position)
{
    const fs_action_t *action = &operation->action;
    bool sends = fs_record_payloads(action->kind);
    int64_t bytes = operation->span.bytes - *position;
    if (bytes > FS_SMALLEST_FRAME)
        bytes = fs_min(bytes, sends ? (int64_t)link->peer->frame_bytes : largest_get(link, action));
    size_t payload = sends ? (size_t)bytes : 0;
    farside_status_t status =
        FS_LIKELY(fs_frames_have_room(link, payload) && !link->origin.types_busy)
            ? FARSIDE_OK
            : await_slowly(link, payload, operation->type);
    if (status == FARSIDE_OK && suits_zero_copy(link, operation, operation->span.bytes - *position))
        return send_zero_copy(link, operation, position);
    uint8_t slot = 0;
    if (status == FARSIDE_OK && operation->type)
        status = fs_type_cache_define(link, operation->type, fs_frames_await_room, &slot);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    if (sends && !operation->in_one_record)
        bytes = fs_link_piece(link, operation->span.bytes - *position, unit_of(action));
    status = fs_record_is_answered(action->kind)
                 ? append_question(link, operation, slot, *position, bytes)
                 : append(link, operation, slot, *position, bytes);
    *position += bytes;
    return status;
}

/* Such an epoch mostly has this one operation, which then shares a frame with the unlock. */
static bool follows_lone_lock(const fs_link_t *link, const fs_operation_t *operation)
{
    const fs_origin_t *origin = &link->origin;
    uint64_t since_lock = origin->sent - origin->gate_at;
    return origin->lock_asked && origin->epoch == FS_EPOCH_LOCKED && !operation->wanted &&
           operation->span.bytes <= FS_LARGEST_GET &&
           since_lock <= fs_record_weight(&(fs_record_t){.kind = FS_RECORD_FLUSH});
}

static farside_status_t issue(fs_link_t *link, fs_region_t *region, fs_operation_t *operation)
{
    (void)region;
    if (FS_UNLIKELY(!link->peer->carrier) && !fs_frame_connect(link->peer))
        return fs_link_lost(link);
    farside_status_t status;
    bool at_once = fs_link_awaits_nothing(link) && !follows_lone_lock(link, operation);
    do
        status = issue_piece(link, operation, &operation->done);
    while (operation->done < operation->span.bytes && status == FARSIDE_OK);
    fs_link_mark_dirty(link);
    if (operation->type)
        fs_type_cache_trim(link);
    if (at_once && fs_record_is_answered(operation->action.kind))
        fs_frames_send_question(link,
                                operation->wanted || operation->span.bytes > FS_SMALLEST_FRAME);
    return status;
}

static bool is_idle(fs_link_t *link)
{
    return fs_link_is_executed(link) || link->broken.status;
}

static void flush(fs_link_t *link, fs_reach_t reach, bool waits)
{
    if (reach == FS_REACH_REMOTE && !link->broken.status)
        fs_link_ask_for_report(link);
    uint64_t sum = reach == FS_REACH_REMOTE ? link->origin.sent : link->origin.fetched_at;
    if (waits && link->origin.executed < sum)
        fs_link_await_executed(link, sum);
}

const fs_route_t fs_route_frames = {FARSIDE_ROUTE_FRAMES, .issue = issue, .is_idle = is_idle,
                                    .flush = flush};

bool fs_frames_try_batch(fs_link_t *link, const fs_action_t *action, size_t bytes, int64_t disp)
{
    fs_batch_t *batch = &link->origin.batch;
    fs_place_t place;
    if (!atomic_load_explicit(&batch->records, memory_order_relaxed) ||
        !fs_access_resolve(&link->access, fs_record_is_atomic(action->kind), FS_ROUTE_FRAMES, disp,
                           0, bytes, &place))
        return false;
    uint32_t length = (uint32_t)(sizeof(fs_record_t) + fs_align_up(bytes, 8));
    fs_mutex_lock(&batch->lock);
    char *records = atomic_load_explicit(&batch->records, memory_order_acquire);
    bool fits = records && batch->used + length <= FS_BATCH_BYTES;
    if (fits) {
        char *at = records + batch->used;
        memset(at + length - 8, 0, 8);
        fs_record_write(at, (fs_record_t){action->kind, action->op, action->element, 0,
                                          (uint32_t)bytes, (uint64_t)place.offset});
        fs_copy_bytes(at + sizeof(fs_record_t), action->origin.view.base, bytes);
        batch->used += length;
        fs_sizes_count(&batch->sizes, (int64_t)bytes);
    }
    fs_mutex_unlock(&batch->lock);
    return fits;
}

void fs_frames_consider_batch(fs_link_t *link)
{
    farside_context_t *context = link->win->context;
    if (FS_LIKELY(context->first_origin == fs_thread_id() && !context->several_origins))
        return;
    if (!context->first_origin) {
        context->first_origin = fs_thread_id();
        return;
    }
    if (!context->several_origins)
        context->several_origins = true;
    /* An operation that is flushed by itself never outgrows the small frame. */
    if (link->peer->frame != link->peer->small_frame && !fs_link_is_gated(link) &&
        link->peer->carrier->has_room(link->peer))
        fs_batch_open(link);
}
