#include "net/local.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/process.h"

void fs_local_start(fs_net_t *net, fs_card_t *card)
{
    int fds[FS_CARD_FILES] = {
        [FS_FILE_HEAP] = net->heap.file.fd, [FS_FILE_BELL] = net->helper.bell[1]};
    for (int i = 0; i < FS_CARD_FILES; i++)
        card->files[i] = (fs_card_file_t){fds[i], fs_inode_of(fds[i])};
    card->thread = getpid();
    net->presence = fs_presence_declare(net->heap.file.fd, fs_card_tag(card));
    card->host = net->presence ? net->topology.host : card->id;
    if (net->presence && net->topology.network && fs_fd_server_start(&net->fd_server, card))
        card->network = net->topology.network;
}

void fs_local_stop(fs_net_t *net)
{
    fs_presence_withdraw(net->presence);
    net->presence = NULL;
    fs_fd_server_stop(&net->fd_server);
}

static bool share_network(const fs_card_t *own, const fs_card_t *other)
{
    return own->network && own->network == other->network;
}

bool fs_cards_share_host(const fs_card_t *own, const fs_card_t *other)
{
    return own->host == other->host || share_network(own, other);
}

static const fs_card_t *own_card(const fs_peer_t *peer)
{
    return peer->net->self->card;
}

static int open_through_proc(const fs_peer_t *peer, fs_card_file_kind_t kind)
{
    const fs_card_t *card = peer->card;
    errno = EACCES;
    if (card->host != own_card(peer)->host)
        return -1;
    return fs_process_open(card->thread, (int)card->files[kind].fd, card->files[kind].inode);
}

/* The bell is opened anew, for reading too, so that ringing a dead one raises no signal. */
static bool ask_for_files(const fs_peer_t *peer, int fds[FS_CARD_FILES])
{
    if (!share_network(own_card(peer), peer->card) || !fs_fd_server_ask(peer->card, fds))
        return false;
    int bell = fds[FS_FILE_BELL];
    fds[FS_FILE_BELL] = fs_reopen(bell);
    close(bell);
    if (fds[FS_FILE_BELL] < 0)
        close(fds[FS_FILE_HEAP]);
    return fds[FS_FILE_BELL] >= 0;
}

/* Of the last failure to open one of its files. */
static bool has_departed(const fs_peer_t *peer)
{
    return share_network(own_card(peer), peer->card) ? errno == ECONNREFUSED
                                                     : errno == ENOENT || errno == ESRCH;
}

int fs_local_open(const fs_peer_t *peer, fs_card_file_kind_t kind)
{
    if (peer->local.keeps_fds)
        return fcntl(peer->local.fds[kind], F_DUPFD_CLOEXEC, 0);
    int fds[FS_CARD_FILES];
    int fd = open_through_proc(peer, kind);
    if (fd >= 0 || !ask_for_files(peer, fds))
        return fd;
    close(fds[kind == FS_FILE_HEAP ? FS_FILE_BELL : FS_FILE_HEAP]);
    return fds[kind];
}

static void attach_to_self(fs_peer_t *self)
{
    self->local = (fs_local_t){.attached = true, .keeps_fds = true};
    for (int i = 0; i < FS_CARD_FILES; i++)
        self->local.fds[i] = (int)self->card->files[i].fd;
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
                                          fs_card_tag(own_card(peer)));
    local->error = errno;
    local->attached = local->presence != NULL;
    if (heap >= 0)
        close(heap);
}

void fs_local_detach(fs_peer_t *peer)
{
    fs_presence_withdraw(peer->local.presence);
    for (int i = 0; i < FS_CARD_FILES && peer->local.keeps_fds && peer != peer->net->self; i++)
        close(peer->local.fds[i]);
}

/* With the owner gone there is nothing left to guard, and nobody should wait. */
bool fs_local_is_present(const fs_peer_t *owner, uint32_t tag)
{
    if (tag == fs_card_tag(own_card(owner)))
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
