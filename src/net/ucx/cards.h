/* The RDMA cards that Linux lists, before UCX has opened any. */
#ifndef FS_NET_UCX_CARDS_H
#define FS_NET_UCX_CARDS_H

#include "base/topology.h"

#define FS_SYSFS "/sys/class"

/* The active ports among `devices`, which is a value of UCX_NET_DEVICES. */
int fs_cards_count(const char *sysfs, const char *devices);

/*
 * Writes `devices` without the cards on other sockets than the calling thread's. It returns false
 * instead if that leaves out none, or all of the fastest, or if the cards may be on several
 * networks.
 */
bool fs_cards_keep_near(const char *sysfs, const fs_topology_t *topology, const char *devices,
                        char *kept, size_t room);

#endif
