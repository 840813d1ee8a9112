/* The records without data: questions, and the signals of epochs and windows. */
#include "rma/target/records.h"

#include <inttypes.h>

#include "rma/core/dynamic.h"
#include "rma/core/exposure.h"
#include "rma/core/member.h"
#include "rma/link/pending.h"
#include "rma/link/region_table.h"
#include "rma/link/type_cache.h"
#include "rma/target/lock_queue.h"

static farside_status_t describe_gap(fs_link_t *link, uint64_t address)
{
    fs_range_t gap;
    farside_status_t status = fs_dynamic_find_gap(link->win, address, &gap);
    if (status != FARSIDE_OK)
        return status;
    char *body =
        fs_link_append(link, fs_link_answer(link, FS_RECORD_GAP, 0, sizeof gap), sizeof gap);
    if (body)
        memcpy(body, &gap, sizeof gap);
    return FARSIDE_OK;
}

/* A detach will need them, and the origin may be stopped by then. It answers before it goes on. */
static void ask_for_its_keys(fs_link_t *link)
{
    if (!link->origin.whole &&
        !(fs_member_of(link->win, link->rank)->info.flags & FS_RANK_DESCRIBED) &&
        fs_link_ask_for_later(link, (fs_record_t){FS_RECORD_QUERY, .op = FS_QUERY_WINDOW}))
        fs_link_mark_dirty(link);
}

static farside_status_t describe(fs_link_t *link, const fs_record_t *query)
{
    fs_exposure_t *exposure = &link->win->exposure;
    if (query->op != FS_QUERY_WINDOW) {
        exposure = (fs_exposure_t *)fs_ranges_find(&link->win->attachments, query->value);
        if (!exposure && query->op == FS_QUERY_ADDRESS)
            return describe_gap(link, query->value);
        if (!exposure) {
            fs_link_append(link, fs_link_answer(link, FS_RECORD_REPLY, 0, 0), 0);
            return FARSIDE_OK;
        }
        if (query->element && !link->target.uses_keys)
            ask_for_its_keys(link);
        link->target.uses_keys = query->element;
        farside_status_t status = fs_attachment_tell(exposure, link->rank);
        if (status != FARSIDE_OK)
            return status;
    }
    size_t bytes = fs_exposure_describe(link->win, exposure, NULL, 0);
    fs_record_t record = fs_link_answer(link, FS_RECORD_DESCRIPTION, query->op, bytes);
    char *body = fs_link_append(link, record, bytes);
    if (body)
        fs_exposure_describe(link->win, exposure, body, bytes);
    return FARSIDE_OK;
}

static farside_status_t raise_counter(fs_link_t *link, uint64_t counter)
{
    farside_win_t *win = link->win;
    if (counter >= win->control->counters)
        return FS_FAIL(FARSIDE_ERR_ARG, "there is no counter %" PRIu64 " of %" PRIu32, counter,
                       (uint32_t)win->control->counters);
    /* After an error, the data that this would announce may be missing. */
    if (!link->target.error_sent)
        atomic_fetch_add(fs_window_counter(win, counter), 1);
    return FARSIDE_OK;
}

static void hear_of_death(farside_win_t *win, uint64_t value)
{
    if (value - 1 < (uint64_t)win->size && win->dead_rank < 0)
        win->dead_rank = (int)(value - 1);
}

static void pass_start(fs_link_t *link, uint64_t posts)
{
    fs_target_t *state = &link->target;
    state->awaited_post = posts;
    if (state->posts < posts && link->win->closing)
        state->refused_for = link->win->rank;
    else if (state->posts < posts)
        state->blocked = FS_BLOCKED_ON_POST;
}

static farside_status_t follow_epoch(fs_link_t *link, const fs_record_t *record)
{
    farside_win_t *win = link->win;
    fs_target_t *state = &link->target;
    switch (record->kind) {
    case FS_RECORD_UNLOCK:
        state->error_sent = false;
        return fs_lock_queue_release(link);
    case FS_RECORD_COMPLETE:
        state->error_sent = false;
        state->completes++;
        if (state->refused_for == win->rank)
            state->refused_for = -1;
        return FARSIDE_OK;
    case FS_RECORD_BARRIER:
        state->error_sent = false;
        state->barriers++;
        hear_of_death(win, record->value);
        return FARSIDE_OK;
    case FS_RECORD_LOCK:
        return fs_lock_queue_request(link, record->value);
    case FS_RECORD_START:
        pass_start(link, record->value);
        return FARSIDE_OK;
    default:
        hear_of_death(win, record->value);
        state->blocked = win->closing ? FS_RUNNING : FS_BLOCKED_ON_FREE;
        return FARSIDE_OK;
    }
}

static farside_status_t confirm(fs_link_t *link, const fs_record_t *flush)
{
    farside_status_t status = flush->op ? fs_window_flush_devices(link->win) : FARSIDE_OK;
    if (status == FARSIDE_OK)
        fs_link_append(link, fs_link_answer(link, FS_RECORD_REPLY, 0, 0), 0);
    return status;
}

farside_status_t fs_target_serve_signal(fs_link_t *link, const fs_record_t *record,
                                        const char *body)
{
    switch (record->kind) {
    case FS_RECORD_FLUSH:
        return confirm(link, record);
    case FS_RECORD_QUERY:
        return describe(link, record);
    case FS_RECORD_TYPE:
        return fs_type_store_define(link, record, body);
    case FS_RECORD_NOTIFY:
        return raise_counter(link, record->value);
    default:
        return follow_epoch(link, record);
    }
}

static void take_post(fs_link_t *link, uint64_t posts)
{
    if (posts > link->origin.posts_seen)
        link->origin.posts_seen = posts;
    if (link->origin.posts_seen >= link->origin.starts && !link->origin.lock_asked)
        link->origin.gate_at = 0;
}

void fs_link_take_signal(fs_link_t *link, const fs_record_t *record)
{
    switch (record->kind) {
    case FS_RECORD_GONE:
        fs_link_break(link,
                      FS_FAIL(FARSIDE_ERR_PROTOCOL, "rank %d has no such window", link->rank));
        break;
    case FS_RECORD_POST:
        take_post(link, record->value);
        break;
    case FS_RECORD_WAKE:
        fs_lock_queue_advance(link->win);
        break;
    case FS_RECORD_REVOKE:
        fs_regions_revoke(link, (fs_range_t){record->value, 1});
        link->origin.revokes_taken += record->element;
        if (record->op)
            fs_link_signal(link, FS_RECORD_REVOKED, 0);
        break;
    case FS_RECORD_WATCH:
        if (link->win->closing && !link->target.watches)
            fs_link_signal(link, FS_RECORD_LEAVING, (uint64_t)link->win->dead_rank + 1);
        link->target.watches = true;
        break;
    case FS_RECORD_LEAVING:
        link->origin.leaving = true;
        hear_of_death(link->win, record->value);
        break;
    case FS_RECORD_SHED:
        if (!link->win->closing)
            fs_type_cache_empty(link);
        break;
    case FS_RECORD_WHO:
        fs_link_signal(link, FS_RECORD_HOLDER, (uint64_t)fs_lock_queue_holder(link->win) + 1);
        break;
    case FS_RECORD_HOLDER:
        link->origin.lock_holder =
            record->value <= (uint64_t)link->win->size ? (int)record->value : 0;
        break;
    default: /* REVOKED */
        link->target.revokes -= link->target.revokes > 0;
        break;
    }
}
