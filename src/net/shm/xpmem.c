#include "net/shm/xpmem.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "net/shm/local.h"
#include "net/shm/ring_layout.h"
#include "net/shm/xpmem_library.h"

/* Windows that lie near each other then share a mapping. Only pages that are used cost anything. */
enum { GRAIN = 2 << 20 };

void fs_xpmem_start(fs_net_t *net, bool (*poll)(fs_net_t *net))
{
    bool wanted = net->settings->xpmem && fs_route_allowed(net->settings, FARSIDE_ROUTE_DIRECT);
    net->xpmem = (fs_xpmem_t){wanted ? fs_xpmem_library() : NULL, .poll = poll};
}

void fs_xpmem_stop(fs_net_t *net)
{
    if (net->xpmem.segment > 0)
        net->xpmem.library->remove(net->xpmem.segment);
    net->xpmem.segment = 0;
}

bool fs_xpmem_open(fs_net_t *net)
{
    fs_xpmem_t *xpmem = &net->xpmem;
    if (!xpmem->segment && xpmem->library && net->mailbox.head) {
        xpmem->segment =
            xpmem->library->make(NULL, SIZE_MAX, FS_XPMEM_PERMIT_MODE, (void *)(S_IRUSR | S_IWUSR));
        net->mailbox.head->segment = xpmem->segment;
    }
    return xpmem->segment > 0;
}

/* XPMEM pins pages as cross-memory attach does, and both refuse what a driver has mapped. */
static bool can_be_pinned(const void *memory)
{
    char byte;
    struct iovec to = {&byte, 1}, from = {(void *)memory, 1};
    return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == 1 || errno != EFAULT;
}

fs_share_t fs_xpmem_share(fs_net_t *net, const void *memory, uint64_t bytes)
{
    if (!fs_xpmem_open(net) || !can_be_pinned(memory))
        return (fs_share_t){0};
    uint64_t offset = (uintptr_t)memory % GRAIN, start = (uintptr_t)memory - offset;
    return (fs_share_t){FS_PRIVATE_OFFSETS + start, fs_align_up(offset + bytes, GRAIN), offset};
}

static bool has_permit(fs_peer_t *peer)
{
    const fs_xpmem_library_t *library = peer->net->xpmem.library;
    int64_t segment = library && peer->segment ? *peer->segment : 0;
    if (peer->permit || segment <= 0)
        return peer->permit > 0;
    peer->permit = library->get(segment, FS_XPMEM_RDWR, FS_XPMEM_PERMIT_MODE, NULL);
    /* A segment is named after its process's id, which a dead peer has given up. */
    if (!fs_local_is_present(peer, fs_address_tag(peer->address)))
        fs_xpmem_forget(peer);
    return peer->permit > 0;
}

void fs_xpmem_forget(fs_peer_t *peer)
{
    if (peer->permit > 0)
        peer->net->xpmem.library->release(peer->permit);
    peer->permit = -1;
}

/* The module kills a process that maps anything over one of its mappings, so that is ended first.
 */
static bool replace_with_zeros(const fs_xpmem_mapping_t *mapping)
{
    void *memory = (void *)(uintptr_t)mapping->guard.range.start;
    fs_guards_expect_unmapping();
    return mapping->peer->net->xpmem.library->detach(memory) == 0 &&
           mmap(memory, mapping->guard.range.bytes, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) == memory;
}

/* The failure is known before any thread can read a zero, so no flush reports that as data. */
static bool on_fault(fs_guard_t *guard)
{
    fs_xpmem_mapping_t *mapping = FS_CONTAINER_OF(guard, fs_xpmem_mapping_t, guard);
    fs_peer_t *peer = mapping->peer;
    fs_net_t *net = peer->net;
    fs_mutex_lock(&net->mutex);
    fs_peer_mark_failed(peer, FS_FAIL(FARSIDE_ERR_PEER_FAILED, FS_VANISHED_TEXT));
    net->xpmem.poll(net);
    peer->vanished = true;
    bool replaced = mapping->replaced = mapping->replaced || replace_with_zeros(mapping);
    fs_mutex_unlock(&net->mutex);
    return replaced;
}

farside_status_t fs_xpmem_attach(fs_peer_t *peer, fs_range_t extent, fs_xpmem_mapping_t *mapping,
                                 void **memory)
{
    if (!has_permit(peer))
        return FS_FAIL(FARSIDE_ERR_UNSUPPORTED, "XPMEM does not reach it");
    fs_xpmem_address_t address = {peer->permit, (off_t)(extent.start - FS_PRIVATE_OFFSETS)};
    *memory = peer->net->xpmem.library->attach(address, extent.bytes, NULL);
    if (*memory == MAP_FAILED)
        return FS_FAIL_ERRNO("XPMEM cannot map its memory");
    *mapping = (fs_xpmem_mapping_t){
        .guard = {{(uintptr_t)*memory, extent.bytes}, .on_fault = on_fault}, .peer = peer};
    fs_guard_add(&mapping->guard);
    return FARSIDE_OK;
}

void fs_xpmem_detach(fs_xpmem_mapping_t *mapping)
{
    void *memory = (void *)(uintptr_t)mapping->guard.range.start;
    fs_guard_remove(&mapping->guard);
    if (mapping->replaced)
        munmap(memory, mapping->guard.range.bytes);
    else
        mapping->peer->net->xpmem.library->detach(memory);
}
