/* Requests. One counts the pending parts of its operation, and is done when none is left. */
#ifndef FS_RMA_LINK_REQUEST_H
#define FS_RMA_LINK_REQUEST_H

#include "rma/link/link.h"

struct farside_request {
    farside_context_t *context;
    fs_link_t *link; /* until it is done */
    size_t parts;
    fs_fault_t fault;
    bool given_up;
    farside_completion_t callback;
    void *arg;
    uint64_t queued_as; /* its latest copy on a device, if that is not finished; otherwise zero */
    fs_list_t node;     /* among those, or among the finished */
};

/* It starts with one part: the issuing, which fs_request_issued ends. */
static inline farside_status_t fs_request_create(fs_link_t *link, farside_request_t **request)
{
    farside_context_t *context = link->win->context;
    *request = fs_pool_get(&context->requests);
    if (!*request)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a request to rank %d", link->rank);
    **request = (farside_request_t){.context = context, .link = link, .parts = 1};
    return FARSIDE_OK;
}

void fs_request_end_part(farside_request_t *request, farside_status_t status);

/* Hands it to the caller, or null if it is done already, unless `status` is an error. */
farside_status_t fs_request_issued(farside_request_t *request, farside_status_t status,
                                   farside_request_t **handed);

/* Waits for it, frees it and returns its status. */
farside_status_t fs_request_await(farside_request_t *request, const char *what);

/* Runs the callbacks that are due, without the mutex. Returns whether there were any. */
bool fs_requests_call_back(farside_context_t *context);

#endif
