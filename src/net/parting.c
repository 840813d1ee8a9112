#include "net/parting.h"

#include "net/frame.h"
#include "net/shm/mapping.h"
#include "net/shm/ring.h"
#include "net/ucx/endpoint.h"

/* For the other side's flush, which UCX would report as an error if we closed first. */
#define GRACE (150 * FS_MILLISECOND)

/* Of numbered messages, as the side that proposes sees them. */
typedef struct counts {
    uint64_t sent;
    uint64_t delivered;
} counts_t;

/* A second endpoint for atomics would be paired with the wrong one afterwards. */
static bool can_part(const fs_peer_t *peer)
{
    return !peer->users && !peer->shm_allowed && peer->endpoint && peer->abortable &&
           (!peer->atomic_endpoint || peer->atomic_endpoint == peer->endpoint) && !peer->retired &&
           !peer->frame && !peer->sending_count && fs_list_empty(&peer->transfers) &&
           fs_list_empty(&peer->held) && !peer->fault.status;
}

static void part(fs_peer_t *peer, bool with_flush)
{
    fs_endpoint_retire(peer, with_flush);
    peer->carrier = NULL;
    peer->messages_sent = peer->messages_delivered = 0;
    peer->proposed = false;
    peer->used_at = 0;
    peer->parted_at = peer->net->now;
}

static bool is_long_unused(const fs_peer_t *peer)
{
    const fs_net_t *net = peer->net;
    return peer->used_at && net->settings->peer_linger &&
           net->now - peer->used_at > net->settings->peer_linger;
}

/* One that was reached by RDMA alone is greeted first. Without a helper it might never answer. */
static void propose(fs_peer_t *peer)
{
    if (peer->proposed || !can_part(peer) || !(peer->address->flags & FS_ADDRESS_HELPER) ||
        !fs_frame_connect(peer) || !peer->messages_delivered)
        return;
    counts_t counts = {peer->messages_sent, peer->messages_delivered};
    peer->proposed = fs_message_signal(peer, FS_MESSAGE_PART, &counts, sizeof counts);
    peer->used_at = peer->net->now;
}

bool fs_parting_advance(fs_peer_t *peer)
{
    if (!peer->closing && peer->net->now - peer->parted_at > GRACE)
        fs_endpoint_close_retired(peer);
    if (is_long_unused(peer)) {
        fs_mappings_free(peer);
        fs_ring_rest(peer);
        propose(peer);
    }
    return peer->parted_at && !peer->endpoint && !peer->retired && fs_list_empty(&peer->held);
}

static farside_status_t answer(fs_peer_t *peer, counts_t counts)
{
    /* A message of ours that is on its way ends the proposal. Of two at once, one stands. */
    if (counts.delivered != peer->messages_sent ||
        (peer->proposed && peer->id < peer->net->address->id))
        return FARSIDE_OK;
    bool agrees = counts.sent == peer->messages_delivered && (peer->proposed || can_part(peer));
    if (!fs_message_signal(peer, agrees ? FS_MESSAGE_AGREE : FS_MESSAGE_STAY, &counts,
                           sizeof counts))
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to answer it");
    if (agrees)
        part(peer, true);
    return FARSIDE_OK;
}

farside_status_t fs_parting_hear(fs_peer_t *peer, fs_message_kind_t kind, const void *body,
                                 size_t bytes)
{
    counts_t counts;
    if (bytes != sizeof counts)
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "it speaks of parting in %zu bytes", bytes);
    memcpy(&counts, body, sizeof counts);
    if (kind == FS_MESSAGE_PART)
        return peer->endpoint ? answer(peer, counts) : FARSIDE_OK;
    if (!peer->proposed || counts.sent != peer->messages_sent ||
        counts.delivered != peer->messages_delivered)
        return FARSIDE_OK;
    if (kind == FS_MESSAGE_AGREE)
        part(peer, false);
    /* One that stays has users, and will propose in its turn. */
    peer->proposed = false;
    peer->used_at = 0;
    return FARSIDE_OK;
}
