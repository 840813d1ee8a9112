/* What an origin knows of a target's memory, and the routes that reach it. */
#ifndef FS_RMA_EPOCH_REGION_H
#define FS_RMA_EPOCH_REGION_H

#include "net/rdma.h"
#include "rma/core/link.h"

typedef struct fs_region {
    fs_range_t range; /* offsets; in a dynamic window, addresses */
    bool prepared;
    bool mapped;
    bool direct; /* mapped, and the direct route is allowed */
    fs_buffer_t memory;
    fs_key_t *key; /* set if the RDMA route is to be taken */
    fs_key_t *atomic_key;
    struct fs_mapping *mapping;
    fs_ipc_mapping_t *ipc;
    size_t users; /* calls that may release the mutex */
    fs_list_t retired_node;
    fs_description_t description;
    char credentials[];
} fs_region_t;

farside_status_t fs_link_describe_slowly(fs_link_t *link);

/* Sets link->whole and link->control. It may wait for the target. */
static inline farside_status_t fs_link_describe(fs_link_t *link)
{
    return FS_LIKELY(link->described) ? FARSIDE_OK : fs_link_describe_slowly(link);
}

farside_status_t fs_region_find_slowly(fs_link_t *link, uint64_t address, fs_region_t **found,
                                       fs_range_t *gap);

/*
 * The attachment of a dynamic window that holds `address`; or null and the gap that does, where the
 * target serves those. It may wait for the target. No gap is kept, since no attach announces
 * itself.
 */
static inline farside_status_t fs_region_find(fs_link_t *link, uint64_t address,
                                              fs_region_t **region, fs_range_t *gap)
{
    *region = (fs_region_t *)fs_ranges_find(&link->regions, address);
    if (FS_LIKELY(*region && (*region)->prepared))
        return FARSIDE_OK;
    return fs_region_find_slowly(link, address, region, gap);
}

static inline farside_route_t fs_region_route(const fs_region_t *region)
{
    if (region->direct)
        return FARSIDE_ROUTE_DIRECT;
    return region->key ? FARSIDE_ROUTE_RDMA : FARSIDE_ROUTE_FRAMES;
}

static inline fs_remote_t fs_region_remote(const fs_region_t *region, int64_t offset)
{
    return (fs_remote_t){region->key,
                         region->description.address + ((uint64_t)offset - region->range.start)};
}

/* Takes in an untrusted description, of the window or of an attachment. */
farside_status_t fs_region_learn(fs_link_t *link, const void *bytes, size_t count, bool attachment);

/* Forgets the attachments that overlap the range. */
void fs_regions_revoke(fs_link_t *link, fs_range_t range);

/* Frees the revoked ones that nothing uses any more. */
void fs_regions_sweep(fs_link_t *link);

/* Lets go of all keys and mappings. */
void fs_regions_drop(fs_link_t *link);

#endif
