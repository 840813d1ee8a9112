/* Taking in UCX's active messages, and putting them back in order. */
#ifndef FS_NET_UCX_ARRIVAL_H
#define FS_NET_UCX_ARRIVAL_H

#include "net/peer.h"

/* On a new worker. */
farside_status_t fs_messages_listen(fs_net_t *net);

/* Delivers what could not be delivered inside UCX's callback. */
bool fs_messages_deliver_held(fs_net_t *net, fs_peer_learn_t *learn);

#endif
