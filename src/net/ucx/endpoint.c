#include "net/ucx/endpoint.h"

#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "base/resources.h"
#include "net/ucx/ucx.h"

static void on_error(void *arg, ucp_ep_h endpoint, ucs_status_t status)
{
    (void)endpoint;
    ((fs_peer_t *)arg)->connection_lost = true;
    fs_peer_mark_failed(arg, FS_FAIL(FARSIDE_ERR_PEER_FAILED, "UCX lost the connection to it: %s",
                                     ucs_status_string(status)));
}

static ucs_status_t create(fs_peer_t *peer)
{
    ucp_ep_params_t params = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                              .address = peer->worker_address};
    if (peer->abortable) {
        params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
        params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
        params.err_handler = (ucp_err_handler_t){on_error, peer};
    }
    ucp_ep_h created;
    ucs_status_t status = ucp_ep_create(peer->net->ucx.worker, &params, &created);
    if (status == UCS_OK) {
        peer->endpoint = created;
        peer->net->endpoints++;
        peer->net->ucx_users++;
    }
    return status;
}

/* UCX prints a lane as "lane[0]:  1:tcp/eth0.0 md[1] -> md[1]/tcp/sysdev[0] am rma_bw#0". */
static void note_lanes(fs_ucx_t *ucx, const char *text)
{
    for (const char *at = text; (at = strstr(at, "lane[")); at++) {
        char name[64];
        if (sscanf(at, "lane[%*[0-9]]: %*[0-9]:%63s", name) != 1 || !strchr(name, '/'))
            continue;
        char *path = strrchr(name, '.');
        if (path)
            *path = '\0';
        size_t used = strlen(ucx->lanes);
        if (!strstr(ucx->lanes, name))
            snprintf(ucx->lanes + used, sizeof ucx->lanes - used, "%s%s", used ? " " : "", name);
    }
}

/* Those on a card whose line has `use`. Of the uses for puts and gets, UCX prints only rma_bw. */
static int count_lanes(const char *text, const char *use)
{
    int count = 0;
    for (const char *at = text; (at = strstr(at, "lane[")); at++) {
        char line[256];
        snprintf(line, sizeof line, "%.*s", (int)strcspn(at, "\n"), at);
        count += fs_ucx_names_hardware(line) && strstr(line, use);
    }
    return count;
}

/*
 * A fence orders only one lane. SRD's may be spent on an operation that was queued before it, and
 * before UCX 1.22 mlx5's does not hold against adaptive routing.
 */
static bool fence_orders(const fs_ucx_t *ucx, const char *text)
{
    return count_lanes(text, "") == 1 &&
           count_lanes(text, ":rc_verbs/") + (ucx->release >= 122) * count_lanes(text, "_mlx5/") ==
               1;
}

/* When in doubt there is hardware, since the RDMA route is right everywhere. */
static void inspect(fs_peer_t *peer)
{
    fs_ucx_t *ucx = &peer->net->ucx;
    char *text = NULL;
    size_t length;
    FILE *stream = open_memstream(&text, &length);
    if (stream)
        ucp_ep_print_info(peer->endpoint, stream);
    bool printed = stream && fclose(stream) == 0 && text;
    peer->hardware = ucx->has_hardware && (!printed || fs_ucx_names_hardware(text));
    peer->card_reads = printed && !fs_ucx_emulates_gets(ucx) &&
                       count_lanes(text, ucx->new_protocols ? " rma_bw#" : "") > 0;
    peer->fence_orders = peer->card_reads && fence_orders(ucx, text);
    if (printed)
        note_lanes(ucx, text);
    free(text);
}

farside_status_t fs_endpoint_open(fs_peer_t *peer)
{
    if (peer->fault.status != FARSIDE_OK || peer->endpoint)
        return fs_fault_raise(&peer->fault);
    const fs_ucx_t *ucx = &peer->net->ucx;
    if (!ucx->worker || !peer->worker_address)
        return FS_FAIL(FARSIDE_ERR_NETWORK,
                       "it needs UCX, but the two have exchanged no addresses");
    /* UCX 1.13 aborts if it cannot open a socket while it chooses the lanes. */
    if (fs_check_descriptors() != FARSIDE_OK)
        return FARSIDE_ERR_LIMIT;
    /*
     * Error reporting rules out UCX's shared memory, whose queues a killed writer blocks for good.
     * Only an endpoint that carries no frames goes without.
     */
    peer->abortable = !(peer->writer && ucx->has_shared_memory);
    ucs_status_t status = create(peer);
    if (status == UCS_ERR_UNREACHABLE && peer->abortable) {
        peer->abortable = false;
        status = create(peer);
    }
    if (status != UCS_OK && fs_check_descriptors() != FARSIDE_OK)
        return FARSIDE_ERR_LIMIT;
    /* This is also how TCP reports a connection that is refused. */
    if (status == UCS_ERR_UNREACHABLE)
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED,
                       "ucp_ep_create cannot reach it: it has ended or is cut off, or UCX_TLS and "
                       "UCX_NET_DEVICES leave no way to it");
    if (status == UCS_OK && (ucx->has_hardware || !*ucx->lanes || peer->net->settings->report))
        inspect(peer);
    return fs_ucx_check(status, "ucp_ep_create");
}

void fs_endpoint_abort(fs_peer_t *peer)
{
    if (!peer->endpoint || !peer->abortable)
        return;
    ucp_ep_h endpoint = peer->endpoint;
    peer->endpoint = NULL;
    ucp_request_param_t force = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS,
                                 .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request = ucp_ep_close_nbx(endpoint, &force);
    if (UCS_PTR_IS_PTR(request))
        ucp_request_free(request);
    peer->net->ucx_users--;
}

bool fs_endpoint_reopen(fs_peer_t *peer)
{
    return peer->endpoint || (peer->worker_address && create(peer) == UCS_OK);
}

static void on_flushed(void *request, ucs_status_t status, void *arg)
{
    (void)status;
    ((fs_peer_t *)arg)->closing = false;
    ucp_request_free(request);
}

static void start_closing(fs_peer_t *peer)
{
    ucp_request_param_t param = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.send = on_flushed,
        .user_data = peer,
    };
    ucs_status_ptr_t request = ucp_ep_flush_nbx(peer->endpoint, &param);
    peer->closing = UCS_PTR_IS_PTR(request);
}

static bool any_closing(fs_net_t *net)
{
    FS_LIST_EACH (node, &net->peers) {
        const fs_peer_t *peer = FS_CONTAINER_OF(node, fs_peer_t, node);
        if (peer->closing && peer->fault.status == FARSIDE_OK)
            return true;
    }
    return false;
}

/* A flush, then force: an orderly close would wait for ever on a peer that has left. */
void fs_endpoints_close(fs_net_t *net, int64_t deadline)
{
    FS_LIST_EACH (node, &net->peers) {
        fs_peer_t *peer = FS_CONTAINER_OF(node, fs_peer_t, node);
        if (peer->endpoint && peer->fault.status == FARSIDE_OK)
            start_closing(peer);
    }
    while (any_closing(net) && fs_now() < deadline)
        if (!ucp_worker_progress(net->ucx.worker))
            sched_yield();
    net->endpoints_closed = true;
    FS_LIST_EACH (node, &net->peers)
        fs_endpoint_abort(FS_CONTAINER_OF(node, fs_peer_t, node));
    while (ucp_worker_progress(net->ucx.worker) && fs_now() < deadline)
        continue;
}
