/* What a target sends back to us. */
#include "rma/target/records.h"

#include "rma/link/pending.h"
#include "rma/link/region_table.h"
#include "rma/link/type_cache.h"

static farside_status_t take_gap(const fs_pending_t *pending, const char *body, size_t bytes)
{
    if (!pending || !pending->result.view.base || bytes != sizeof(fs_range_t))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a peer describes unattached memory out of turn");
    memcpy(pending->result.view.base, body, bytes);
    return FARSIDE_OK;
}

static farside_status_t raise_error(const fs_link_t *link, const fs_record_t *record,
                                    const char *text)
{
    bool known = record->op > FARSIDE_OK && record->op <= FARSIDE_ERR_SYSTEM;
    return FS_FAIL(known ? (farside_status_t)record->op : FARSIDE_ERR_PROTOCOL, "on rank %d: %.*s",
                   link->rank, (int)fs_min(record->bytes, FS_MESSAGE_BYTES), text);
}

static farside_status_t take_data(fs_link_t *link, fs_pending_t *pending, const char *data,
                                  int64_t bytes)
{
    if (FS_UNLIKELY(bytes > pending->bytes))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent more data than was asked for");
    if (bytes > 0)
        fs_pending_report(pending, fs_pending_fill(pending, data, bytes));
    if (pending->bytes == 0) {
        link->origin.executed = pending->number;
        fs_pending_finish(pending, FARSIDE_OK);
    }
    return FARSIDE_OK;
}

/* Any answer but data. `pending` is null if nobody waits for it. */
static farside_status_t take_other(fs_link_t *link, fs_pending_t *pending,
                                   const fs_record_t *record, const char *body)
{
    fs_origin_t *origin = &link->origin;
    farside_status_t status = FARSIDE_OK;
    if (record->kind == FS_RECORD_ERROR) {
        fs_type_cache_forget(link);
        status = raise_error(link, record, body);
    } else if (pending ? pending->bytes > 0 : record->bytes > 0) {
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "its answer does not fit the question");
    } else if (record->kind == FS_RECORD_DESCRIPTION) {
        status = fs_region_learn(link, body, record->bytes, record->op);
    } else if (record->kind == FS_RECORD_GAP) {
        status = take_gap(pending, body, record->bytes);
    }
    origin->executed = record->value;
    /* A lock that was refused keeps the other routes shut. */
    if (status == FARSIDE_ERR_PEER_FAILED && origin->lock_asked) {
        origin->gate_at = UINT64_MAX;
        fs_fault_keep(&origin->refusal, status);
    }
    if (pending)
        fs_pending_finish(pending, status);
    else
        fs_keep_first(&origin->fault, status);
    return FARSIDE_OK;
}

farside_status_t fs_link_take_answer(fs_link_t *link, const fs_record_t *record, const char *body)
{
    const fs_origin_t *origin = &link->origin;
    if (FS_UNLIKELY(link->broken.status))
        return FARSIDE_OK;
    fs_pending_t *oldest = fs_list_empty(&origin->replies)
                               ? NULL
                               : FS_CONTAINER_OF(origin->replies.next, fs_pending_t, node);
    fs_pending_t *pending = oldest && oldest->number == record->value ? oldest : NULL;
    if (FS_LIKELY(pending && record->kind == FS_RECORD_REPLY))
        return take_data(link, pending, body, record->bytes);
    /* Only an error comes with no news of the sum, and no answer passes a question. */
    if (record->value < origin->executed + (record->kind != FS_RECORD_ERROR) ||
        record->value > (oldest ? oldest->number : origin->sent))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it answered a question that was not asked");
    return take_other(link, pending, record, body);
}
