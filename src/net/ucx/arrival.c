#include "net/ucx/arrival.h"

#include <inttypes.h>
#include <string.h>

#include "base/log.h"
#include "net/frame.h"
#include "net/ucx/endpoint.h"
#include "net/ucx/message.h"
#include "net/ucx/message_buffer.h"

enum { MOST_HELD_BYTES = 256 << 20 };

static uint64_t number_of(const fs_list_t *node)
{
    return FS_CONTAINER_OF(node, fs_message_t, node)->envelope.number;
}

static farside_status_t hold(fs_peer_t *peer, const fs_envelope_t *envelope, const char *body,
                             size_t bytes)
{
    if (envelope->number < peer->messages_delivered || peer->held_bytes > MOST_HELD_BYTES)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it sent message %" PRIu64 " in place of %" PRIu64,
                       envelope->number, peer->messages_delivered);
    fs_message_t *message = fs_message_make(peer, NULL, bytes);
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
        fs_message_signal(peer, FS_MESSAGE_ECHO);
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
        farside_log("a message is lost: %s", farside_last_error());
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

static farside_status_t deliver_held(fs_peer_t *peer, const fs_message_t *message,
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
            fs_message_signal(peer, FS_MESSAGE_DISCONNECTED);
        while (!fs_list_empty(&peer->held) &&
               number_of(peer->held.next) <= peer->messages_delivered) {
            fs_message_t *message = FS_CONTAINER_OF(fs_list_pop(&peer->held), fs_message_t, node);
            peer->held_bytes -= sizeof *message + message->bytes;
            farside_status_t status = deliver_held(peer, message, learn);
            if (status != FARSIDE_OK)
                fs_peer_mark_failed(peer, status);
            fs_message_free(message);
            busy = true;
        }
    }
    return busy;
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
