#include "net/shm/mapping.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "net/shm/local.h"
#include "net/shm/xpmem.h"

enum { MOST_IDLE_MAPPINGS = 256, IDLE_BYTES_ALWAYS_KEPT = 4 << 20, MOST_IDLE_BYTES = 256 << 20 };

struct fs_mapping {
    fs_range_t extent; /* in the peer's file */
    fs_peer_t *peer;
    void *memory;
    size_t users;
    bool cached; /* among the peer's mappings */
    fs_list_t idle_node;
    fs_xpmem_mapping_t xpmem; /* of private memory */
};

farside_status_t fs_peer_map_file(const fs_peer_t *peer, uint64_t file_offset, uint64_t bytes,
                                  void **memory)
{
    errno = peer->local.error;
    int fd = peer->local.attached ? fs_local_open(peer, FS_FILE_HEAP) : -1;
    if (fd < 0)
        return FS_FAIL_ERRNO("cannot open the shared memory of a rank on this host");
    farside_status_t status = fs_map_file(fd, file_offset, bytes, memory);
    close(fd);
    return status;
}

static void end_idleness(fs_mapping_t *mapping)
{
    fs_net_t *net = mapping->peer->net;
    if (!fs_list_linked(&mapping->idle_node))
        return;
    net->idle_mapping_count--;
    net->idle_mapping_bytes -= (int64_t)mapping->extent.bytes;
    fs_list_remove(&mapping->idle_node);
}

/* One that is in use lives on until it is released. */
static void evict(fs_mapping_t *mapping)
{
    if (mapping->cached)
        fs_ranges_remove(&mapping->peer->mappings, &mapping->extent);
    mapping->cached = false;
    if (mapping->users > 0)
        return;
    end_idleness(mapping);
    if (mapping->xpmem.peer)
        fs_xpmem_detach(&mapping->xpmem);
    else
        munmap(mapping->memory, mapping->extent.bytes);
    free(mapping);
}

static void trim_idle(fs_net_t *net, int64_t bytes)
{
    FS_LIST_EACH (node, &net->idle_mappings) {
        if (net->idle_mapping_count <= MOST_IDLE_MAPPINGS && net->idle_mapping_bytes <= bytes)
            return;
        evict(FS_CONTAINER_OF(node, fs_mapping_t, idle_node));
    }
}

static farside_status_t map_extent(fs_peer_t *peer, fs_range_t extent, fs_mapping_t **added)
{
    fs_mapping_t *mapping = calloc(1, sizeof *mapping);
    if (!mapping)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record a mapping");
    *mapping = (fs_mapping_t){.extent = extent, .peer = peer};
    fs_list_init(&mapping->idle_node);
    farside_status_t status =
        extent.start >= FS_PRIVATE_OFFSETS
            ? fs_xpmem_attach(peer, extent, &mapping->xpmem, &mapping->memory)
            : fs_peer_map_file(peer, extent.start, extent.bytes, &mapping->memory);
    if (status != FARSIDE_OK) {
        free(mapping);
        return status;
    }
    mapping->cached = fs_ranges_add(&peer->mappings, &mapping->extent) == FARSIDE_OK;
    *added = mapping;
    return FARSIDE_OK;
}

/* A mapping shows the file, whatever the peer keeps there now; but it may have cut that anew. */
static fs_mapping_t *find_cached(fs_peer_t *peer, fs_range_t extent)
{
    for (fs_range_t *known;
         (known = fs_ranges_overlap(&peer->mappings, extent.start, extent.bytes));) {
        fs_mapping_t *mapping = FS_CONTAINER_OF(known, fs_mapping_t, extent);
        if (known->start == extent.start && known->bytes == extent.bytes)
            return mapping;
        evict(mapping);
    }
    return NULL;
}

farside_status_t fs_mapping_acquire(fs_peer_t *peer, const fs_share_t *share, uint64_t bytes,
                                    fs_mapping_t **acquired, char **memory)
{
    fs_range_t extent = {share->extent_offset, share->extent_bytes};
    if (!fs_range_holds(&(fs_range_t){0, extent.bytes}, share->offset, bytes))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a peer describes its shared memory inconsistently");
    fs_mapping_t *mapping = find_cached(peer, extent);
    farside_status_t status = mapping ? FARSIDE_OK : map_extent(peer, extent, &mapping);
    if (status != FARSIDE_OK)
        return status;
    end_idleness(mapping);
    mapping->users++;
    *acquired = mapping;
    *memory = (char *)mapping->memory + share->offset;
    return FARSIDE_OK;
}

/* Nobody else uses the mapping. */
static farside_status_t move_to_align(fs_mapping_t *mapping, uint64_t offset, uint64_t alignment)
{
    size_t bytes = mapping->extent.bytes;
    char *room = mmap(NULL, bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return FS_FAIL_ERRNO("no addresses are left to align shared memory");
    size_t before = -((uintptr_t)room + offset) & (alignment - 1);
    /* UCX hooks the C library's mremap, and drops its last argument. */
    if (syscall(SYS_mremap, mapping->memory, bytes, bytes, MREMAP_MAYMOVE | MREMAP_FIXED,
                room + before) < 0) {
        farside_status_t status = FS_FAIL_ERRNO("cannot align shared memory");
        munmap(room, bytes + alignment);
        return status;
    }
    mapping->memory = room + before;
    if (before)
        munmap(room, before);
    munmap(room + before + bytes, alignment - before);
    return FARSIDE_OK;
}

farside_status_t fs_mapping_acquire_aligned(fs_peer_t *peer, const fs_share_t *share,
                                            uint64_t bytes, uint64_t alignment,
                                            fs_mapping_t **acquired, char **memory)
{
    fs_mapping_t *cached =
        find_cached(peer, (fs_range_t){share->extent_offset, share->extent_bytes});
    if (cached && ((uintptr_t)cached->memory + share->offset) % alignment)
        evict(cached);
    farside_status_t status = fs_mapping_acquire(peer, share, bytes, acquired, memory);
    if (status != FARSIDE_OK || (uintptr_t)*memory % alignment == 0)
        return status;
    status = move_to_align(*acquired, share->offset, alignment);
    *memory = (char *)(*acquired)->memory + share->offset;
    return status;
}

void fs_mapping_release(fs_mapping_t *mapping)
{
    if (!mapping || --mapping->users > 0)
        return;
    fs_net_t *net = mapping->peer->net;
    int64_t bytes = (int64_t)mapping->extent.bytes;
    int64_t allowed = IDLE_BYTES_ALWAYS_KEPT;
    if (net->idle_mapping_bytes + bytes > allowed)
        allowed = fs_max(allowed, fs_cache_allowance(MOST_IDLE_BYTES));
    if (!mapping->cached || bytes > allowed) {
        evict(mapping);
        return;
    }
    fs_list_append(&net->idle_mappings, &mapping->idle_node);
    net->idle_mapping_count++;
    net->idle_mapping_bytes += bytes;
    trim_idle(net, allowed);
}

void fs_mappings_free(fs_peer_t *peer)
{
    for (fs_range_t *extent; (extent = fs_ranges_pop(&peer->mappings));) {
        fs_mapping_t *mapping = FS_CONTAINER_OF(extent, fs_mapping_t, extent);
        mapping->cached = false;
        evict(mapping);
    }
    fs_xpmem_forget(peer);
}
