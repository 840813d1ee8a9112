#include "net/shm/cma.h"

#include <errno.h>
#include <sys/uio.h>

#include "net/shm/local.h"
#include "net/shm/mailbox.h"
#include "net/shm/ring.h"
#include "net/shm/ring_layout.h"

/* The kernel cannot hand a dead peer's id to another process so soon. */
#define TRUSTED_FOR (10 * FS_MILLISECOND)

enum { OFFER_STATES = 4 };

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

uint64_t fs_offer_make(fs_peer_t *peer)
{
    _Atomic uint64_t *offer = &fs_ring_to(peer)->offer;
    uint64_t number = atomic_load(offer) / OFFER_STATES + 1;
    atomic_store(offer, number * OFFER_STATES + FS_OFFER_OPEN);
    return number;
}

fs_offer_state_t fs_offer_close(fs_peer_t *peer)
{
    _Atomic uint64_t *offer = &fs_ring_to(peer)->offer;
    uint64_t found = atomic_load(offer);
    if (found % OFFER_STATES == FS_OFFER_OPEN &&
        atomic_compare_exchange_strong(offer, &found, found - FS_OFFER_OPEN))
        return FS_OFFER_LEFT;
    return (fs_offer_state_t)(found % OFFER_STATES);
}

void fs_offer_accept(fs_peer_t *peer, uint64_t number, fs_cma_copy_t copy)
{
    fs_ring_t *ring = fs_ring_from(peer);
    uint64_t left = number * OFFER_STATES, open = left + FS_OFFER_OPEN;
    /* With a copy of our own to make, helping would only put the data in the wrong cache. */
    if (!ring || peer->net->large_copies || !fs_cma_reaches(peer, fs_now()) ||
        !atomic_compare_exchange_strong(&ring->offer, &open, left + FS_OFFER_TAKEN))
        return;
    bool done = fs_cma_copy(peer, copy) == copy.bytes;
    if (!done)
        fs_cma_note_failure(peer, errno);
    atomic_store(&ring->offer, done ? left + FS_OFFER_DONE : left);
}
