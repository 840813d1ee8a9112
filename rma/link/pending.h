/* A part of an operation that is on its way: an answer to a record, or an RDMA transfer. */
#ifndef FS_RMA_LINK_PENDING_H
#define FS_RMA_LINK_PENDING_H

#include "rma/link/request.h"
#include "rma/link/stream.h"

typedef struct fs_pending {
    fs_list_t node;  /* among its link's replies, or a route's transfers */
    uint64_t number; /* the sum that its answer will have, or the transfer's number */
    fs_link_t *link;
    farside_request_t *request; /* without one, an error goes to the next flush */
    /* The data that is still to come, if any. */
    fs_buffer_t result;
    int64_t position;
    int64_t bytes;
    /* Only a transfer has these. */
    fs_view_t landing; /* its data, in the bounce buffer */
    fs_range_t span;   /* of its operation at the target */
} fs_pending_t;

/* It is on no list yet. */
FS_INLINE farside_status_t fs_pending_create(fs_link_t *link, farside_request_t *request,
                                             fs_pending_t **created)
{
    fs_pending_t *pending = fs_pool_get(&link->win->context->pendings);
    if (FS_UNLIKELY(!pending))
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to track an operation on rank %d",
                       link->rank);
    fs_list_init(&pending->node);
    pending->link = link;
    pending->request = request;
    pending->result.view.type = NULL;
    pending->bytes = 0;
    fs_peer_stream_t *stream = fs_stream_of(link->peer);
    if (stream->pendings++ == 0 && !fs_list_linked(&stream->awaited_node))
        fs_list_append(&link->win->context->awaited, &stream->awaited_node);
    if (request)
        request->parts++;
    *created = pending;
    return FARSIDE_OK;
}

FS_INLINE void fs_pending_expect(fs_pending_t *pending, const fs_buffer_t *result, int64_t position,
                                 int64_t bytes)
{
    pending->result = *result;
    pending->position = position;
    pending->bytes = bytes;
    if (result->view.type)
        fs_type_retain(result->view.type);
}

/* For a question that has just been appended. */
FS_INLINE void fs_pending_expect_answer(fs_pending_t *pending)
{
    fs_origin_t *origin = &pending->link->origin;
    pending->number = origin->asked_at = origin->sent;
    fs_list_append(&origin->replies, &pending->node);
}

/* The same for one that asks for data. */
FS_INLINE void fs_pending_expect_reply(fs_pending_t *pending, const fs_buffer_t *result,
                                       int64_t position, int64_t bytes)
{
    fs_pending_expect(pending, result, position, bytes);
    fs_pending_expect_answer(pending);
    pending->link->origin.fetched_at = pending->number;
}

/* Copies the next `bytes` of its data to their place. */
farside_status_t fs_pending_fill(fs_pending_t *pending, const void *data, int64_t bytes);

static inline void fs_pending_report(fs_pending_t *pending, farside_status_t status)
{
    fs_keep_first(pending->request ? &pending->request->fault : &pending->link->origin.fault,
                  status);
}

void fs_pending_finish(fs_pending_t *pending, farside_status_t status);

/* Ends all that is in flight with `status` and the last error, as it will all that follows. */
void fs_link_break(fs_link_t *link, farside_status_t status);

/* Sends a flush or a query, and waits for the answer. One that is a gap is written to `gap`. */
farside_status_t fs_link_ask(fs_link_t *link, fs_record_t question, const char *what,
                             fs_range_t *gap);

/* The same without the wait. Audits check on the rank until it answers. False if it was not sent.
 */
bool fs_link_ask_for_later(fs_link_t *link, fs_record_t question);

#endif
