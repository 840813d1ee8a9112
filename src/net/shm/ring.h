/* The carrier between processes of one host: writing to a ring in the reader's mailbox. */
#ifndef FS_NET_SHM_RING_H
#define FS_NET_SHM_RING_H

#include "net/peer.h"

/* Sets peer->writer, if a ring in its mailbox can be had. That costs the peer nothing yet. */
void fs_ring_reserve(fs_peer_t *peer);

/* Makes that ring the peer's carrier. */
farside_status_t fs_ring_connect(fs_peer_t *peer);

/* Moves the frames that found no room into their rings. */
bool fs_rings_write_backlogs(fs_net_t *net);

/* When the peer's application last polled. */
int64_t fs_ring_reader_polled_at(const fs_peer_t *peer);

/* Whether the peer has handled every frame that was sent to it. */
bool fs_ring_is_read(fs_peer_t *peer);

/*
 * A count that the peer raises with fs_mailbox_post_notice; null without a ring. Unlike a frame,
 * that needs no room, and is seen without polling.
 */
const _Atomic uint64_t *fs_ring_notices(const fs_peer_t *peer);

struct fs_ring *fs_ring_to(const fs_peer_t *peer);

/* Calls in the peer's helper, if its application has gone away with frames of ours unread. */
void fs_ring_urge(fs_peer_t *peer, int64_t now);

/* Gives back the descriptor that wakes the peer, until it is needed again. */
void fs_ring_rest(fs_peer_t *peer);

/* Tells the peer that we have given up on it, and learns the same. */
void fs_ring_disconnect(fs_peer_t *peer);
bool fs_ring_disconnected(const fs_peer_t *peer);

void fs_ring_close(fs_peer_t *peer);

#endif
