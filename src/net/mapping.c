#include "net/mapping.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/process.h"

enum { MOST_IDLE_MAPPINGS = 256 };

struct fs_mapping {
    fs_range_t extent; /* in the peer's file */
    fs_peer_t *peer;
    void *memory;
    size_t users;
    fs_list_t idle_node;
};

/* The descriptor is not kept, since a host can have more ranks than a process has descriptors. */
farside_status_t fs_peer_map_file(const fs_peer_t *peer, uint64_t file_offset, uint64_t bytes,
                                  void **memory)
{
    const fs_card_t *card = peer->card;
    int fd = fs_process_open(card->pid, (int)card->heap.fd, card->heap.inode);
    if (fd < 0)
        return FS_FAIL_ERRNO("cannot open the shared memory of process %d", (int)card->pid);
    farside_status_t status = fs_map_file(fd, file_offset, bytes, memory);
    close(fd);
    return status;
}

static void unmap(fs_mapping_t *mapping)
{
    mapping->peer->net->idle_mapping_count -= fs_list_linked(&mapping->idle_node);
    fs_list_remove(&mapping->idle_node);
    munmap(mapping->memory, mapping->extent.bytes);
    free(mapping);
}

static farside_status_t map_extent(fs_peer_t *peer, fs_range_t extent, fs_mapping_t **added)
{
    fs_mapping_t *mapping = calloc(1, sizeof *mapping);
    if (!mapping)
        return FS_FAIL(FARSIDE_ERR_NO_MEMORY, "no memory to record a mapping");
    *mapping = (fs_mapping_t){.extent = extent, .peer = peer};
    fs_list_init(&mapping->idle_node);
    farside_status_t status = fs_peer_map_file(peer, extent.start, extent.bytes, &mapping->memory);
    if (status != FARSIDE_OK) {
        free(mapping);
        return status;
    }
    status = fs_ranges_add(&peer->mappings, &mapping->extent);
    if (status != FARSIDE_OK) {
        unmap(mapping);
        return status;
    }
    *added = mapping;
    return FARSIDE_OK;
}

farside_status_t fs_mapping_acquire(fs_peer_t *peer, const fs_share_t *share, uint64_t bytes,
                                    fs_mapping_t **acquired, char **memory)
{
    fs_range_t extent = {share->extent_offset, share->extent_bytes};
    fs_range_t *known = fs_ranges_overlap(&peer->mappings, extent.start, extent.bytes);
    if (!fs_range_holds(&(fs_range_t){0, extent.bytes}, share->offset, bytes) ||
        (known && (known->start != extent.start || known->bytes != extent.bytes)))
        return FS_FAIL(FARSIDE_ERR_PROTOCOL, "a peer describes its shared memory inconsistently");
    fs_mapping_t *mapping = known ? FS_CONTAINER_OF(known, fs_mapping_t, extent) : NULL;
    farside_status_t status = mapping ? FARSIDE_OK : map_extent(peer, extent, &mapping);
    if (status != FARSIDE_OK)
        return status;
    peer->net->idle_mapping_count -= fs_list_linked(&mapping->idle_node);
    fs_list_remove(&mapping->idle_node);
    mapping->users++;
    *acquired = mapping;
    *memory = (char *)mapping->memory + share->offset;
    return FARSIDE_OK;
}

void fs_mapping_release(fs_mapping_t *mapping)
{
    if (!mapping || --mapping->users > 0)
        return;
    fs_net_t *net = mapping->peer->net;
    fs_list_append(&net->idle_mappings, &mapping->idle_node);
    if (++net->idle_mapping_count <= MOST_IDLE_MAPPINGS)
        return;
    fs_mapping_t *oldest = FS_CONTAINER_OF(net->idle_mappings.next, fs_mapping_t, idle_node);
    fs_ranges_remove(&oldest->peer->mappings, &oldest->extent);
    unmap(oldest);
}

void fs_mappings_free(fs_peer_t *peer)
{
    for (fs_range_t *extent; (extent = fs_ranges_pop(&peer->mappings));)
        unmap(FS_CONTAINER_OF(extent, fs_mapping_t, extent));
}
