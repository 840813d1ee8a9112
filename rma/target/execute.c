/* The frame handler's puts, gets and accumulates, each checked before memory is touched. */
#include "rma/target/records.h"

#include <inttypes.h>

#include "net/ucx/message.h"
#include "rma/core/action.h"
#include "rma/core/dynamic.h"
#include "rma/core/exposure.h"
#include "rma/link/stream.h"
#include "rma/link/type_cache.h"

/* The stream that a record acts on. */
typedef struct access {
    fs_buffer_t memory;
    int64_t position;
    fs_range_t bounds; /* of all its data, as offsets or addresses */
} access_t;

FS_INLINE farside_status_t read_placement(const fs_link_t *link, const fs_record_t *record,
                                          const char *body, access_t *access)
{
    fs_placement_t placement;
    memcpy(&placement, body, sizeof placement);
    const farside_type_t *type = fs_type_store_find(link, record->slot);
    if (!type)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "type slot %u is empty", record->slot);
    fs_span_t span;
    int64_t lower, upper;
    if (placement.count < 0 || !fs_span_of(type, placement.count, &span) ||
        __builtin_add_overflow((int64_t)record->value, span.lower, &lower) ||
        __builtin_add_overflow((int64_t)record->value, span.upper, &upper) ||
        !fs_range_holds(&(fs_range_t){0, (uint64_t)span.bytes}, (uint64_t)placement.position,
                        record->bytes))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL,
                       "%" PRIu32 " bytes from %" PRId64 " on are not in %" PRId64
                       " copies of a type",
                       record->bytes, placement.position, placement.count);
    access->memory.view.type = type;
    access->position = placement.position;
    access->bounds = (fs_range_t){(uint64_t)lower, (uint64_t)upper - (uint64_t)lower};
    return FARSIDE_OK;
}

FS_INLINE farside_status_t find_memory(farside_win_t *win, const fs_record_t *record,
                                       access_t *access)
{
    const fs_range_t *bounds = &access->bounds;
    const fs_exposure_t *exposure = &win->exposure;
    if (win->flavor == FARSIDE_FLAVOR_DYNAMIC) {
        access->memory.view.base = (char *)(uintptr_t)record->value;
        exposure = (fs_exposure_t *)fs_ranges_find(&win->attachments, bounds->start);
        if (!exposure || !fs_range_holds(&exposure->range, bounds->start, bounds->bytes)) {
            fs_buffer_t memory = access->memory;
            farside_status_t status =
                fs_dynamic_admit(win, &memory, access->position, record->bytes,
                                 fs_record_payloads(record->kind) > 0);
            access->memory.device = memory.device;
            return status;
        }
    } else if (FS_LIKELY(fs_range_holds(&(fs_range_t){0, exposure->range.bytes}, bounds->start,
                                        bounds->bytes))) {
        access->memory.view.base = (char *)(uintptr_t)(exposure->range.start + record->value);
    } else {
        return FS_FAIL(FARSIDE_ERR_RANGE,
                       "%" PRIu64 " bytes at offset %" PRId64 " leave the %" PRIu64 " exposed",
                       bounds->bytes, (int64_t)bounds->start, exposure->range.bytes);
    }
    access->memory.device = exposure->device;
    return FARSIDE_OK;
}

FS_INLINE farside_status_t check_atomic(const fs_action_t *action, const access_t *access,
                                        uint32_t bytes)
{
    bool usual =
        action->kind != FS_RECORD_COMPARE_AND_SWAP && fs_reducer_of(action->element, action->op);
    farside_status_t status =
        usual
            ? FARSIDE_OK
            : fs_action_check(&(fs_action_t){action->kind, action->op, .element = action->element});
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    const farside_type_t *type = access->memory.view.type;
    uint32_t unit = fs_element_bytes[action->element];
    bool whole = bytes == unit || (action->kind != FS_RECORD_COMPARE_AND_SWAP && bytes % unit == 0);
    if (FS_UNLIKELY(!whole ||
                    (type && (type->element != action->element || access->position % unit))))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "%" PRIu32 " bytes do not suit this atomic on %s",
                       bytes, fs_element_name(action->element));
    return FARSIDE_OK;
}

/* Until the send ends, a later record could change what it has still to read, or unlock that. */
static FS_NOINLINE int64_t answer_zero_copy(fs_link_t *link, const char *data, int64_t bytes)
{
    fs_target_t *state = &link->target;
    bytes =
        fs_link_send_zero_copy(link, fs_link_answer(link, FS_RECORD_REPLY, 0, 0), data, bytes, 1);
    state->awaited_send = link->peer->zero_copy.begun;
    if (link->peer->zero_copy.ended < state->awaited_send && state->blocked == FS_RUNNING) {
        state->blocked = FS_BLOCKED_ON_SEND;
        fs_list_append(&link->win->context->sending, &state->blocked_node);
    }
    return bytes;
}

/* Unlike fs_copy's loop, memcpy does not wait for the lines that the reader still has. */
static void copy_answer(char *to, const char *from, int64_t bytes)
{
    for (int64_t at = FS_CACHE_LINE; at < bytes && bytes <= FS_PREFETCHED_GET; at += FS_CACHE_LINE)
        __builtin_prefetch(from + at);
    memcpy(to, from, (size_t)bytes);
}

/* Contiguous data goes straight from the window into the frames of the answer. */
FS_INLINE farside_status_t answer(fs_link_t *link, fs_action_t *action, const access_t *access,
                                  int64_t bytes)
{
    int64_t unit = action->kind == FS_RECORD_GET ? 1 : fs_element_bytes[action->element];
    if (FS_UNLIKELY(!fs_record_payloads(action->kind) && bytes > FS_LARGEST_GET))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "%" PRId64 " bytes are too many for one get", bytes);
    bool is_run = fs_is_host_run(&access->memory), plain = is_run && action->kind == FS_RECORD_GET;
    /* A failing peer has no frames to measure. */
    for (int64_t done = 0, piece; done < bytes && link->peer->carrier; done += piece) {
        if (plain && fs_message_suits_zero_copy(link->peer, bytes - done)) {
            piece = answer_zero_copy(link, access->memory.view.base + done, bytes - done);
            if (FS_UNLIKELY(piece == 0))
                break;
            continue;
        }
        piece = fs_link_piece(link, bytes - done, unit);
        fs_record_t reply = fs_link_answer(link, FS_RECORD_REPLY, 0, (size_t)piece);
        char *body = fs_link_append(link, reply, (size_t)piece);
        if (FS_UNLIKELY(!body))
            break;
        if (is_run)
            body = fs_frame_place(link->peer, body, (size_t)piece);
        if (plain) {
            copy_answer(body, access->memory.view.base + done, piece);
            continue;
        }
        action->result = fs_host_bytes(body);
        farside_status_t status =
            fs_action_apply(action, access->memory, access->position + done, 0, piece);
        if (FS_UNLIKELY(status != FARSIDE_OK)) {
            fs_link_retract(link, reply);
            return status;
        }
        action->origin.view.base = fs_offset(action->origin.view.base, piece);
    }
    return FARSIDE_OK;
}

/* A card's writes that came before this frame must be seen. Puts finish before another kind of
 * record. */
static FS_NOINLINE farside_status_t turn_to_device(fs_link_t *link, const fs_record_t *record,
                                                   fs_buffer_t memory, int64_t position,
                                                   const char *body, bool *queued)
{
    farside_win_t *win = link->win;
    fs_device_queue_t *landing = &link->target.landing;
    fs_buffer_t data = fs_host_bytes(body);
    farside_status_t status = win->flushed_for != win->context->frames_delivered
                                  ? fs_window_flush_devices(win)
                                  : FARSIDE_OK;
    *queued = status == FARSIDE_OK && record->kind == FS_RECORD_PUT &&
              record->bytes <= FS_LARGEST_STAGED &&
              fs_device_enqueue(landing, &memory, position, &data, 0, record->bytes);
    return status;
}

farside_status_t fs_target_access(fs_link_t *link, const fs_record_t *record, const char *body)
{
    farside_win_t *win = link->win;
    access_t access = {.bounds = {record->value, record->bytes}};
    farside_status_t status = FARSIDE_OK;
    if (FS_UNLIKELY(record->bytes == 0))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "an operation has no data");
    if (record->slot) {
        status = read_placement(link, record, body, &access);
        body += sizeof(fs_placement_t);
    }
    if (FS_LIKELY(status == FARSIDE_OK))
        status = find_memory(win, record, &access);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        return status;
    if (FS_UNLIKELY(access.memory.device)) {
        bool queued;
        status = turn_to_device(link, record, access.memory, access.position, body, &queued);
        if (status != FARSIDE_OK || queued)
            return status;
    }
    if (record->kind == FS_RECORD_PUT)
        return fs_copy_body(access.memory, access.position, body, record->bytes);
    fs_action_t action = {record->kind, record->op, record->element, fs_host_bytes(body),
                          fs_host_bytes(NULL)};
    fs_stripes_t stripes = {0};
    if (fs_record_is_atomic(record->kind)) {
        status = check_atomic(&action, &access, record->bytes);
        if (FS_UNLIKELY(status != FARSIDE_OK))
            return status;
        stripes = fs_stripes_of(fs_stripe_shift(win->exposure.range.bytes), access.bounds.start,
                                access.bounds.bytes);
        link->target.awaited_lock =
            fs_acc_try_lock(win->control, stripes, win->holder, FS_NEXT_IS_HANDLER);
        if (FS_UNLIKELY(link->target.awaited_lock))
            return FARSIDE_OK;
        fs_acc_end_reservations(win->control, stripes, FS_NEXT_IS_HANDLER);
    }
    status = action.kind != FS_RECORD_ACCUMULATE
                 ? answer(link, &action, &access, record->bytes)
                 : fs_action_apply(&action, access.memory, access.position, 0, record->bytes);
    fs_acc_unlock(win->control, stripes);
    return status;
}
