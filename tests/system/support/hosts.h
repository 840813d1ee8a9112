/* Two hosts on one machine: network, IPC and host-name namespaces, joined by a veth pair. */
#ifndef SYSTEM_HOSTS_H
#define SYSTEM_HOSTS_H

#include <stdbool.h>

#define HOSTS_DEVICE "wire0"

/* Makes the hosts, for ranks forked afterwards. Returns null, or why that cannot be done here. */
const char *hosts_create(void);
void hosts_destroy(void);

/* Moves this process, which must have one thread, to host 0 or 1. */
void hosts_enter(int host);

/* Pulls the cable out of this process's host. */
void hosts_cut_link(void);

#endif
