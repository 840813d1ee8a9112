#include "rma/link/stream.h"

#include "net/ucx/message.h"
#include "net/wakeup.h"

farside_status_t fs_link_lost(const fs_link_t *link)
{
    farside_status_t status = fs_fault_raise(&link->peer->fault);
    if (status == FARSIDE_ERR_PEER_FAILED)
        return FS_FAIL(status, "rank %d has failed: %s", link->rank, farside_last_error());
    return FS_FAIL(status, "rank %d is out of reach: %s", link->rank, farside_last_error());
}

bool fs_stream_bind(fs_peer_t *peer, uint64_t window, fs_binding_t binding)
{
    fs_record_t record = {FS_RECORD_BIND, .bytes = sizeof binding, .value = window};
    char *at = fs_frame_append(peer, sizeof record + sizeof binding);
    if (at)
        memcpy(mempcpy(at, &record, sizeof record), &binding, sizeof binding);
    fs_stream_of(peer)->sending = NULL;
    return at != NULL;
}

static bool bind_stream(fs_link_t *link)
{
    fs_binding_t binding = {link->win->handle, link->win->rank, link->rank};
    if (!fs_stream_bind(link->peer, link->remote_window, binding))
        return false;
    fs_stream_of(link->peer)->sending = link;
    return true;
}

void fs_batch_open(fs_link_t *link)
{
    enum { MOST_OPEN = 256 };
    farside_context_t *context = link->win->context;
    char *records = context->open_batches < MOST_OPEN ? fs_pool_get(&context->batches) : NULL;
    if (!records)
        return;
    context->open_batches++;
    context->net.retries = true;
    fs_list_append(&context->batching, &link->origin.batch.node);
    link->origin.batch.opener = fs_thread_id();
    link->origin.batch.opened_at = context->net.now;
    fs_stream_of(link->peer)->sending = NULL;
    fs_link_mark_dirty(link);
    atomic_store_explicit(&link->origin.batch.records, records, memory_order_release);
}

static void end_batch(fs_link_t *link, bool sends)
{
    farside_context_t *context = link->win->context;
    fs_batch_t *batch = &link->origin.batch;
    fs_mutex_lock(&batch->lock);
    char *records = atomic_load_explicit(&batch->records, memory_order_relaxed);
    atomic_store_explicit(&batch->records, NULL, memory_order_relaxed);
    fs_mutex_unlock(&batch->lock);
    char *at =
        sends && batch->used && bind_stream(link) ? fs_frame_append(link->peer, batch->used) : NULL;
    if (at)
        memcpy(fs_frame_place(link->peer, at, batch->used), records, batch->used);
    link->origin.sent += batch->used;
    fs_sizes_add(&link->win->stats.sizes[FARSIDE_ROUTE_FRAMES], &batch->sizes);
    batch->used = 0;
    batch->sizes = (farside_sizes_t){0};
    link->origin.batch.opener = 0;
    fs_list_remove(&link->origin.batch.node);
    context->open_batches--;
    fs_pool_put(&context->batches, records);
}

void fs_batch_close(fs_link_t *link)
{
    if (link->origin.batch.opener)
        end_batch(link, true);
}

void fs_batch_discard(fs_link_t *link)
{
    if (link->origin.batch.opener)
        end_batch(link, false);
}

bool fs_batches_collect(farside_context_t *context)
{
    bool all = fs_helper_is_caller(&context->net.helper);
    FS_LIST_EACH (node, &context->batching) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, origin.batch.node);
        if (all || link->origin.batch.opener == fs_thread_id() ||
            fs_is_away(link->origin.batch.opened_at, context->net.now))
            end_batch(link, true);
    }
    return context->open_batches > 0;
}

bool fs_link_bind(fs_link_t *link)
{
    fs_batch_close(link);
    return fs_stream_of(link->peer)->sending == link || bind_stream(link);
}

void fs_link_signal(fs_link_t *link, fs_record_kind_t kind, uint64_t value)
{
    fs_link_append(link, (fs_record_t){kind, .value = value}, 0);
}

void fs_link_send_flush(fs_link_t *link, bool of_devices)
{
    fs_link_append(link, (fs_record_t){FS_RECORD_FLUSH, .op = of_devices}, 0);
    link->origin.asked_at = link->origin.sent;
}

void fs_link_ask_for_report(fs_link_t *link)
{
    const fs_origin_t *origin = &link->origin;
    if (origin->batch.opener ||
        (origin->executed != origin->sent && origin->asked_at != origin->sent))
        fs_link_send_flush(link, false);
}

int64_t fs_link_send_zero_copy(fs_link_t *link, fs_record_t record, const char *data, int64_t bytes,
                               int64_t unit)
{
    enum { MOST_BESIDE = 512 }; /* so that both fit one of UCX's segments */
    fs_peer_t *peer = link->peer;
    fs_batch_close(link);
    if ((uintptr_t)peer->cursor - (uintptr_t)peer->frame > MOST_BESIDE)
        fs_frame_send(peer);
    bytes = fs_min(bytes, (int64_t)peer->zero_copy.most_bytes);
    bytes -= bytes % (8 * unit);
    record.bytes = (uint32_t)bytes;
    if (!fs_link_append(link, record, 0))
        return 0;
    fs_message_send_zero_copy(peer, data, (size_t)bytes);
    return bytes;
}
