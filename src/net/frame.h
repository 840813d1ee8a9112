/*
 * Frames to a peer: one ordered stream, written into an open frame that leaves when it is full, or
 * sent, or at the next poll. Appending never waits, so handlers may do it; an origin keeps the
 * queue short by asking fs_frame_has_room first. A stream that loses a frame marks its peer as
 * failed.
 */
#ifndef FS_NET_FRAME_H
#define FS_NET_FRAME_H

#include "net/peer.h"

/* What carries frames, and wakes their reader. */
typedef struct fs_carrier {
    /* Whether the open frame and a full one more would leave without piling up. */
    bool (*has_room)(fs_peer_t *peer);
    /* Whether all that was sent will arrive with no more help from this process. */
    bool (*drained)(const fs_peer_t *peer);
    /* A buffer of `bytes`, aligned to 8; null if there is no memory. One is open at a time. */
    char *(*open)(fs_peer_t *peer, size_t bytes);
    /* Where to write a long payload instead, which is then not read or taken back. May be null. */
    char *(*place)(fs_peer_t *peer, char *to, size_t bytes);
    /* Sends the start of the open buffer; with zero bytes it only gives the buffer back. */
    void (*send)(fs_peer_t *peer, char *frame, size_t bytes);
} fs_carrier_t;

/* Every carrier takes frames of this size. */
enum { FS_SMALLEST_FRAME = 4096 };

/* Picks the carrier, unless that is done. Returns false if the peer is failing. */
bool fs_frame_connect(fs_peer_t *peer);

char *fs_frame_append_slowly(fs_peer_t *peer, size_t bytes);

FS_INLINE bool fs_frame_fits(const fs_peer_t *peer, size_t bytes)
{
    return bytes <= (uintptr_t)peer->limit - (uintptr_t)peer->cursor;
}

/* Space for `bytes`: a multiple of 8, from 8 to frame_bytes. Null if the peer is failing. */
FS_INLINE char *fs_frame_append(fs_peer_t *peer, size_t bytes)
{
    if (FS_UNLIKELY(!fs_frame_fits(peer, bytes)))
        return fs_frame_append_slowly(peer, bytes);
    peer->cursor += bytes;
    return peer->cursor - bytes;
}

/*
 * Where to write the end of the latest append, which then cannot be taken back. It is for one plain
 * copy: packing stalls on each line that a distant reader still has, and takes 1.6 times as long.
 */
static inline char *fs_frame_place(fs_peer_t *peer, char *to, size_t bytes)
{
    return bytes > FS_SMALL_FRAME && peer->carrier->place ? peer->carrier->place(peer, to, bytes)
                                                          : to;
}

/* Takes back the latest append. */
static inline void fs_frame_retract(fs_peer_t *peer, size_t bytes)
{
    peer->cursor -= bytes;
}

/* How much of a long payload to append next: the rest of the open frame, unless that is little. */
static inline size_t fs_frame_space(const fs_peer_t *peer)
{
    size_t left = peer->frame_bytes - ((uintptr_t)peer->cursor - (uintptr_t)peer->frame);
    return left >= peer->frame_bytes / 8 ? left : peer->frame_bytes;
}

/* The peer is connected. */
FS_INLINE bool fs_frame_has_room(fs_peer_t *peer, size_t bytes)
{
    return FS_LIKELY(fs_frame_fits(peer, bytes)) || peer->carrier->has_room(peer);
}

/* Whether too much waits to leave, and some of it for this peer. Those that do read are not held
 * up. */
static inline bool fs_frames_pile_up(const fs_peer_t *peer)
{
    return FS_UNLIKELY(peer->net->queued_bytes > (size_t)peer->net->settings->peer_memory) &&
           peer->carrier && !peer->carrier->drained(peer);
}

void fs_frame_send(fs_peer_t *peer);
void fs_frame_discard(fs_peer_t *peer);

static inline void fs_frames_send_all(fs_net_t *net)
{
    while (!fs_list_empty(&net->open_frames))
        fs_frame_send(FS_CONTAINER_OF(net->open_frames.next, fs_peer_t, open_node));
}

/* For carriers: calls the client's `deliver`, and sends what that has to say to the peer. */
static inline bool fs_frame_deliver(fs_peer_t *peer, const char *frame, size_t bytes)
{
    peer->net->bytes_moved += bytes;
    bool awaited = peer->net->client->deliver(peer, frame, bytes);
    fs_frame_send(peer);
    return awaited;
}

#endif
