#include "net/progress/membership.h"

#include <farside/group.h>
#include <inttypes.h>
#include <string.h>

#include "net/frame.h"
#include "net/shm/local.h"
#include "net/shm/mailbox.h"
#include "net/shm/mapping.h"
#include "net/shm/ring.h"
#include "net/ucx/endpoint.h"
#include "net/ucx/message.h"
#include "net/ucx/rdma.h"

static farside_status_t read_address(const void *bytes, size_t most, fs_address_t *address)
{
    *address = (fs_address_t){0};
    memcpy(address, bytes, most < sizeof *address ? most : sizeof *address);
    if (address->protocol != FS_PROTOCOL)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL,
                       "a peer speaks protocol version %" PRIu32 ", and this library version %d",
                       address->protocol, FS_PROTOCOL);
    if (address->bytes < sizeof *address || address->bytes > most ||
        address->bytes > FARSIDE_MAX_ADDRESS_BYTES)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a peer's address claims %" PRIu32 " of %zu bytes",
                       address->bytes, most);
    return FARSIDE_OK;
}

static farside_status_t learn_worker_address(fs_peer_t *peer, const char *address,
                                             uint32_t address_bytes)
{
    size_t bytes = address_bytes - sizeof(fs_address_t);
    if (peer->worker_address || bytes == 0)
        return FARSIDE_OK;
    peer->worker_address = malloc(bytes);
    if (!peer->worker_address)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a peer's address");
    memcpy(peer->worker_address, address + sizeof(fs_address_t), bytes);
    return FARSIDE_OK;
}

static bool has_left_this_host(const fs_peer_t *peer)
{
    return peer->local.departed ||
           (peer->local.attached && !fs_local_is_present(peer, fs_address_tag(peer->address)));
}

static farside_status_t check_process(const fs_peer_t *peer)
{
    if (has_left_this_host(peer))
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "its process has ended, or its context is gone");
    if (fs_ring_disconnected(peer) || fs_mailbox_disconnected(peer))
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED, "it has given up on this rank");
    return FARSIDE_OK;
}

static farside_status_t connect_by_messages(fs_peer_t *peer)
{
    /* UCX would print errors about a context that is gone. */
    farside_status_t status = check_process(peer);
    return status == FARSIDE_OK ? fs_message_connect(peer) : status;
}

/* All that a ring needs is set aside now, while the group can still agree to use UCX instead. */
static farside_status_t learn_address(fs_peer_t *peer, const fs_address_t *address)
{
    fs_net_t *net = peer->net;
    const fs_address_t *own = net->address;
    peer->address = malloc(sizeof *address);
    if (!peer->address)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a peer's address");
    *peer->address = *address;
    if (address->id == own->id)
        net->self = peer;
    peer->same_host = fs_addresses_share_host(own, address);
    peer->shm_allowed =
        peer == net->self || (peer->same_host && (address->flags & own->flags & FS_ADDRESS_SHM));
    peer->only_frames = peer != net->self && ((address->flags | own->flags) & FS_ADDRESS_MEMCHECK);
    if (peer->same_host)
        fs_local_attach(peer);
    if (peer->shm_allowed)
        fs_ring_reserve(peer);
    peer->connect = peer->writer ? fs_ring_connect : connect_by_messages;
    if (address->machine == own->machine && ++net->on_this_machine > net->topology.processors)
        net->oversubscribed = true;
    return FARSIDE_OK;
}

farside_status_t fs_peer_learn(fs_net_t *net, const void *bytes, size_t most, fs_peer_t **known)
{
    fs_address_t address;
    farside_status_t status = read_address(bytes, most, &address);
    if (status == FARSIDE_OK)
        status = fs_peer_add(net, address.id, known);
    if (status == FARSIDE_OK)
        status = learn_worker_address(*known, bytes, address.bytes);
    return status != FARSIDE_OK || (*known)->address ? status : learn_address(*known, &address);
}

bool fs_peer_lacks_worker(const fs_peer_t *peer)
{
    const fs_net_t *net = peer->net;
    return (!peer->writer || fs_rdma_is_forced(net->settings)) &&
           !(net->ucx.worker && peer->worker_address);
}

/* Sending is what makes a transport notice that the other end is gone. */
static farside_status_t probe(fs_peer_t *peer)
{
    const fs_net_t *net = peer->net;
    int64_t timeout = net->settings->peer_timeout;
    if (peer->probed_at && timeout && (peer->address->flags & FS_ADDRESS_HELPER) &&
        net->now - peer->probed_at > timeout)
        return FS_FAIL(FARSIDE_ERR_PEER_FAILED,
                       "it has answered no probe for %.1f s (FARSIDE_PEER_TIMEOUT)",
                       (double)(net->now - peer->probed_at) / FS_SECOND);
    if (!peer->probed_at)
        peer->probed_at = net->now;
    peer->next_check =
        net->now + (timeout ? fs_min(FS_PROBE_PERIOD, timeout / 4) : FS_PROBE_PERIOD);
    fs_message_probe(peer);
    return FARSIDE_OK;
}

void fs_peer_watch(fs_peer_t *peer)
{
    const fs_net_t *net = peer->net;
    if (net->now < peer->next_check || peer->fault.status || peer->id == net->address->id)
        return;
    /* Silence counts only while we were listening: this process may have been the stopped one. */
    if (net->now - peer->next_check > 2 * FS_PROBE_PERIOD)
        peer->probed_at = 0;
    peer->next_check = net->now + FS_AUDIT_PERIOD;
    farside_status_t status = peer->local.attached ? check_process(peer) : probe(peer);
    if (status != FARSIDE_OK)
        fs_peer_mark_failed(peer, status);
}

void fs_peers_reap(fs_net_t *net)
{
    for (fs_list_t *node; (node = fs_list_pop(&net->failing));) {
        fs_peer_t *peer = FS_CONTAINER_OF(node, fs_peer_t, failing_node);
        peer->failed = true;
        fs_frame_discard(peer);
        fs_ring_disconnect(peer);
        fs_mailbox_disconnect(peer);
        fs_message_disconnect(peer);
        fs_endpoint_abort(peer);
        fs_rdma_ops_abandon(peer);
        net->client->peer_failed(peer);
    }
}

void fs_peer_destroy(fs_peer_t *peer)
{
    fs_frame_discard(peer);
    fs_ring_close(peer);
    fs_mailbox_forget(peer);
    fs_messages_free(peer);
    fs_rdma_ops_free(peer);
    fs_mappings_free(peer);
    fs_local_detach(peer);
    fs_fault_clear(&peer->fault);
    free(peer->worker_address);
    free(peer->address);
    free(peer);
}

static bool has_ended(fs_peer_t *peer)
{
    if (peer->local.attached)
        fs_peer_watch(peer);
    return peer->failed && (peer->same_host ? has_left_this_host(peer) : peer->connection_lost);
}

void fs_peer_tidy(fs_peer_t *peer)
{
    fs_net_t *net = peer->net;
    if (peer == net->self || !peer->address || peer->users || !has_ended(peer))
        return;
    if (peer->endpoint || peer->sending_count || peer->closing ||
        !fs_list_empty(&peer->transfers) || fs_list_linked(&peer->holding_node))
        return;
    net->on_this_machine -= peer->address->machine == net->address->machine;
    net->oversubscribed = net->on_this_machine > net->topology.processors;
    fs_mailbox_reclaim(peer);
    fs_list_remove(&peer->node);
    fs_map_remove(&net->peers_by_id, peer->id);
    fs_peer_destroy(peer);
}
