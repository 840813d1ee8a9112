#include "rma/core/stream.h"

#include "net/message.h"

farside_status_t fs_link_lost(const fs_link_t *link)
{
    farside_status_t status = fs_fault_raise(&link->peer->fault);
    if (status == FARSIDE_ERR_PEER_FAILED)
        return FS_FAIL(status, "rank %d has failed: %s", link->rank, farside_last_error());
    return FS_FAIL(status, "rank %d is out of reach: %s", link->rank, farside_last_error());
}

bool fs_stream_bind(fs_peer_t *peer, uint64_t window, fs_binding_t binding)
{
    fs_record_t record = {FS_RECORD_BIND, .bytes = sizeof binding, .value = window};
    char *at = fs_frame_append(peer, sizeof record + sizeof binding);
    if (at)
        memcpy(mempcpy(at, &record, sizeof record), &binding, sizeof binding);
    fs_stream_of(peer)->sending = NULL;
    return at != NULL;
}

bool fs_link_bind(fs_link_t *link)
{
    fs_binding_t binding = {link->win->handle, link->win->rank, link->rank};
    if (!fs_stream_bind(link->peer, link->remote_window, binding))
        return false;
    fs_stream_of(link->peer)->sending = link;
    return true;
}

void fs_link_signal(fs_link_t *link, fs_record_kind_t kind, uint64_t value)
{
    fs_link_append(link, (fs_record_t){kind, .value = value}, 0);
}

int64_t fs_link_lend(fs_link_t *link, fs_record_t record, const char *data, int64_t bytes,
                     int64_t unit)
{
    enum { MOST_BESIDE = 512 }; /* so that both fit one of UCX's segments */
    fs_peer_t *peer = link->peer;
    if ((uintptr_t)peer->cursor - (uintptr_t)peer->frame > MOST_BESIDE)
        fs_frame_send(peer);
    bytes = fs_min(bytes, (int64_t)peer->loan_bytes);
    bytes -= bytes % (8 * unit);
    record.bytes = (uint32_t)bytes;
    if (!fs_link_append(link, record, 0))
        return 0;
    link->sent += (uint64_t)bytes;
    fs_message_send_borrowed(peer, data, (size_t)bytes);
    return bytes;
}
