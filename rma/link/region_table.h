/* What an origin knows of a target's memory. */
#ifndef FS_RMA_LINK_REGION_TABLE_H
#define FS_RMA_LINK_REGION_TABLE_H

#include "net/shm/xpmem.h"
#include "rma/link/link.h"

typedef struct fs_region {
    fs_range_t range; /* offsets; in a dynamic window, addresses */
    bool prepared;
    bool mapped;
    bool handed_out; /* the program knows its address in the mapping, and may have registered it */
    uint8_t routes[2]; /* that reach it: for puts and gets, and for atomics */
    uint8_t usual[2];  /* the one of each that short contiguous operations mostly take */
    void *route_data[FS_ROUTE_COUNT];
    fs_buffer_t memory; /* if it is mapped */
    struct fs_mapping *mapping;
    fs_ipc_mapping_t *ipc;
    size_t users;       /* calls that may release the mutex */
    uint64_t queued_as; /* the latest copy on a device that uses its mapping */
    fs_list_t retired_node;
    fs_description_t description;
    char credentials[];
} fs_region_t;

/* Of the target's control block, once the link is described. */
static inline const fs_control_shape_t *fs_link_shape(const fs_link_t *link)
{
    return &link->origin.whole->description.shape;
}

/* Whether it is mapped by XPMEM. Only the direct route may touch it then, and without the mutex. */
static inline bool fs_region_may_vanish(const fs_region_t *region)
{
    return region->mapping && fs_share_is_private(&region->description.memory);
}

/* Where an offset lies in the target's process. */
static inline uint64_t fs_region_address(const fs_region_t *region, int64_t offset)
{
    return region->description.address + ((uint64_t)offset - region->range.start);
}

/* Null if it has none. */
static inline const void *fs_region_packed_key(const fs_region_t *region)
{
    return region->description.key_bytes ? region->credentials + region->description.ipc_bytes
                                         : NULL;
}

/* Takes in an untrusted description, of the window or of an attachment. */
farside_status_t fs_region_learn(fs_link_t *link, const void *bytes, size_t count, bool attachment);

/* Forgets the attachments that overlap the range. */
void fs_regions_revoke(fs_link_t *link, fs_range_t range);

/*
 * Frees the revoked ones that nothing uses any more. That of the access descriptor is spared, as a
 * thread may be copying to it without the mutex.
 */
void fs_regions_sweep(fs_link_t *link);

/* Lets go of all keys and mappings. */
void fs_regions_drop(fs_link_t *link);

#endif
