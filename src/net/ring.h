/*
 * The carrier between processes of one host: a ring with one writer and one reader. The rings lie
 * in the reader's mailbox, so that frames outlive a writer that exits.
 */
#ifndef FS_NET_RING_H
#define FS_NET_RING_H

#include "net/peer.h"

/* Fills in the address. Without the memory there is no mailbox, and peers go through UCX. */
void fs_mailbox_open(fs_net_t *net, fs_address_t *address);
void fs_mailbox_close(fs_net_t *net);

/* Delivers frames, and moves our backlogs into their rings. */
bool fs_mailbox_poll(fs_net_t *net, fs_peer_learn_t *learn);

/* While it is set, the next writer wakes us. */
void fs_mailbox_set_sleeping(fs_net_t *net, bool sleeping);

/* Sets peer->writer, if a ring in its mailbox can be had. That costs the peer nothing yet. */
void fs_ring_reserve(fs_peer_t *peer);

/* Makes that ring the peer's carrier. */
farside_status_t fs_ring_connect(fs_peer_t *peer);

/* Tells the peer that we have given up on it, and learns the same. */
void fs_ring_disconnect(fs_peer_t *peer);
bool fs_ring_disconnected(const fs_peer_t *peer);

void fs_ring_close(fs_peer_t *peer);

#endif
