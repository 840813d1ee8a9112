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

/* How long ago the peer's application last polled. The peer has a ring for us. */
int64_t fs_ring_reader_absence(fs_peer_t *peer, int64_t now);

/*
 * A count that the peer raises with fs_mailbox_post_notice; null without a ring. Unlike a frame,
 * that needs no room, and is seen without polling.
 */
const _Atomic uint64_t *fs_ring_notices(const fs_peer_t *peer);

/* Wakes the peer's helper, if frames of ours are unread after FS_WAKE_AFTER of absence. */
void fs_ring_wake_if_away(fs_peer_t *peer, int64_t now);

/* Tells the peer that we have given up on it, and learns the same. */
void fs_ring_disconnect(fs_peer_t *peer);
bool fs_ring_disconnected(const fs_peer_t *peer);

void fs_ring_close(fs_peer_t *peer);

#endif
