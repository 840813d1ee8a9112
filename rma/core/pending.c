#include "rma/core/pending.h"

#include "base/bytes.h"
#include "rma/core/type_cache.h"
#include "rma/epoch/region.h"

farside_status_t fs_pending_fill(fs_pending_t *pending, const void *data, int64_t bytes)
{
    int64_t position = pending->position;
    pending->position += bytes;
    pending->bytes -= bytes;
    if (FS_LIKELY(!pending->result.view.type && !pending->result.device)) {
        fs_copy_bytes(pending->result.view.base + position, data, (size_t)bytes);
        return FARSIDE_OK;
    }
    fs_buffer_t from = fs_host_bytes(data);
    return fs_buffer_copy(&pending->result, position, &from, 0, bytes);
}

static void report(fs_pending_t *pending, farside_status_t status)
{
    fs_keep_first(pending->request ? &pending->request->fault : &pending->link->fault, status);
}

void fs_pending_finish(fs_pending_t *pending, farside_status_t status)
{
    fs_link_t *link = pending->link;
    report(pending, status);
    fs_list_remove(&pending->node);
    fs_stream_of(link->peer)->pendings--;
    link->reply_bytes -= pending->reserved;
    if (pending->result.view.type)
        fs_type_release(pending->result.view.type);
    if (pending->request)
        fs_request_end_part(pending->request, FARSIDE_OK);
    fs_pool_put(&link->win->context->pendings, pending);
}

static void on_transferred(fs_rdma_op_t *transfer, farside_status_t status)
{
    fs_pending_t *pending = transfer->arg;
    int rank = pending->link->rank;
    const char *data = transfer->bounce ? transfer->bounce : (char *)&transfer->fetched;
    if (status == FARSIDE_ERR_PEER_FAILED)
        status = FS_FAIL(status, "rank %d has failed: %s", rank, farside_last_error());
    else if (status != FARSIDE_OK)
        status = FS_FAIL(status, "on rank %d: %s", rank, farside_last_error());
    else if (pending->bytes > 0)
        status = fs_pending_fill(pending, data, pending->bytes);
    fs_pending_finish(pending, status);
}

farside_status_t fs_link_begin_transfer(fs_link_t *link, farside_request_t *request,
                                        bool with_bounce, fs_rdma_op_t **transfer)
{
    if (link->peer->fault.status != FARSIDE_OK)
        return fs_link_lost(link);
    farside_status_t status = fs_rdma_op_begin(link->peer, with_bounce, transfer);
    if (status != FARSIDE_OK)
        return status;
    fs_pending_t *pending;
    status = fs_pending_create(link, request, &pending);
    if (status != FARSIDE_OK) {
        fs_rdma_op_free(*transfer);
        return status;
    }
    (*transfer)->done = on_transferred;
    (*transfer)->arg = pending;
    pending->ticket = ++link->transfers_begun;
    fs_list_append(&link->transfers, &pending->node);
    fs_link_owe(link, 0);
    return FARSIDE_OK;
}

static farside_status_t ask(fs_link_t *link, fs_record_t question, const char *what,
                            fs_range_t *gap)
{
    farside_request_t *request;
    farside_status_t status = fs_link_health(link);
    if (status == FARSIDE_OK)
        status = fs_request_create(link, &request);
    if (status != FARSIDE_OK)
        return status;
    fs_pending_t *pending;
    status = fs_pending_create(link, request, &pending);
    if (status == FARSIDE_OK && fs_link_append(link, question, 0)) {
        pending->result = fs_host_bytes(gap);
        fs_link_expect_answer(link, pending);
    } else if (status == FARSIDE_OK) {
        fs_pending_finish(pending, fs_link_lost(link));
    }
    fs_request_end_part(request, status);
    return fs_request_await(request, what);
}

farside_status_t fs_link_ask(fs_link_t *link, fs_record_t question, const char *what)
{
    return ask(link, question, what, NULL);
}

farside_status_t fs_link_ask_about(fs_link_t *link, uint64_t address, fs_range_t *gap)
{
    return ask(link, (fs_record_t){FS_RECORD_QUERY, .op = true, .value = address}, "its keys", gap);
}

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
    bool known = record->value > FARSIDE_OK && record->value <= FARSIDE_ERR_SYSTEM;
    return FS_FAIL(known ? (farside_status_t)record->value : FARSIDE_ERR_PROTOCOL,
                   "on rank %d: %.*s", link->rank, (int)fs_min(record->bytes, FS_MESSAGE_BYTES),
                   text);
}

static farside_status_t take_data(fs_link_t *link, fs_pending_t *pending, const char *data,
                                  int64_t bytes)
{
    if (FS_UNLIKELY(bytes > pending->bytes))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent more data than was asked for");
    if (bytes > 0)
        report(pending, fs_pending_fill(pending, data, bytes));
    if (pending->bytes == 0) {
        link->answered++;
        fs_pending_finish(pending, FARSIDE_OK);
    }
    return FARSIDE_OK;
}

farside_status_t fs_link_take_answer(fs_link_t *link, const fs_record_t *record, const char *body)
{
    if (FS_UNLIKELY(link->broken.status))
        return FARSIDE_OK;
    if (FS_UNLIKELY(record->kind == FS_RECORD_ERROR))
        fs_type_cache_forget(link);
    if (FS_UNLIKELY(record->kind == FS_RECORD_ERROR && !record->op)) {
        fs_fault_keep(&link->fault, raise_error(link, record, body));
        return FARSIDE_OK;
    }
    if (FS_UNLIKELY(link->answered == link->asked))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it answered a question that was not asked");
    fs_pending_t *pending = FS_CONTAINER_OF(link->replies.next, fs_pending_t, node);
    bool awaited = !fs_list_empty(&link->replies) && pending->ticket == link->answered + 1;
    if (FS_LIKELY(record->kind == FS_RECORD_REPLY && awaited))
        return take_data(link, pending, body, record->bytes);

    farside_status_t status = FARSIDE_OK;
    if (record->kind == FS_RECORD_ERROR)
        status = raise_error(link, record, body);
    else if (awaited ? pending->bytes > 0 : record->bytes > 0)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "its answer does not fit the question");
    else if (record->kind == FS_RECORD_DESCRIPTION)
        status = fs_region_learn(link, body, record->bytes, record->op);
    else if (record->kind == FS_RECORD_GAP)
        status = take_gap(awaited ? pending : NULL, body, record->bytes);
    link->answered++;
    /* A lock that was refused keeps the other routes shut. */
    if (status == FARSIDE_ERR_PEER_FAILED && link->lock_asked)
        link->gate_ticket = link->asked + 1;
    if (awaited)
        fs_pending_finish(pending, status);
    else
        fs_keep_first(&link->fault, status);
    return FARSIDE_OK;
}
