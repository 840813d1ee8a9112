#include "net/shm/local.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/process.h"

void fs_local_start(fs_net_t *net, fs_address_t *address)
{
    int fds[FS_ADDRESS_FILES] = {
        [FS_FILE_HEAP] = net->heap.file.fd, [FS_FILE_WAKEUP] = net->helper.wakeup_fd[1]};
    for (int i = 0; i < FS_ADDRESS_FILES; i++)
        address->files[i] = (fs_address_file_t){fds[i], fs_inode_of(fds[i])};
    address->thread = getpid();
    net->presence = fs_presence_declare(net->heap.file.fd, fs_address_tag(address));
    address->host = net->presence ? net->topology.host : address->id;
    if (net->presence && net->topology.network && fs_fd_server_start(&net->fd_server, address))
        address->network = net->topology.network;
}

void fs_local_stop(fs_net_t *net)
{
    fs_presence_withdraw(net->presence);
    net->presence = NULL;
    fs_fd_server_stop(&net->fd_server);
}

static bool share_network(const fs_address_t *own, const fs_address_t *other)
{
    return own->network && own->network == other->network;
}

bool fs_addresses_share_host(const fs_address_t *own, const fs_address_t *other)
{
    return own->host == other->host || share_network(own, other);
}

static const fs_address_t *own_address(const fs_peer_t *peer)
{
    return peer->net->self->address;
}

static int open_through_proc(const fs_peer_t *peer, fs_address_file_kind_t kind)
{
    const fs_address_t *address = peer->address;
    errno = EACCES;
    if (address->host != own_address(peer)->host)
        return -1;
    return fs_process_open(address->thread, (int)address->files[kind].fd,
                           address->files[kind].inode);
}

/* The pipe is opened anew, for reading too, so that waking a dead peer raises no signal. */
static bool ask_for_files(const fs_peer_t *peer, int fds[FS_ADDRESS_FILES])
{
    if (!share_network(own_address(peer), peer->address) || !fs_fd_server_ask(peer->address, fds))
        return false;
    int given = fds[FS_FILE_WAKEUP];
    fds[FS_FILE_WAKEUP] = fs_reopen(given);
    close(given);
    if (fds[FS_FILE_WAKEUP] < 0)
        close(fds[FS_FILE_HEAP]);
    return fds[FS_FILE_WAKEUP] >= 0;
}

/* Of the last failure to open one of its files. */
static bool has_departed(const fs_peer_t *peer)
{
    return share_network(own_address(peer), peer->address) ? errno == ECONNREFUSED
                                                           : errno == ENOENT || errno == ESRCH;
}

int fs_local_open(const fs_peer_t *peer, fs_address_file_kind_t kind)
{
    if (peer->local.keeps_fds)
        return fcntl(peer->local.fds[kind], F_DUPFD_CLOEXEC, 0);
    int fds[FS_ADDRESS_FILES];
    int fd = open_through_proc(peer, kind);
    if (fd >= 0 || !ask_for_files(peer, fds))
        return fd;
    close(fds[kind == FS_FILE_HEAP ? FS_FILE_WAKEUP : FS_FILE_HEAP]);
    return fds[kind];
}

static void attach_to_self(fs_peer_t *self)
{
    self->local = (fs_local_t){.attached = true, .keeps_fds = true};
    for (int i = 0; i < FS_ADDRESS_FILES; i++)
        self->local.fds[i] = (int)self->address->files[i].fd;
}

/*
 * A host can have more ranks than a process has descriptors, so what /proc gives is not kept. What
 * the peer's server gives is, since that cannot answer while its process is stopped.
 */
void fs_local_attach(fs_peer_t *peer)
{
    fs_local_t *local = &peer->local;
    if (peer == peer->net->self) {
        attach_to_self(peer);
        return;
    }
    int heap = open_through_proc(peer, FS_FILE_HEAP);
    local->keeps_fds = heap < 0 && ask_for_files(peer, local->fds);
    if (heap < 0 && !local->keeps_fds) {
        local->departed = has_departed(peer);
        local->error = errno;
        return;
    }
    local->presence = fs_presence_declare(heap < 0 ? local->fds[FS_FILE_HEAP] : heap,
                                          fs_address_tag(own_address(peer)));
    local->error = errno;
    local->attached = local->presence != NULL;
    if (heap >= 0)
        close(heap);
}

void fs_local_detach(fs_peer_t *peer)
{
    fs_presence_withdraw(peer->local.presence);
    for (int i = 0; i < FS_ADDRESS_FILES && peer->local.keeps_fds && peer != peer->net->self; i++)
        close(peer->local.fds[i]);
}

/* With the owner gone there is nothing left to guard, and nobody should wait. */
bool fs_local_is_present(const fs_peer_t *owner, uint32_t tag)
{
    if (tag == fs_address_tag(own_address(owner)))
        return true;
    if (owner->local.keeps_fds)
        return fs_presence_holds(owner->local.fds[FS_FILE_HEAP], tag);
    int fd = fs_local_open(owner, FS_FILE_HEAP);
    if (fd < 0)
        return !has_departed(owner);
    bool present = fs_presence_holds(fd, tag);
    close(fd);
    return present;
}
