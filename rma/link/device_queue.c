#include "rma/link/device_queue.h"

#include "rma/link/wait.h"

bool fs_link_enqueue(fs_link_t *link, farside_request_t *request, const fs_buffer_t *to,
                     int64_t to_position, const fs_buffer_t *from, int64_t from_position,
                     int64_t bytes)
{
    if (!fs_device_enqueue(&link->queued, to, to_position, from, from_position, bytes))
        return false;
    fs_link_owe(link, 0);
    if (!request)
        return true;
    farside_context_t *context = link->win->context;
    if (request->queued_as)
        fs_list_remove(&request->node);
    else
        request->parts++;
    request->queued_as = link->queued.last;
    fs_list_append(&link->queued_requests, &request->node);
    if (!fs_list_linked(&link->queuing_node))
        fs_list_append(&context->queuing, &link->queuing_node);
    context->net.retries = true;
    return true;
}

/* Nothing says which copy has failed, so the flush and all requests hear of it. */
static bool collect(fs_link_t *link, farside_status_t status)
{
    bool any = false;
    fs_keep_first(&link->fault, status);
    link->queue_failures += status != FARSIDE_OK;
    FS_LIST_EACH (node, &link->queued_requests) {
        farside_request_t *request = FS_CONTAINER_OF(node, farside_request_t, node);
        if (!fs_device_queue_has_passed(&link->queued, request->queued_as))
            return any;
        fs_list_remove(node);
        request->queued_as = 0;
        fs_request_end_part(request, status ? fs_fault_raise(&link->fault) : status);
        any = true;
    }
    fs_list_remove(&link->queuing_node);
    return any;
}

void fs_link_await_queue(fs_link_t *link)
{
    uint64_t number = link->queued.last;
    fs_wait_t wait = fs_wait_on(link, "copies on a device", &link->win->stats.direct.wait_ns);
    while (!fs_device_queue_has_passed(&link->queued, number)) {
        collect(link, fs_device_queue_test(&link->queued));
        if (!fs_device_queue_has_passed(&link->queued, number))
            fs_wait_step(&wait);
    }
}

bool fs_queues_poll(farside_context_t *context)
{
    bool any = false;
    FS_LIST_EACH (node, &context->queuing) {
        fs_link_t *link = FS_CONTAINER_OF(node, fs_link_t, queuing_node);
        any |= collect(link, fs_device_queue_test(&link->queued));
    }
    context->net.retries |= !fs_list_empty(&context->queuing);
    return any;
}

/* Issuing them may flush the link, and so come here again. */
void fs_link_issue_staged(fs_link_t *link)
{
    if (link->staged_sender == fs_thread_id())
        return;
    fs_wait_t wait = fs_wait_on(link, "another thread's puts", &link->win->stats.direct.wait_ns);
    while (link->staged_sender)
        fs_wait_step(&wait);
    fs_staged_puts_t *puts = link->staged;
    link->staged = NULL;
    link->staged_sender = puts ? fs_thread_id() : 0;
    fs_link_await_queue(link);
    if (!puts)
        return;
    if (!link->staged && !link->queued.engine)
        link->paths &= ~FS_PATH_QUEUED;
    /* After a failed copy the data is not there. */
    if (link->queue_failures == puts->failures_before)
        puts->issue(link, puts);
    link->staged_sender = 0;
    free(puts);
}
