/* A part of an operation that is on its way: an answer to a record, or an RDMA transfer. */
#ifndef FS_RMA_LINK_PENDING_H
#define FS_RMA_LINK_PENDING_H

#include "net/ucx/rdma.h"
#include "rma/link/request.h"
#include "rma/link/stream.h"

typedef struct fs_pending {
    fs_list_t node; /* among its link's replies or transfers */
    uint64_t ticket;
    fs_link_t *link;
    farside_request_t *request; /* without one, an error goes to the next flush */
    /* The data that is still to come, if any. */
    fs_buffer_t result;
    int64_t position;
    int64_t bytes;
    size_t reserved; /* of the link's reply_bytes */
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
    pending->reserved = 0;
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

/* For a record just appended, whose answer confirms all before it. `pending` may be null. */
FS_INLINE void fs_link_expect_answer(fs_link_t *link, fs_pending_t *pending)
{
    link->asked++;
    link->owed &= ~(unsigned)FS_OWES_FRAMES;
    if (pending) {
        pending->ticket = link->asked;
        fs_list_append(&link->replies, &pending->node);
    }
}

/* For a record just appended that asks for data, which takes some of the link's credit. */
FS_INLINE void fs_pending_expect_reply(fs_pending_t *pending, const fs_buffer_t *result,
                                       int64_t position, int64_t bytes)
{
    fs_pending_expect(pending, result, position, bytes);
    pending->reserved = sizeof *pending + (size_t)bytes;
    pending->link->reply_bytes += pending->reserved;
    fs_link_expect_answer(pending->link, pending);
}

/* Copies the next `bytes` of its data to their place. */
farside_status_t fs_pending_fill(fs_pending_t *pending, const void *data, int64_t bytes);

static inline void fs_pending_report(fs_pending_t *pending, farside_status_t status)
{
    fs_keep_first(pending->request ? &pending->request->fault : &pending->link->fault, status);
}

void fs_pending_finish(fs_pending_t *pending, farside_status_t status);

/* Ends all that is in flight with `status` and the last error, as it will all that follows. */
void fs_link_break(fs_link_t *link, farside_status_t status);

/* Begins a transfer whose pending is its `arg`. The caller commits it before any wait. */
farside_status_t fs_link_begin_transfer(fs_link_t *link, farside_request_t *request,
                                        bool with_bounce, fs_rdma_op_t **transfer);

/* Whether all transfers up to `ticket` have ended. */
static inline bool fs_link_transferred(const fs_link_t *link, uint64_t ticket)
{
    return fs_list_empty(&link->transfers) ||
           FS_CONTAINER_OF(link->transfers.next, fs_pending_t, node)->ticket > ticket;
}

/* Sends a flush or a query, and waits for the answer. One that is a gap is written to `gap`. */
farside_status_t fs_link_ask(fs_link_t *link, fs_record_t question, const char *what,
                             fs_range_t *gap);

#endif
