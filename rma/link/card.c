#include "rma/link/card.h"

#include "net/ucx/endpoint.h"
#include "rma/link/region.h"

farside_status_t fs_card_open(fs_link_t *link)
{
    fs_peer_t *peer = link->peer;
    const fs_region_t *whole = link->origin.whole;
    const fs_description_t *description = &whole->description;
    if (link->origin.card.key || !description->control_key_bytes || !fs_link_may_take_rdma(link))
        return FARSIDE_OK;
    farside_status_t status = fs_endpoint_open(peer);
    if (status != FARSIDE_OK || !peer->hardware)
        return status;
    return fs_key_unpack(peer->endpoint,
                         whole->credentials + description->ipc_bytes + description->key_bytes,
                         &link->origin.card.key);
}

static fs_remote_t remote_at(const fs_link_t *link, size_t offset)
{
    return (fs_remote_t){link->origin.card.key,
                         link->origin.whole->description.control_address + offset};
}

static fs_remote_t own_note(const fs_link_t *link, size_t offset)
{
    return remote_at(link, fs_notes_offset(fs_link_shape(link), (size_t)link->win->rank) + offset);
}

farside_status_t fs_card_read(fs_link_t *link, fs_control_t *image, size_t offset, size_t bytes)
{
    farside_request_t *request;
    fs_rdma_op_t *transfer;
    farside_status_t status = fs_request_create(link, &request);
    if (status != FARSIDE_OK)
        return status;
    status = fs_transfer_begin(link, &link->origin.card.transfers, request, false, &transfer);
    if (status == FARSIDE_OK) {
        fs_rdma_op_get(transfer, fs_control_at(image, offset), FS_MEMORY_HOST, bytes,
                       remote_at(link, offset));
        fs_rdma_op_commit(transfer);
    }
    fs_request_end_part(request, status);
    return fs_request_await(request, "the end of RDMA operations");
}

bool fs_card_write(fs_link_t *link, size_t offset, const uint8_t *byte)
{
    bool busy = false;
    if (link->peer->fault.status)
        return true;
    farside_status_t status = fs_rdma_put(link->peer, byte, 1, remote_at(link, offset), &busy);
    if (status != FARSIDE_OK)
        fs_peer_mark_failed(link->peer, status);
    return !busy;
}

void fs_card_confirm(fs_link_t *link, fs_rdma_op_t *transfer)
{
    fs_card_t *card = &link->origin.card;
    if (link->win->several_cards && card->key)
        fs_rdma_op_publish(transfer, ++card->flushes,
                           own_note(link, offsetof(fs_notes_t, flushes)));
    else
        fs_rdma_op_flush(transfer);
}

/* Null if the peer is failing, as it is without memory: nothing else could complete our writes. */
static fs_rdma_op_t *begin_or_give_up(fs_link_t *link)
{
    fs_rdma_op_t *transfer;
    farside_status_t status =
        fs_transfer_begin(link, &link->origin.card.transfers, NULL, false, &transfer);
    if (status != FARSIDE_OK)
        fs_peer_mark_failed(link->peer, status);
    return status == FARSIDE_OK ? transfer : NULL;
}

void fs_card_flush(fs_link_t *link)
{
    fs_rdma_op_t *transfer = begin_or_give_up(link);
    if (transfer) {
        fs_card_confirm(link, transfer);
        fs_rdma_op_commit(transfer);
    }
}

void fs_card_note_detaches(fs_link_t *link)
{
    fs_rdma_op_t *transfer = begin_or_give_up(link);
    if (transfer) {
        fs_rdma_op_publish(transfer, link->target.detaches,
                           own_note(link, offsetof(fs_notes_t, detaches)));
        fs_rdma_op_commit(transfer);
    }
}
