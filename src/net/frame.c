#include "net/frame.h"

#include <string.h>

#include "net/wakeup.h"

bool fs_frame_connect(fs_peer_t *peer)
{
    if (FS_UNLIKELY(!peer->carrier) && peer->fault.status == FARSIDE_OK) {
        farside_status_t status = peer->connect(peer);
        if (status != FARSIDE_OK)
            fs_peer_mark_failed(peer, status);
    }
    return peer->fault.status == FARSIDE_OK;
}

static char *open_buffer(fs_peer_t *peer, size_t bytes)
{
    char *buffer = peer->carrier->open(peer, bytes);
    if (FS_UNLIKELY(!buffer))
        fs_peer_mark_failed(peer, FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory for a frame to it"));
    return buffer;
}

static void close_frame(fs_peer_t *peer, size_t bytes)
{
    char *frame = peer->frame;
    peer->frame = peer->cursor = peer->limit = NULL;
    fs_list_remove(&peer->open_node);
    peer->net->open_frame_count--;
    if (frame == peer->small_frame) {
        frame = bytes ? open_buffer(peer, FS_SMALL_FRAME) : NULL;
        if (!frame)
            return;
        memcpy(frame, peer->small_frame, bytes);
    }
    peer->net->frames_sent += bytes != 0;
    peer->net->bytes_moved += bytes + peer->zero_copy.bytes;
    peer->carrier->send(peer, frame, bytes);
}

static void send_open_frame(fs_peer_t *peer)
{
    close_frame(peer, peer->fault.status ? 0 : (size_t)(peer->cursor - peer->frame));
}

void fs_frame_send(fs_peer_t *peer)
{
    if (peer->frame)
        send_open_frame(peer);
    peer->batch = peer->first_batch;
}

void fs_frame_discard(fs_peer_t *peer)
{
    if (peer->frame)
        close_frame(peer, 0);
}

/*
 * A frame starts in private memory. A short one then reaches the cache line that its reader is
 * polling in one go, instead of losing the line after every record.
 */
static void open_small(fs_peer_t *peer)
{
    fs_net_t *net = peer->net;
    if (net->open_frame_count == FS_MOST_OPEN_FRAMES)
        fs_frame_send(FS_CONTAINER_OF(net->open_frames.next, fs_peer_t, open_node));
    net->open_frame_count++;
    fs_list_append(&net->open_frames, &peer->open_node);
    peer->frame = peer->cursor = peer->small_frame;
    peer->limit = peer->frame + FS_SMALL_FRAME;
}

static bool enlarge(fs_peer_t *peer)
{
    size_t used = (size_t)(peer->cursor - peer->frame);
    char *frame = open_buffer(peer, peer->frame_bytes);
    if (!frame)
        return false;
    memcpy(frame, peer->small_frame, used);
    peer->frame = frame;
    peer->cursor = frame + used;
    peer->limit = frame + peer->batch;
    return true;
}

/* An append may overrun the batch if little has come before it. */
static bool is_full(const fs_peer_t *peer, size_t bytes)
{
    size_t used = (size_t)(peer->cursor - peer->frame);
    return used + bytes > peer->frame_bytes ||
           (used + bytes > peer->batch && used >= peer->batch / 2);
}

char *fs_frame_append_slowly(fs_peer_t *peer, size_t bytes)
{
    if (peer->frame && is_full(peer, bytes)) {
        send_open_frame(peer);
        /* Whoever fills frames will wait for them soon, and needs no helper until then. */
        if (!fs_helper_is_caller(&peer->net->helper))
            fs_net_promise_poll(peer->net, fs_now());
        /* Bulk data is quickly written, so once its reader is busy the cost of a frame counts. */
        if (bytes >= FS_SMALLEST_FRAME / 8)
            peer->batch = (size_t)fs_min(2 * (int64_t)peer->batch, (int64_t)peer->frame_bytes);
    }
    if (!fs_frame_connect(peer))
        return NULL;
    if (!peer->frame)
        open_small(peer);
    if (!fs_frame_fits(peer, bytes) && peer->frame == peer->small_frame && !enlarge(peer))
        return NULL;
    peer->cursor += bytes;
    if (peer->cursor > peer->limit)
        peer->limit = peer->cursor;
    return peer->cursor - bytes;
}
