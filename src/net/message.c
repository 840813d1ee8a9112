#include "net/message.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "net/endpoint.h"
#include "net/frame.h"
#include "net/ucx.h"

enum {
    HARDWARE_FRAME = 32 << 10,
    PACKET_PAYLOAD = 65000, /* with all headers, the most that Linux takes through TCP at once */
    MOST_SENDING = 8,
    REPLY_BYTES = 1088 << 10,
    MOST_HELD_BYTES = 256 << 20,
    SPARE_SMALL = 256,
    SPARE_LARGE = 32
};

typedef struct message {
    fs_list_t node; /* among the peer's sending or held ones */
    fs_peer_t *peer;
    fs_pool_t *pool;       /* null if it came from malloc */
    size_t bytes;          /* of the body */
    ucp_dt_iov_t parts[2]; /* the second is borrowed, or empty */
    fs_envelope_t envelope;
    char body[];
} message_t;

static message_t *make_message(fs_peer_t *peer, fs_pool_t *pool, size_t bytes)
{
    message_t *message = pool ? fs_pool_get(pool) : malloc(sizeof *message + bytes);
    if (message) {
        message->peer = peer;
        message->pool = pool;
        message->bytes = bytes;
        message->parts[1].length = 0;
    }
    return message;
}

static void free_message(message_t *message)
{
    if (message->pool)
        fs_pool_put(message->pool, message);
    else
        free(message);
}

static void free_list(fs_list_t *list)
{
    for (fs_list_t *node; (node = fs_list_pop(list));)
        free_message(FS_CONTAINER_OF(node, message_t, node));
}

/* Sending. */

static void finish_send(message_t *message, ucs_status_t status)
{
    if (FS_UNLIKELY(status != UCS_OK))
        fs_peer_mark_failed(message->peer, fs_ucx_error(status, "ucp_am_send_nbx"));
    message->peer->loans_returned += message->parts[1].length != 0;
    free_message(message);
}

static void on_sent(void *request, ucs_status_t status, void *arg)
{
    message_t *message = arg;
    fs_list_remove(&message->node);
    message->peer->sending_count--;
    message->peer->net->queued_bytes -= message->bytes;
    message->peer->net->retries |= message->parts[1].length != 0;
    finish_send(message, status);
    ucp_request_free(request);
}

static void send_message(message_t *message, fs_message_kind_t kind)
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

/* A lost one does no harm, so these never queue up. */
static void send_signal(fs_peer_t *peer, fs_message_kind_t kind)
{
    if (!peer->endpoint || peer->sending_count > MOST_SENDING)
        return;
    message_t *message = make_message(peer, &peer->net->small_messages, 0);
    if (message)
        send_message(message, kind);
}

static bool message_has_room(fs_peer_t *peer)
{
    return peer->sending_count < MOST_SENDING;
}

static bool message_drained(const fs_peer_t *peer)
{
    return peer->sending_count == 0;
}

static char *message_open(fs_peer_t *peer, size_t bytes)
{
    fs_net_t *net = peer->net;
    message_t *message = make_message(
        peer, bytes <= FS_SMALL_FRAME ? &net->small_messages : &net->large_messages, bytes);
    return message ? message->body : NULL;
}

static void message_send(fs_peer_t *peer, char *frame, size_t bytes)
{
    message_t *message = FS_CONTAINER_OF(frame, message_t, body);
    message->bytes = bytes;
    message->parts[1] = (ucp_dt_iov_t){(void *)peer->borrowed, peer->borrowed_bytes};
    if (bytes)
        send_message(message, FS_MESSAGE_FRAME);
    else
        free_message(message);
}

static const fs_carrier_t message_carrier = {
    message_has_room, message_drained, message_open, NULL, NULL, message_send};

void fs_message_send_borrowed(fs_peer_t *peer, const void *payload, size_t bytes)
{
    peer->borrowed = payload;
    peer->borrowed_bytes = bytes;
    fs_frame_send(peer);
    peer->borrowed_bytes = 0;
    peer->loans++;
}

farside_status_t fs_message_connect(fs_peer_t *peer)
{
    const fs_net_t *net = peer->net;
    farside_status_t status = fs_endpoint_open(peer);
    if (status != FARSIDE_OK)
        return status;
    message_t *hello = make_message(peer, NULL, net->address->bytes);
    if (!hello)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to greet it");
    memcpy(hello->body, net->address, net->address->bytes);
    peer->carrier = &message_carrier;
    peer->frame_bytes = net->message_bytes;
    if (peer->hardware && net->settings->frame_size == FS_AUTO)
        peer->frame_bytes = (size_t)fs_min((int64_t)net->message_bytes, HARDWARE_FRAME);
    peer->first_batch = peer->batch = peer->frame_bytes;
    peer->reply_bytes = REPLY_BYTES;
    /* A card would have to register the memory. Without an abort, a loan might never end. */
    if (!peer->hardware && peer->abortable)
        peer->loan_bytes = net->settings->frame_size == FS_AUTO ? FS_TCP_FRAME : peer->frame_bytes;
    send_message(hello, FS_MESSAGE_HELLO);
    return FARSIDE_OK;
}

void fs_message_probe(fs_peer_t *peer)
{
    if (fs_frame_connect(peer))
        send_signal(peer, FS_MESSAGE_PROBE);
}

void fs_message_disconnect(fs_peer_t *peer)
{
    if (peer->fault.status != FARSIDE_ERR_PEER_FAILED)
        send_signal(peer, FS_MESSAGE_DISCONNECTED);
    fs_list_remove(&peer->holding_node);
    free_list(&peer->held);
}

/* Receiving. */

static uint64_t number_of(const fs_list_t *node)
{
    return FS_CONTAINER_OF(node, message_t, node)->envelope.number;
}

static farside_status_t hold(fs_peer_t *peer, const fs_envelope_t *envelope, const char *body,
                             size_t bytes)
{
    if (envelope->number < peer->messages_delivered || peer->held_bytes > MOST_HELD_BYTES)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent message %" PRIu64 " in place of %" PRIu64,
                       envelope->number, peer->messages_delivered);
    message_t *message = make_message(peer, NULL, bytes);
    if (!message)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a message from it");
    message->envelope = *envelope;
    memcpy(message->body, body, bytes);
    fs_list_t *successor = &peer->held;
    while (successor->previous != &peer->held && number_of(successor->previous) > envelope->number)
        successor = successor->previous;
    fs_list_append(successor, &message->node);
    peer->held_bytes += sizeof *message + bytes;
    return FARSIDE_OK;
}

static farside_status_t receive(fs_peer_t *peer, const fs_envelope_t *envelope, const char *body,
                                size_t bytes)
{
    peer->probed_at = 0;
    switch (envelope->kind) {
    case FS_MESSAGE_PROBE:
        send_signal(peer, FS_MESSAGE_ECHO);
        return FARSIDE_OK;
    case FS_MESSAGE_ECHO:
        return FARSIDE_OK;
    case FS_MESSAGE_DISCONNECTED:
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "it has given up on this rank");
    default:
        break;
    }
    /* A greeting is held too, because it leads to an endpoint, which a callback may not make. */
    farside_status_t status = FARSIDE_OK;
    if (FS_LIKELY(envelope->kind == FS_MESSAGE_FRAME && envelope->number > 0 &&
                  envelope->number == peer->messages_delivered)) {
        peer->messages_delivered++;
        fs_frame_deliver(peer, body, bytes);
    } else {
        status = hold(peer, envelope, body, bytes);
    }
    if (!fs_list_empty(&peer->held) && !fs_list_linked(&peer->holding_node))
        fs_list_append(&peer->net->holding, &peer->holding_node);
    return status;
}

static ucs_status_t on_message(void *arg, const void *header, size_t header_bytes, void *data,
                               size_t bytes, const ucp_am_recv_param_t *param)
{
    (void)header;
    (void)header_bytes;
    fs_envelope_t envelope;
    if (((fs_net_t *)arg)->endpoints_closed || bytes < sizeof envelope ||
        (param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV))
        return UCS_OK;
    memcpy(&envelope, data, sizeof envelope);
    fs_peer_t *peer;
    if (FS_UNLIKELY(fs_peer_add(arg, envelope.sender, &peer) != FARSIDE_OK)) {
        fs_log("a message is lost: %s", farside_last_error());
        return UCS_OK;
    }
    if (FS_UNLIKELY(peer->failed)) {
        if (envelope.kind == FS_MESSAGE_PROBE && peer->address &&
            !fs_list_linked(&peer->holding_node))
            fs_list_append(&peer->net->holding, &peer->holding_node);
        return UCS_OK;
    }
    farside_status_t status =
        envelope.protocol == FS_PROTOCOL
            ? receive(peer, &envelope, (char *)data + sizeof envelope, bytes - sizeof envelope)
            : FS_FAIL(FARSIDE_ERR_PROTOCOL,
                      "it speaks protocol version %" PRIu32 ", and this library version %d",
                      envelope.protocol, FS_PROTOCOL);
    if (FS_UNLIKELY(status != FARSIDE_OK))
        fs_peer_mark_failed(peer, status);
    return UCS_OK;
}

static farside_status_t deliver_held(fs_peer_t *peer, const message_t *message,
                                     fs_peer_learn_t *learn)
{
    bool first = message->envelope.number == 0;
    if (message->envelope.number != peer->messages_delivered ||
        message->envelope.kind != (first ? FS_MESSAGE_HELLO : FS_MESSAGE_FRAME))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent a message out of turn");
    if (first) {
        fs_peer_t *known;
        farside_status_t status = learn(peer->net, message->body, message->bytes, &known);
        if (status != FARSIDE_OK)
            return status;
        if (known != peer)
            return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it greeted with another context's address");
        fs_frame_connect(peer);
    }
    peer->messages_delivered++;
    if (!first)
        fs_frame_deliver(peer, message->body, message->bytes);
    return FARSIDE_OK;
}

bool fs_messages_deliver_held(fs_net_t *net, fs_peer_learn_t *learn)
{
    bool busy = false;
    for (fs_list_t *node; (node = fs_list_pop(&net->holding));) {
        fs_peer_t *peer = FS_CONTAINER_OF(node, fs_peer_t, holding_node);
        /* It still probes, so it has missed the news, and would wait for us for ever. */
        if (FS_UNLIKELY(peer->failed) && fs_endpoint_reopen(peer))
            send_signal(peer, FS_MESSAGE_DISCONNECTED);
        while (!fs_list_empty(&peer->held) &&
               number_of(peer->held.next) <= peer->messages_delivered) {
            message_t *message = FS_CONTAINER_OF(fs_list_pop(&peer->held), message_t, node);
            peer->held_bytes -= sizeof *message + message->bytes;
            farside_status_t status = deliver_held(peer, message, learn);
            if (status != FARSIDE_OK)
                fs_peer_mark_failed(peer, status);
            free_message(message);
            busy = true;
        }
    }
    return busy;
}

void fs_messages_start(fs_net_t *net)
{
    int64_t bytes = net->settings->frame_size;
    if (bytes == FS_AUTO)
        bytes = fs_min(net->topology.l2_bytes / 4, 2 * (int64_t)PACKET_PAYLOAD);
    net->message_bytes = fs_align_up((size_t)fs_max(bytes, FS_SMALLEST_FRAME), 8);
    net->small_messages = fs_pool_of(sizeof(message_t) + FS_SMALL_FRAME, SPARE_SMALL);
    net->large_messages = fs_pool_of(sizeof(message_t) + net->message_bytes, SPARE_LARGE);
}

farside_status_t fs_messages_listen(fs_net_t *net)
{
    ucp_am_handler_param_t handler = {
        .field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
                      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
        .id = FS_MESSAGE_ID,
        .flags = UCP_AM_FLAG_WHOLE_MSG,
        .cb = on_message,
        .arg = net,
    };
    return fs_ucx_check(ucp_worker_set_am_recv_handler(net->ucx.worker, &handler),
                        "ucp_worker_set_am_recv_handler");
}

void fs_messages_free(fs_peer_t *peer)
{
    free_list(&peer->sending);
    free_list(&peer->held);
}
