#include "net/ucx/message.h"

#include <string.h>

#include "net/frame.h"
#include "net/ucx/endpoint.h"
#include "net/ucx/message_buffer.h"

enum { SPARE_SMALL = 256, SPARE_LARGE = 32 };

static void free_list(fs_list_t *list)
{
    for (fs_list_t *node; (node = fs_list_pop(list));)
        fs_message_free(FS_CONTAINER_OF(node, fs_message_t, node));
}

static void finish_send(fs_message_t *message, ucs_status_t status)
{
    if (FS_UNLIKELY(status != UCS_OK))
        fs_peer_mark_failed(message->peer, fs_ucx_error(status, "ucp_am_send_nbx"));
    message->peer->zero_copy.ended += message->parts[1].length != 0;
    fs_message_free(message);
}

static void on_sent(void *request, ucs_status_t status, void *arg)
{
    fs_message_t *message = arg;
    fs_list_remove(&message->node);
    message->peer->sending_count--;
    message->peer->net->queued_bytes -= message->bytes;
    message->peer->net->retries |= message->parts[1].length != 0;
    finish_send(message, status);
    ucp_request_free(request);
}

static void send_message(fs_message_t *message, fs_message_kind_t kind)
{
    fs_peer_t *peer = message->peer;
    message->envelope = (fs_envelope_t){FS_PROTOCOL, kind, peer->net->address->id,
                                        kind <= FS_MESSAGE_FRAME ? peer->messages_sent++ : 0};
    ucp_request_param_t param = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
                        UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE,
        .flags = UCP_AM_SEND_FLAG_EAGER,
        .cb.send = on_sent,
        .user_data = message,
        .memory_type = UCS_MEMORY_TYPE_HOST,
    };
    ucp_dt_iov_t *own = message->parts, data;
    data = *own = (ucp_dt_iov_t){&message->envelope, sizeof message->envelope + message->bytes};
    if (own[1].length) {
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_DATATYPE;
        param.datatype = ucp_dt_make_iov();
        data = (ucp_dt_iov_t){own, FS_COUNT_OF(message->parts)};
    }
    ucs_status_ptr_t request =
        ucp_am_send_nbx(peer->endpoint, FS_MESSAGE_ID, NULL, 0, data.buffer, data.length, &param);
    if (UCS_PTR_IS_PTR(request)) {
        fs_list_append(&peer->sending, &message->node);
        peer->sending_count++;
        peer->net->queued_bytes += message->bytes;
    } else {
        finish_send(message, UCS_PTR_STATUS(request));
    }
}

void fs_message_signal(fs_peer_t *peer, fs_message_kind_t kind)
{
    /* Probes and echoes must not queue up behind a peer that does not read. */
    if (!peer->endpoint || peer->sending_count > FS_MOST_SENDING)
        return;
    fs_message_t *message = fs_message_make(peer, &peer->net->small_messages, 0);
    if (message)
        send_message(message, kind);
}

static bool message_has_room(fs_peer_t *peer)
{
    return peer->sending_count < FS_MOST_SENDING;
}

static bool message_drained(const fs_peer_t *peer)
{
    return peer->sending_count == 0;
}

static char *message_open(fs_peer_t *peer, size_t bytes)
{
    fs_net_t *net = peer->net;
    fs_message_t *message = fs_message_make(
        peer, bytes <= FS_SMALL_FRAME ? &net->small_messages : &net->large_messages, bytes);
    return message ? message->body : NULL;
}

static void message_send(fs_peer_t *peer, char *frame, size_t bytes)
{
    fs_message_t *message = FS_CONTAINER_OF(frame, fs_message_t, body);
    message->bytes = bytes;
    message->parts[1] = (ucp_dt_iov_t){(void *)peer->zero_copy.data, peer->zero_copy.bytes};
    if (bytes)
        send_message(message, FS_MESSAGE_FRAME);
    else
        fs_message_free(message);
}

static const fs_carrier_t message_carrier = {message_has_room, message_drained, message_open, NULL,
                                             message_send};

void fs_message_send_zero_copy(fs_peer_t *peer, const void *payload, size_t bytes)
{
    peer->zero_copy.data = payload;
    peer->zero_copy.bytes = bytes;
    fs_frame_send(peer);
    peer->zero_copy.bytes = 0;
    peer->zero_copy.begun++;
}

farside_status_t fs_message_connect(fs_peer_t *peer)
{
    const fs_net_t *net = peer->net;
    farside_status_t status = fs_endpoint_open(peer);
    if (status != FARSIDE_OK)
        return status;
    fs_message_t *hello = fs_message_make(peer, NULL, net->address->bytes);
    if (!hello)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to greet it");
    memcpy(hello->body, net->address, net->address->bytes);
    peer->carrier = &message_carrier;
    peer->frame_bytes = net->message_bytes;
    if (peer->hardware && net->settings->frame_size == FS_AUTO)
        peer->frame_bytes = (size_t)fs_min((int64_t)net->message_bytes, FS_HARDWARE_FRAME);
    peer->first_batch = peer->batch = peer->frame_bytes;
    peer->window = FS_MESSAGES_IN_FLIGHT;
    /* A card would have to register the memory. Without an abort, the send might never end. */
    if (!peer->hardware && peer->abortable)
        peer->zero_copy.most_bytes =
            net->settings->frame_size == FS_AUTO ? FS_TCP_FRAME : peer->frame_bytes;
    send_message(hello, FS_MESSAGE_HELLO);
    return FARSIDE_OK;
}

void fs_message_probe(fs_peer_t *peer)
{
    if (fs_frame_connect(peer))
        fs_message_signal(peer, FS_MESSAGE_PROBE);
}

void fs_message_disconnect(fs_peer_t *peer)
{
    if (peer->fault.status != FARSIDE_ERR_PEER_FAILED)
        fs_message_signal(peer, FS_MESSAGE_DISCONNECTED);
    fs_list_remove(&peer->holding_node);
    free_list(&peer->held);
}

void fs_messages_start(fs_net_t *net)
{
    int64_t bytes = net->settings->frame_size;
    if (bytes == FS_AUTO)
        bytes = fs_min(net->topology.l2_bytes / 4, 2 * (int64_t)FS_TCP_PACKET);
    net->message_bytes = fs_align_up((size_t)fs_max(bytes, FS_SMALLEST_FRAME), 8);
    net->small_messages = fs_pool_of(sizeof(fs_message_t) + FS_SMALL_FRAME, SPARE_SMALL);
    net->large_messages = fs_pool_of(sizeof(fs_message_t) + net->message_bytes, SPARE_LARGE);
}

void fs_messages_free(fs_peer_t *peer)
{
    free_list(&peer->sending);
    free_list(&peer->held);
}
