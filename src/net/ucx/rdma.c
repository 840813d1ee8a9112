#include "net/ucx/rdma.h"

#include "net/frame.h"
#include "net/ucx/ucx.h"

enum { SPARE_TRANSFERS = 4096, FEWEST_BOUNCES = 2 };

typedef struct fs_bounce {
    fs_list_t node;
    fs_registration_t registration;
    void *memory;
} bounce_t;

void fs_rdma_start(fs_net_t *net)
{
    int64_t bytes = net->settings->bounce_size;
    if (bytes == FS_AUTO)
        bytes = net->topology.l2_bytes / 8;
    net->bounce_bytes = fs_align_up((size_t)fs_max(bytes, FS_SMALLEST_FRAME), fs_page_bytes());
    net->transfers = fs_pool_of(sizeof(fs_rdma_op_t), SPARE_TRANSFERS);
}

static void free_bounce(fs_net_t *net, bounce_t *bounce)
{
    fs_deregister(net, &bounce->registration);
    free(bounce->memory);
    free(bounce);
}

void fs_rdma_stop(fs_net_t *net)
{
    for (fs_list_t *node; (node = fs_list_pop(&net->free_bounces));)
        free_bounce(net, FS_CONTAINER_OF(node, bounce_t, node));
    fs_pool_drain(&net->transfers);
}

static farside_status_t started(ucs_status_t status, const char *call, bool *busy)
{
    if (status != UCS_INPROGRESS)
        return fs_ucx_check(status, call);
    *busy = true;
    return FARSIDE_OK;
}

farside_status_t fs_rdma_put(fs_peer_t *peer, const void *from, size_t bytes, fs_remote_t to,
                             bool *busy)
{
    return started(ucp_put_nbi(peer->endpoint, from, bytes, to.address, to.key), "ucp_put_nbi",
                   busy);
}

farside_status_t fs_rdma_get(fs_peer_t *peer, void *to, size_t bytes, fs_remote_t from, bool *busy)
{
    return started(ucp_get_nbi(peer->endpoint, to, bytes, from.address, from.key), "ucp_get_nbi",
                   busy);
}

/* The context's fence is UCX's weak one, which orders each lane by itself and never waits. */
bool fs_rdma_fence(fs_peer_t *peer)
{
    return ucp_worker_fence(peer->net->ucx.worker) == UCS_OK && peer->fence_orders;
}

bool fs_bounce_available(const fs_net_t *net)
{
    return !fs_list_empty(&net->free_bounces) || net->bounce_count < FEWEST_BOUNCES ||
           (net->bounce_count + 1) * net->bounce_bytes <= (size_t)net->settings->bounce_total;
}

static farside_status_t take_bounce(fs_net_t *net, bounce_t **taken)
{
    fs_list_t *node = fs_list_pop(&net->free_bounces);
    if (node) {
        *taken = FS_CONTAINER_OF(node, bounce_t, node);
        return FARSIDE_OK;
    }
    bounce_t *bounce = calloc(1, sizeof *bounce);
    if (!bounce)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a bounce buffer");
    /* UCX's own memory would take a System V segment, of which a host has only 4,096. */
    bounce->memory = aligned_alloc(fs_page_bytes(), net->bounce_bytes);
    farside_status_t status = bounce->memory
                                  ? fs_register(net, bounce->memory, net->bounce_bytes,
                                                FS_MEMORY_HOST, &bounce->registration)
                                  : FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a bounce buffer");
    if (status != FARSIDE_OK) {
        free_bounce(net, bounce);
        return status;
    }
    net->bounce_count++;
    *taken = bounce;
    return FARSIDE_OK;
}

void fs_rdma_op_free(fs_rdma_op_t *transfer)
{
    fs_net_t *net = transfer->peer->net;
    fs_list_remove(&transfer->node);
    /* To the front, where it is taken next while it is still in the cache. */
    if (transfer->buffer)
        fs_list_append(net->free_bounces.next, &transfer->buffer->node);
    fs_pool_put(&net->transfers, transfer);
}

farside_status_t fs_rdma_op_begin(fs_peer_t *peer, bool with_bounce, fs_rdma_op_t **begun)
{
    fs_rdma_op_t *transfer = fs_pool_get(&peer->net->transfers);
    if (!transfer)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to track a transfer");
    *transfer = (fs_rdma_op_t){.peer = peer, .pending = 1};
    fs_list_append(&peer->transfers, &transfer->node);
    if (with_bounce) {
        farside_status_t status = take_bounce(peer->net, &transfer->buffer);
        if (status != FARSIDE_OK) {
            fs_rdma_op_free(transfer);
            return status;
        }
        transfer->bounce = transfer->buffer->memory;
    }
    *begun = transfer;
    return FARSIDE_OK;
}

static void start_publishing(fs_rdma_op_t *transfer);
static void fail_flush(fs_rdma_op_t *transfer, ucs_status_t status);

/* Returns its successor. */
static fs_rdma_op_t *finish(fs_rdma_op_t *transfer)
{
    fs_peer_t *peer = transfer->peer;
    fs_rdma_op_t *successor = transfer->successor;
    if (peer->publishing == transfer)
        peer->publishing = NULL;
    if (transfer->done)
        transfer->done(transfer, fs_ucx_check((ucs_status_t)transfer->error, transfer->call));
    else if (transfer->buffer)
        peer->net->bounce_count++;
    fs_rdma_op_free(transfer);
    return successor;
}

void fs_rdma_op_commit(fs_rdma_op_t *transfer)
{
    while (transfer && --transfer->pending == 0) {
        transfer = finish(transfer);
        if (transfer && transfer->peer->fault.status)
            fail_flush(transfer, transfer->error = UCS_ERR_CANCELED);
        else if (transfer)
            start_publishing(transfer);
    }
}

farside_status_t fs_rdma_op_take_refusal(fs_rdma_op_t *transfer)
{
    ucs_status_t error = (ucs_status_t)transfer->error;
    transfer->error = UCS_OK;
    return fs_ucx_check(error, transfer->call);
}

static void note_result(fs_rdma_op_t *transfer, ucs_status_t status)
{
    if (transfer->error == UCS_OK)
        transfer->error = status;
}

static void on_complete(void *request, ucs_status_t status, void *arg)
{
    note_result(arg, status);
    fs_rdma_op_commit(arg);
    ucp_request_free(request);
}

static ucp_request_param_t parameters(fs_rdma_op_t *transfer)
{
    return (ucp_request_param_t){
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_complete,
        .user_data = transfer,
    };
}

static ucp_request_param_t data_parameters(fs_rdma_op_t *transfer, fs_memory_kind_t kind)
{
    ucp_request_param_t param = parameters(transfer);
    param.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    param.memory_type = fs_ucx_memory_type(kind);
    if (transfer->buffer) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_MEMH;
        param.memh = transfer->buffer->registration.handle;
    }
    return param;
}

static void track(fs_rdma_op_t *transfer, ucs_status_ptr_t request, const char *call)
{
    transfer->call = call;
    if (UCS_PTR_IS_PTR(request))
        transfer->pending++;
    else
        note_result(transfer, UCS_PTR_STATUS(request));
}

void fs_rdma_op_put(fs_rdma_op_t *transfer, const void *from, fs_memory_kind_t kind, size_t bytes,
                    fs_remote_t to)
{
    ucp_request_param_t param = data_parameters(transfer, kind);
    track(transfer, ucp_put_nbx(transfer->peer->endpoint, from, bytes, to.address, to.key, &param),
          "ucp_put_nbx");
}

void fs_rdma_op_get(fs_rdma_op_t *transfer, void *to, fs_memory_kind_t kind, size_t bytes,
                    fs_remote_t from)
{
    ucp_request_param_t param = data_parameters(transfer, kind);
    track(transfer,
          ucp_get_nbx(transfer->peer->endpoint, to, bytes, from.address, from.key, &param),
          "ucp_get_nbx");
}

/* Only closing the endpoint now gets buffers and keys back, so the transfer ends with the peer. */
static FS_COLD void fail_flush(fs_rdma_op_t *transfer, ucs_status_t status)
{
    fs_peer_mark_failed(transfer->peer, fs_ucx_error(status, transfer->call));
    transfer->pending += !transfer->peer->failed;
}

static void track_flush(fs_rdma_op_t *transfer, ucs_status_ptr_t request, const char *call)
{
    track(transfer, request, call);
    if (FS_UNLIKELY(UCS_PTR_IS_ERR(request)))
        fail_flush(transfer, UCS_PTR_STATUS(request));
}

static void on_flushed(void *request, ucs_status_t status, void *arg)
{
    if (FS_UNLIKELY(status != UCS_OK))
        fail_flush(arg, status);
    on_complete(request, status, arg);
}

/* Returns whether it is over already. */
static bool flush(fs_rdma_op_t *transfer, ucp_send_nbx_callback_t callback)
{
    ucp_request_param_t param = parameters(transfer);
    param.cb.send = callback;
    ucs_status_ptr_t request = ucp_ep_flush_nbx(transfer->peer->endpoint, &param);
    track_flush(transfer, request, "ucp_ep_flush_nbx");
    return !request;
}

void fs_rdma_op_flush(fs_rdma_op_t *transfer)
{
    flush(transfer, on_flushed);
}

static void read_back(fs_rdma_op_t *transfer);

static void on_step_of_publishing(void *request, ucs_status_t status, void *arg)
{
    if (status == UCS_OK)
        read_back(arg);
    on_flushed(request, status, arg);
}

static void read_back(fs_rdma_op_t *transfer)
{
    ucp_request_param_t param = data_parameters(transfer, FS_MEMORY_HOST);
    param.cb.send = on_step_of_publishing;
    ucs_status_ptr_t request = NULL;
    while (!request && transfer->read_back < transfer->written && !transfer->peer->fault.status) {
        request = ucp_get_nbx(transfer->peer->endpoint, &transfer->read_back, sizeof(uint64_t),
                              transfer->word.address, transfer->word.key, &param);
        track_flush(transfer, request, "ucp_get_nbx");
    }
}

static void start_publishing(fs_rdma_op_t *transfer)
{
    fs_peer_t *peer = transfer->peer;
    ucp_request_param_t param = data_parameters(transfer, FS_MEMORY_HOST);
    param.cb.send = on_flushed;
    fs_rdma_fence(peer);
    track_flush(transfer,
                ucp_put_nbx(peer->endpoint, &transfer->written, sizeof transfer->written,
                            transfer->word.address, transfer->word.key, &param),
                "ucp_put_nbx");
    bool in_order = fs_rdma_fence(peer);
    if (flush(transfer, in_order ? on_flushed : on_step_of_publishing) || in_order)
        read_back(transfer);
}

/* Without order an older value could land after a newer one, so each waits for the one before. */
void fs_rdma_op_publish(fs_rdma_op_t *transfer, uint64_t value, fs_remote_t word)
{
    fs_peer_t *peer = transfer->peer;
    fs_rdma_op_t *before = peer->publishing;
    transfer->word = word;
    transfer->written = value;
    transfer->call = "ucp_ep_flush_nbx";
    if (!peer->fence_orders)
        peer->publishing = transfer;
    if (!before) {
        start_publishing(transfer);
        return;
    }
    before->successor = transfer;
    transfer->pending++;
}

void fs_rdma_ops_abandon(fs_peer_t *peer)
{
    FS_LIST_EACH (node, &peer->transfers) {
        fs_rdma_op_t *transfer = FS_CONTAINER_OF(node, fs_rdma_op_t, node);
        transfer->done(transfer, fs_fault_raise(&peer->fault));
        transfer->done = NULL;
        /* A buffer that UCX may never return must not starve the other peers. */
        peer->net->bounce_count -= transfer->buffer != NULL;
    }
}

void fs_rdma_ops_free(fs_peer_t *peer)
{
    FS_LIST_EACH (node, &peer->transfers)
        fs_rdma_op_free(FS_CONTAINER_OF(node, fs_rdma_op_t, node));
}
