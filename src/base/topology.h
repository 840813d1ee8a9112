/* What hwloc says about this machine, and who shares it with us. */
#ifndef FS_BASE_TOPOLOGY_H
#define FS_BASE_TOPOLOGY_H

#include "base/compiler.h"

typedef struct fs_topology {
    struct hwloc_topology *hwloc; /* null if it could not be loaded; the rest are then guesses */
    int64_t l2_bytes;
    int processors; /* hardware threads that the job may use */
    int numa_nodes;
    uint64_t machine; /* equal for processes that compete for the same processors */
    uint64_t host;    /* equal for processes that can also open each other's descriptors */
    uint64_t network; /* equal for those that share abstract sockets; zero if unknown */
} fs_topology_t;

/* Loads it, unless that is done. The struct starts out as zero. */
void fs_topology_load(fs_topology_t *topology);
void fs_topology_unload(fs_topology_t *topology);

/*
 * If the calling thread is bound within one NUMA node of several, asks for the whole pages of the
 * range there, whichever process touches them first. Returns whether it did.
 */
bool fs_topology_place(const fs_topology_t *topology, void *memory, size_t bytes);

/* Leaves them to first touch again. The policy of shared memory would outlast its use. */
void fs_topology_unplace(const fs_topology_t *topology, void *memory, size_t bytes);

/* Whether the calling thread may run on a socket of these processors, such as "0-7,16-23".
 * In doubt it may. */
bool fs_topology_shares_socket(const fs_topology_t *topology, const char *processors);

/* Lets the calling thread use the other hardware threads of the cores that it is bound to. */
void fs_topology_widen_binding(const fs_topology_t *topology);

#endif
