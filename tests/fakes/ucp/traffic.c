/* Operations, from their call to their completion. */
#include <string.h>

#include "internal.h"
#include "unit.h"

enum {
    LARGEST_HEADER = 16,
    LARGEST_SHORT_PUT = 220,
    LETTER_OVERHEAD = 32,
    LONGEST_DELAY = 3 /* in calls of ucp_worker_progress */
};

static bool unkind(void)
{
    return fake_ucp.timing == FAKE_RANDOM ? random_bits(&fake_ucp.seed) % 2
                                          : fake_ucp.timing == FAKE_LATE;
}

letter_t *fake_letter(const void *payload, size_t bytes)
{
    size_t skew = 1 + random_bits(&fake_ucp.seed) % 7;
    letter_t *letter = fake_new(sizeof *letter + skew + bytes);
    letter->bytes = bytes;
    letter->skew = skew;
    letter->is_message = true;
    if (bytes)
        memcpy(letter->payload + skew, payload, bytes);
    return letter;
}

void fake_inbox_add(ucp_worker_h worker, letter_t *letter)
{
    fs_list_append(&worker->inbox, &letter->node);
    worker->inbox_bytes += LETTER_OVERHEAD + letter->bytes;
}

void fake_inbox_take(ucp_worker_h worker, letter_t *letter)
{
    fs_list_remove(&letter->node);
    worker->inbox_bytes -= LETTER_OVERHEAD + letter->bytes;
    if (letter->is_message) {
        ucs_status_t status =
            worker->handler(worker->handler_arg, NULL, 0, letter->payload + letter->skew,
                            letter->bytes, &(ucp_am_recv_param_t){0});
        EXPECT(status == UCS_OK, "a handler keeps data that it may not");
    }
    fake_delete(letter);
}

void fake_worker_inject(struct ucp_worker *worker, const void *payload, size_t bytes)
{
    fake_inbox_add(worker, fake_letter(payload, bytes));
}

size_t fake_length(const operation_t *operation)
{
    if (!operation->gathers)
        return operation->bytes;
    size_t bytes = 0;
    for (size_t i = 0; i < operation->bytes; i++)
        bytes += ((const ucp_dt_iov_t *)(void *)operation->buffer)[i].length;
    return bytes;
}

char *fake_gather(const operation_t *operation, size_t *bytes)
{
    ucp_dt_iov_t whole = {operation->buffer, operation->bytes};
    const ucp_dt_iov_t *parts = operation->gathers ? (void *)operation->buffer : &whole;
    char *copy = fake_new(*bytes = fake_length(operation)), *end = copy;
    for (size_t i = 0; i < (operation->gathers ? operation->bytes : 1); i++)
        end = mempcpy(end, parts[i].buffer, parts[i].length);
    return copy;
}

static void send_letter(const operation_t *operation)
{
    ucp_ep_h endpoint = operation->endpoint;
    size_t bytes;
    char *copy = fake_gather(operation, &bytes);
    bool sent = !fake_ucp.tap || fake_ucp.tap(endpoint->worker, endpoint->remote_id, copy, bytes);
    ucp_worker_h remote = fake_find_worker(endpoint->remote_id);
    if (sent && remote)
        fake_worker_inject(remote, copy, bytes);
    fake_delete(copy);
}

/* Null if the memory is no longer registered. */
static char *remote_memory(operation_t *operation)
{
    if (fake_find_memory(operation->remote_memory))
        return (char *)(uintptr_t)operation->address;
    fake_ucp.remote_faults++;
    operation->status = UCS_ERR_CONNECTION_RESET;
    return NULL;
}

/* The only moment at which the caller's buffer is touched. */
static void perform(operation_t *operation)
{
    if (operation->status != UCS_OK || operation->kind == FLUSH)
        return;
    if (operation->kind == MESSAGE) {
        send_letter(operation);
        return;
    }
    char *remote = remote_memory(operation);
    if (!remote)
        return;
    ucp_context_h context = operation->endpoint->worker->context;
    if (operation->kind == GET) {
        fake_card_read(context, operation->buffer, remote, operation->bytes);
    } else if (unkind()) {
        operation->in_transit = fake_new(operation->bytes);
        fake_card_write(context, operation->in_transit, operation->buffer, operation->bytes);
    } else {
        fake_card_write(context, remote, operation->buffer, operation->bytes);
    }
}

static void delete_if_over(operation_t *operation)
{
    if (operation->complete && !operation->in_transit) {
        fs_list_remove(&operation->node);
        if (!operation->owned)
            fake_delete(operation);
    }
}

void fake_complete(operation_t *operation)
{
    if (operation->key)
        operation->key->users--;
    if (operation->memory)
        operation->memory->users--;
    operation->complete = true;
    operation->awaits_flush = unkind();
    bool calls_back = operation->owned && operation->callback;
    ucp_worker_h worker = operation->endpoint->worker;
    delete_if_over(operation);
    if (calls_back) {
        bool nested = worker->in_callback;
        worker->in_callback = true;
        operation->callback(operation, operation->status, operation->arg);
        worker->in_callback = nested;
    }
}

/* Takes an operation one step on: to its local completion, or a put from there to its target. */
static void advance(operation_t *operation)
{
    if (operation->complete) {
        char *remote = operation->status == UCS_OK ? remote_memory(operation) : NULL;
        if (remote)
            fake_card_write(operation->endpoint->worker->context, remote, operation->in_transit,
                            operation->bytes);
        fake_delete(operation->in_transit);
        operation->in_transit = NULL;
        delete_if_over(operation);
        return;
    }
    perform(operation);
    fake_complete(operation);
}

void ucp_request_free(void *request)
{
    operation_t *operation = request;
    EXPECT(operation->owned, "a request is freed twice");
    operation->owned = false;
    delete_if_over(operation);
}

ucs_status_t ucp_request_check_status(void *request)
{
    const operation_t *operation = request;
    return operation->complete ? operation->status : UCS_INPROGRESS;
}

static operation_t *operation_at(fs_list_t *node)
{
    return FS_CONTAINER_OF(node, operation_t, node);
}

/* The oldest operation of the endpoint, or with null of any. */
static operation_t *oldest(ucp_worker_h worker, ucp_ep_h endpoint)
{
    FS_LIST_EACH (node, &worker->operations)
        if (!endpoint || operation_at(node)->endpoint == endpoint)
            return operation_at(node);
    return NULL;
}

void fake_cancel(ucp_worker_h worker, ucp_ep_h endpoint, ucs_status_t status)
{
    if (fake_ucp.network && endpoint)
        fake_wire_cancel(endpoint, status);
    for (operation_t *operation; (operation = oldest(worker, endpoint));) {
        operation->status = status;
        advance(operation);
    }
}

static bool is_broken(ucp_ep_h endpoint)
{
    return endpoint->worker->cut || fake_worker_lost(endpoint->remote_id);
}

static bool is_left_to_owner(const operation_t *operation)
{
    ucp_mem_h memory = operation->key ? fake_find_memory(operation->remote_memory) : NULL;
    return memory && memory->emulated;
}

/* One that a fence lies behind moves on like one that is flushed. */
static bool is_behind_fence(const operation_t *operation)
{
    bool behind = false;
    FS_LIST_EACH (node, &operation->endpoint->worker->operations) {
        operation_t *earlier = operation_at(node);
        if (earlier->endpoint == operation->endpoint && earlier->lane == operation->lane &&
            earlier->fences < operation->fences)
            behind = earlier->flushed = true;
    }
    return behind;
}

static bool is_blocked(const operation_t *operation)
{
    ucp_ep_h endpoint = operation->endpoint;
    ucp_worker_h remote = fake_find_worker(endpoint->remote_id);
    if (is_broken(endpoint) || (remote && remote->stalled) || is_left_to_owner(operation))
        return true;
    if (operation->kind <= GET)
        return operation->fences > 0 && is_behind_fence(operation);
    if (operation->kind == FLUSH)
        return oldest(endpoint->worker, endpoint) != operation;
    return operation->kind == MESSAGE && remote && remote->inbox_bytes > FAKE_INBOX_BYTES;
}

static void read_parameters(operation_t *operation, const ucp_request_param_t *param)
{
    if (param->op_attr_mask & UCP_OP_ATTR_FIELD_CALLBACK)
        operation->callback = param->cb.send;
    if (param->op_attr_mask & UCP_OP_ATTR_FIELD_USER_DATA)
        operation->arg = param->user_data;
    if (param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMH) {
        ucp_mem_h memory = operation->memory = param->memh;
        EXPECT(operation->buffer >= memory->address &&
                   operation->buffer + operation->bytes <= memory->address + memory->bytes,
               "a buffer lies outside its registration");
        memory->users++;
    }
}

static void check_key(operation_t *operation)
{
    ucp_rkey_h key = operation->key;
    EXPECT(key && key->endpoint == operation->endpoint, "a key belongs to another endpoint");
    EXPECT(operation->address >= key->address &&
               operation->address + operation->bytes <= key->address + key->bytes,
           "an access leaves the registered memory");
    operation->remote_memory = key->memory_id;
    key->users++;
    fake_ucp.last_buffer = operation->buffer;
}

static lane_t lane_for(const operation_t *operation)
{
    if (operation->kind > GET)
        return MESSAGE_LANE;
    bool is_short = operation->kind == PUT && operation->bytes <= LARGEST_SHORT_PUT;
    return is_short && fake_splits_lanes(operation->endpoint->worker->context) ? SHORT_PUT_LANE
                                                                               : BULK_LANE;
}

/* Without `param` there is no request, and only a flush tells of the end. */
static ucs_status_ptr_t submit(operation_t plan, const ucp_request_param_t *param, fake_call_t call,
                               const char *name)
{
    ucp_ep_h endpoint = plan.endpoint;
    EXPECT(endpoint && !endpoint->closed, "an operation has no open endpoint");
    bool fails = fake_call_fails(call, name);
    if (endpoint->failed || (fails && !(fake_ucp.fail_late && param)))
        return UCS_STATUS_PTR(fails ? UCS_ERR_IO_ERROR : UCS_ERR_CONNECTION_RESET);
    /* A buffer that comes without a registration gets one for the time of its operation. */
    if (plan.kind <= GET && fake_exceeds_limit(plan.bytes))
        return UCS_STATUS_PTR(UCS_ERR_IO_ERROR);
    operation_t *operation = fake_new(sizeof *operation);
    *operation = plan;
    operation->lane = lane_for(&plan);
    operation->fences = endpoint->worker->fences;
    operation->status = fails ? UCS_ERR_IO_ERROR : UCS_OK;
    if (plan.kind <= GET)
        check_key(operation);
    if (param)
        read_parameters(operation, param);
    if (plan.kind <= GET && fake_is_on_device(plan.buffer)) {
        EXPECT(param && param->op_attr_mask & UCP_OP_ATTR_FIELD_MEMORY_TYPE &&
                   (int)param->memory_type == fake_ucp.device_type,
               "a buffer is given as another type than it is");
        fake_ucp.device_buffers++;
    }
    if (fake_ucp.network)
        return fake_wire_submit(operation, param != NULL);
    ucp_worker_h owner = fake_find_worker(endpoint->remote_id);
    if (owner && is_left_to_owner(operation))
        owner->doomed = true;
    if (plan.kind == FLUSH)
        FS_LIST_EACH (node, &endpoint->worker->operations)
            operation_at(node)->flushed |= operation_at(node)->endpoint == endpoint;
    fs_list_append(&endpoint->worker->operations, &operation->node);

    bool reachable = plan.kind > GET || fake_find_memory(operation->remote_memory);
    if (!fails && reachable && !unkind() && !is_blocked(operation)) {
        advance(operation);
        return NULL;
    }
    operation->owned = param != NULL;
    operation->awaits_flush = !param && unkind();
    operation->delay = unkind() ? LONGEST_DELAY : 0;
    return operation;
}

static ucs_status_t status_of(ucs_status_ptr_t request)
{
    return UCS_PTR_IS_PTR(request) ? UCS_INPROGRESS : UCS_PTR_STATUS(request);
}

static operation_t access_plan(kind_t kind, ucp_ep_h endpoint, const void *buffer, size_t bytes,
                               uint64_t address, ucp_rkey_h key)
{
    return (operation_t){.kind = kind,
                         .endpoint = endpoint,
                         .buffer = (char *)buffer,
                         .bytes = bytes,
                         .address = address,
                         .key = key};
}

ucs_status_t ucp_put_nbi(ucp_ep_h ep, const void *buffer, size_t length, uint64_t remote_addr,
                         ucp_rkey_h rkey)
{
    operation_t plan = access_plan(PUT, ep, buffer, length, remote_addr, rkey);
    return status_of(submit(plan, NULL, FAKE_PUT_NBI, __func__));
}

ucs_status_t ucp_get_nbi(ucp_ep_h ep, void *buffer, size_t length, uint64_t remote_addr,
                         ucp_rkey_h rkey)
{
    operation_t plan = access_plan(GET, ep, buffer, length, remote_addr, rkey);
    return status_of(submit(plan, NULL, FAKE_GET_NBI, __func__));
}

ucs_status_ptr_t ucp_put_nbx(ucp_ep_h ep, const void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    return submit(access_plan(PUT, ep, buffer, count, remote_addr, rkey), param, FAKE_PUT_NBX,
                  __func__);
}

ucs_status_ptr_t ucp_get_nbx(ucp_ep_h ep, void *buffer, size_t count, uint64_t remote_addr,
                             ucp_rkey_h rkey, const ucp_request_param_t *param)
{
    return submit(access_plan(GET, ep, buffer, count, remote_addr, rkey), param, FAKE_GET_NBX,
                  __func__);
}

ucs_status_ptr_t ucp_ep_flush_nbx(ucp_ep_h ep, const ucp_request_param_t *param)
{
    return submit((operation_t){.kind = FLUSH, .endpoint = ep}, param, FAKE_FLUSH, __func__);
}

ucs_status_ptr_t ucp_am_send_nbx(ucp_ep_h ep, unsigned id, const void *header, size_t header_length,
                                 const void *buffer, size_t count, const ucp_request_param_t *param)
{
    (void)header;
    EXPECT(ep && id == ep->worker->handler_id, "a message has no handler");
    EXPECT(header_length <= LARGEST_HEADER, "a header is too long for some transports");
    EXPECT(param->op_attr_mask & UCP_OP_ATTR_FIELD_FLAGS && param->flags & UCP_AM_SEND_FLAG_EAGER,
           "a message could arrive as a rendezvous");
    operation_t plan = access_plan(MESSAGE, ep, buffer, count, 0, NULL);
    plan.gathers =
        param->op_attr_mask & UCP_OP_ATTR_FIELD_DATATYPE && param->datatype == ucp_dt_make_iov();
    return submit(plan, param, FAKE_AM_SEND, __func__);
}

static unsigned report_broken(ucp_worker_h worker)
{
    unsigned events = 0;
    FS_LIST_EACH (node, &worker->endpoints) {
        ucp_ep_h endpoint = FS_CONTAINER_OF(node, struct ucp_ep, node);
        if (endpoint->failed || !endpoint->on_error.cb || !is_broken(endpoint))
            continue;
        endpoint->failed = true;
        fake_cancel(worker, endpoint, UCS_ERR_CONNECTION_RESET);
        endpoint->on_error.cb(endpoint->on_error.arg, endpoint, UCS_ERR_CONNECTION_RESET);
        events++;
    }
    return events;
}

/* Callbacks may add operations, which wait for the next call, but take none away. */
static unsigned advance_operations(ucp_worker_h worker)
{
    unsigned events = 0;
    bool backwards = unkind();
    fs_list_t *head = &worker->operations, *last = backwards ? head->next : head->previous;
    for (fs_list_t *node = backwards ? head->previous : head->next, *next; node != head;
         node = next) {
        next = node == last ? head : backwards ? node->previous : node->next;
        operation_t *operation = operation_at(node);
        if ((operation->awaits_flush && !operation->flushed) || is_blocked(operation))
            continue;
        if (operation->delay > 0)
            operation->delay--;
        else
            advance(operation);
        events++;
    }
    return events;
}

static unsigned deliver_letters(ucp_worker_h worker)
{
    unsigned events = 0;
    for (; !fs_list_empty(&worker->inbox) && !worker->stalled; events++) {
        fs_list_t *node = unkind() ? worker->inbox.previous : worker->inbox.next;
        fake_inbox_take(worker, FS_CONTAINER_OF(node, letter_t, node));
        if (unkind())
            return events + 1;
    }
    return events;
}

static unsigned move_traffic(ucp_worker_h worker)
{
    unsigned events = report_broken(worker) + advance_operations(worker);
    return events + deliver_letters(worker);
}

unsigned ucp_worker_progress(ucp_worker_h worker)
{
    EXPECT(!worker->in_callback, "a callback makes progress");
    EXPECT(!worker->doomed, "a worker has to copy device memory, which ends the process");
    if (fake_ucp.before_progress)
        fake_ucp.before_progress(worker);
    worker->in_callback = true;
    unsigned events = fake_ucp.network ? fake_wire_progress(worker) : move_traffic(worker);
    worker->in_callback = false;
    return events;
}
