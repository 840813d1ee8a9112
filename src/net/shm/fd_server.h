/*
 * Hands a context's descriptors to peers of this host that cannot open them through /proc: those in
 * other PID or user namespaces, and all if this process is not dumpable. It listens on an abstract
 * socket, which leaves no file but has no permissions, so it wants the same user and a secret.
 */
#ifndef FS_NET_SHM_FD_SERVER_H
#define FS_NET_SHM_FD_SERVER_H

#include <pthread.h>
#include <semaphore.h>

#include "base/fork.h"
#include "net/address.h"

typedef struct fs_fd_server {
    bool running;
    atomic_bool stopping;
    int socket;
    fs_address_t address;
    sem_t started;
    pthread_t thread;
    fs_fork_hook_t fork_hook;
} fs_fd_server_t;

/*
 * Serves the address's files, and fills in its secret and thread. It needs no lock of the context,
 * so two ranks can ask each other at once. The thread inherits the caller's signal mask.
 */
bool fs_fd_server_start(fs_fd_server_t *server, fs_address_t *address);
void fs_fd_server_stop(fs_fd_server_t *server);

/* Waits while the address's process is stopped. If that is gone, errno is ECONNREFUSED. */
bool fs_fd_server_ask(const fs_address_t *address, int fds[FS_ADDRESS_FILES]);

#endif
