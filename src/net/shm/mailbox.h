/* Reading the frames of the other processes on this host. */
#ifndef FS_NET_SHM_MAILBOX_H
#define FS_NET_SHM_MAILBOX_H

#include "net/peer.h"

/* Fills in the address. Without the memory there is no mailbox, and peers go through UCX. */
void fs_mailbox_open(fs_net_t *net, fs_address_t *address);
void fs_mailbox_close(fs_net_t *net);

/* Delivers frames. Silent writers cost it nothing. */
bool fs_mailbox_poll(fs_net_t *net, fs_peer_learn_t *learn);

/* While it is set, the next writer wakes us. */
void fs_mailbox_set_sleeping(fs_net_t *net, bool sleeping);

/* Raises what the peer reads through fs_ring_notices, if it writes to a ring of ours. */
void fs_mailbox_post_notice(fs_peer_t *peer);

/* Tells the peer that we have given up on it, and learns the same. */
void fs_mailbox_disconnect(fs_peer_t *peer);
bool fs_mailbox_disconnected(const fs_peer_t *peer);

/* Frees the ring of a writer that no longer exists, for another to claim. */
void fs_mailbox_reclaim(fs_peer_t *peer);

void fs_mailbox_forget(fs_peer_t *peer);

#endif
