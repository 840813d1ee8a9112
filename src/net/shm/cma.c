#include "net/shm/cma.h"

#include <errno.h>
#include <sys/uio.h>

#include "net/shm/local.h"

/* The kernel cannot hand a dead peer's id to another process so soon. */
#define TRUSTED_FOR (10 * FS_MILLISECOND)

bool fs_cma_reaches(fs_peer_t *peer, int64_t now)
{
    if (peer->cma_until < 0 || now < peer->cma_until)
        return peer->cma_until > 0;
    const fs_net_t *net = peer->net;
    /* Equal hosts have one namespace of process ids. */
    bool reaches = net->ucx.has_cma && fs_route_allowed(net->settings, FARSIDE_ROUTE_DIRECT) &&
                   !peer->only_frames && peer->writer && peer->local.attached &&
                   peer->address->host == net->address->host &&
                   fs_local_is_present(peer, fs_address_tag(peer->address));
    peer->cma_until = reaches ? now + TRUSTED_FOR : -1;
    return reaches;
}

size_t fs_cma_copy(const fs_peer_t *peer, fs_cma_copy_t copy)
{
    struct iovec local = {copy.local, copy.bytes};
    struct iovec remote = {(void *)(uintptr_t)copy.remote, copy.bytes};
    ssize_t done = (copy.writes ? process_vm_writev : process_vm_readv)(peer->address->thread,
                                                                        &local, 1, &remote, 1, 0);
    if (done >= 0 && (size_t)done < copy.bytes)
        errno = EFAULT;
    return done < 0 ? 0 : (size_t)done;
}

void fs_cma_note_failure(fs_peer_t *peer, int error)
{
    if (error != EFAULT)
        peer->cma_until = -1;
}
