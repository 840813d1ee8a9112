#include "rma/link/device_queue.h"

#include "rma/link/wait.h"

bool fs_link_enqueue(fs_link_t *link, farside_request_t *request, const fs_buffer_t *to,
                     int64_t to_position, const fs_buffer_t *from, int64_t from_position,
                     int64_t bytes)
{
    if (!fs_device_enqueue(&link->origin.queue.copies, to, to_position, from, from_position, bytes))
        return false;
    fs_link_mark_dirty(link);
    if (!request)
        return true;
    farside_context_t *context = link->win->context;
    if (request->queued_as)
        fs_list_remove(&request->node);
    else
        request->parts++;
    request->queued_as = link->origin.queue.copies.last;
    fs_list_append(&link->origin.queue.requests, &request->node);
    if (!fs_list_linked(&link->origin.queue.node))
        fs_list_append(&context->queuing, &link->origin.queue.node);
    context->net.retries = true;
    return true;
}

/* Nothing says which copy has failed, so the flush and all requests hear of it. */
static bool collect(fs_link_t *link, farside_status_t status)
{
    bool any = false;
    fs_keep_first(&link->origin.fault, status);
    link->origin.queue.failures += status != FARSIDE_OK;
    FS_LIST_EACH (node, &link->origin.queue.requests) {
        farside_request_t *request = FS_CONTAINER_OF(node, farside_request_t, node);
        if (!fs_device_queue_has_passed(&link->origin.queue.copies, request->queued_as))
            return any;
        fs_list_remove(node);
        request->queued_as = 0;
        fs_request_end_part(request, status ? fs_fault_raise(&link->origin.fault) : status);
        any = true;
    }
    fs_list_remove(&link->origin.queue.node);
    return any;
}

void fs_link_await_queue(fs_link_t *link)
{
    uint64_t number = link->origin.queue.copies.last;
    fs_wait_t wait = fs_wait_on(link, "copies on a device", &link->win->stats.direct.wait_ns);
    while (!fs_device_queue_has_passed(&link->origin.queue.copies, number)) {
        collect(link, fs_device_queue_test(&link->origin.queue.copies));
        if (!fs_device_queue_has_passed(&link->origin.queue.copies, number))
            fs_wait_step(&wait);
    }
}

bool fs_queues_poll(farside_context_t *context)
{
    bool any = false;
    FS_LIST_EACH (node, &context->queuing) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, origin.queue.node);
        any |= collect(link, fs_device_queue_test(&link->origin.queue.copies));
    }
    context->net.retries |= !fs_list_empty(&context->queuing);
    return any;
}
