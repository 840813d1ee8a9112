#include "net/peer.h"

#include "base/resources.h"

fs_peer_t *fs_peer_find(const fs_net_t *net, uint64_t id)
{
    fs_peer_t *peer = fs_map_find(&net->peers_by_id, id);
    return peer && peer->address ? peer : NULL;
}

farside_status_t fs_peer_add(fs_net_t *net, uint64_t id, fs_peer_t **added)
{
    fs_peer_t *peer = fs_map_find(&net->peers_by_id, id);
    if (peer) {
        *added = peer;
        return FARSIDE_OK;
    }
    peer = calloc(1, net->client->peer_bytes);
    if (!peer || fs_map_put(&net->peers_by_id, id, peer) != FARSIDE_OK) {
        free(peer);
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a peer");
    }
    peer->net = net;
    peer->id = id;
    fs_list_init(&peer->open_node);
    fs_list_init(&peer->failing_node);
    fs_list_init(&peer->holding_node);
    fs_list_init(&peer->sending);
    fs_list_init(&peer->held);
    fs_list_init(&peer->transfers);
    fs_list_append(&net->peers, &peer->node);
    net->client->peer_added(peer);
    *added = peer;
    return FARSIDE_OK;
}

void fs_peer_mark_failed(fs_peer_t *peer, farside_status_t status)
{
    if (peer->fault.status != FARSIDE_OK)
        return;
    /* UCX reports a socket that it could not open as a fault of the other side's. */
    if (!peer->shm_allowed &&
        (status == FARSIDE_ERR_PEER_FAILED || status == FARSIDE_ERR_NETWORK) &&
        fs_check_descriptors() != FARSIDE_OK)
        status = FARSIDE_ERR_LIMIT;
    fs_fault_keep(&peer->fault, status);
    fs_list_append(&peer->net->failing, &peer->failing_node);
}
