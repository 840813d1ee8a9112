#include "rma/link/pending.h"

#include "rma/core/action.h"
#include "rma/link/device_queue.h"

farside_status_t fs_pending_fill(fs_pending_t *pending, const void *data, int64_t bytes)
{
    int64_t position = pending->position;
    pending->position += bytes;
    pending->bytes -= bytes;
    if (FS_UNLIKELY(pending->result.device) && bytes <= FS_LARGEST_STAGED &&
        fs_link_enqueue(pending->link, pending->request, &pending->result, position,
                        &(fs_buffer_t){fs_host_bytes(data).view, NULL}, 0, bytes))
        return FARSIDE_OK;
    return fs_copy_body(pending->result, position, data, bytes);
}

void fs_pending_finish(fs_pending_t *pending, farside_status_t status)
{
    fs_link_t *link = pending->link;
    fs_pending_report(pending, status);
    fs_list_remove(&pending->node);
    fs_stream_of(link->peer)->pendings--;
    if (pending->result.view.type)
        fs_type_release(pending->result.view.type);
    if (pending->request)
        fs_request_end_part(pending->request, FARSIDE_OK);
    fs_pool_put(&link->win->context->pendings, pending);
}

void fs_link_break(fs_link_t *link, farside_status_t status)
{
    fs_fault_keep(&link->broken, status);
    /* The next flush of all then tells a caller whose operations needed nothing from the rank. */
    if (link->origin.routes & FS_VIA_DIRECT)
        fs_link_mark_dirty(link);
    fs_access_withdraw(&link->access);
    fs_batch_discard(link);
    for (fs_list_t *node; (node = fs_list_pop(&link->origin.replies));)
        fs_pending_finish(FS_CONTAINER_OF(node, fs_pending_t, node), fs_link_health(link));
}

static farside_status_t send_question(fs_link_t *link, fs_record_t question,
                                      farside_request_t *request, fs_range_t *gap)
{
    fs_pending_t *pending;
    farside_status_t status = fs_pending_create(link, request, &pending);
    if (status != FARSIDE_OK)
        return status;
    if (!fs_link_append(link, question, 0)) {
        fs_pending_finish(pending, FARSIDE_OK);
        return fs_link_lost(link);
    }
    pending->result = fs_host_bytes(gap);
    fs_pending_expect_answer(pending);
    return FARSIDE_OK;
}

bool fs_link_ask_for_later(fs_link_t *link, fs_record_t question)
{
    return !link->broken.status && send_question(link, question, NULL, NULL) == FARSIDE_OK;
}

farside_status_t fs_link_ask(fs_link_t *link, fs_record_t question, const char *what,
                             fs_range_t *gap)
{
    farside_request_t *request;
    farside_status_t status = fs_link_health(link);
    if (status == FARSIDE_OK)
        status = fs_request_create(link, &request);
    if (status != FARSIDE_OK)
        return status;
    fs_request_end_part(request, send_question(link, question, request, gap));
    return fs_request_await(request, what);
}
