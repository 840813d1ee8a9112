#include "rma/link/request.h"

#include "rma/link/wait.h"

static farside_status_t retire(farside_request_t *request)
{
    farside_status_t status = fs_fault_take(&request->fault);
    fs_pool_put(&request->context->requests, request);
    return status;
}

void fs_request_end_part(farside_request_t *request, farside_status_t status)
{
    fs_keep_first(&request->fault, status);
    if (--request->parts > 0 || !request->given_up)
        return;
    if (request->callback) {
        fs_list_append(&request->context->finished, &request->node);
        return;
    }
    /* With nobody to tell, an error goes to the next flush. */
    fs_link_t *link = request->link;
    fs_keep_first(&link->origin.fault, retire(request));
}

farside_status_t fs_request_issued(farside_request_t *request, farside_status_t status,
                                   farside_request_t **handed)
{
    if (--request->parts == 0) {
        if (status != FARSIDE_OK)
            fs_fault_clear(&request->fault);
        farside_status_t outcome = retire(request);
        status = status == FARSIDE_OK ? outcome : status;
        request = NULL;
    } else if (status != FARSIDE_OK) {
        request->given_up = true;
    }
    if (status == FARSIDE_OK)
        *handed = request;
    return status;
}

farside_status_t fs_request_await(farside_request_t *request, const char *what)
{
    if (request->parts > 0) {
        fs_link_t *link = request->link;
        farside_stats_t *stats = &link->win->stats;
        farside_traffic_t *route =
            fs_list_empty(&link->origin.replies) ? &stats->rdma : &stats->frames;
        fs_wait_t wait = fs_wait_on(link, what, &route->wait_ns);
        while (request->parts > 0)
            fs_wait_step(&wait);
    }
    return retire(request);
}

/* Releases the mutex. */
static void call_back(farside_request_t *request)
{
    farside_context_t *context = request->context;
    farside_completion_t callback = request->callback;
    void *arg = request->arg;
    farside_status_t status = retire(request);
    fs_context_unlock(context);
    if (callback)
        callback(arg, status);
}

bool fs_requests_call_back(farside_context_t *context)
{
    bool any = false;
    for (fs_list_t *node; (node = fs_list_pop(&context->finished)); any = true) {
        call_back(FS_CONTAINER_OF(node, farside_request_t, node));
        fs_context_lock(context);
    }
    return any;
}

farside_status_t farside_request_test(farside_request_t *request, bool *done)
{
    if (!done)
        return fs_return(__func__, FS_NULL_ARGUMENT("pointer to the flag"));
    if (!request) {
        *done = true;
        return FARSIDE_OK;
    }
    farside_context_t *context = request->context;
    fs_context_lock(context);
    if (request->parts > 0)
        fs_poll_once(context);
    *done = request->parts == 0;
    farside_status_t status = *done ? retire(request) : FARSIDE_OK;
    fs_context_unlock(context);
    return fs_return(__func__, status);
}

farside_status_t farside_request_wait(farside_request_t *request)
{
    if (!request)
        return FARSIDE_OK;
    farside_context_t *context = request->context;
    fs_context_lock(context);
    farside_status_t status = fs_request_await(request, "the end of a request");
    fs_context_unlock(context);
    return fs_return(__func__, status);
}

farside_status_t farside_request_on_completion(farside_request_t *request,
                                               farside_completion_t callback, void *arg)
{
    if (!request) {
        if (callback)
            callback(arg, FARSIDE_OK);
        return FARSIDE_OK;
    }
    fs_context_lock(request->context);
    request->callback = callback;
    request->arg = arg;
    request->given_up = true;
    if (request->parts == 0)
        call_back(request);
    else
        fs_context_unlock(request->context);
    return FARSIDE_OK;
}
