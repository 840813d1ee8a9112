/* What an origin knows of a target's memory. */
#ifndef FS_RMA_LINK_REGION_TABLE_H
#define FS_RMA_LINK_REGION_TABLE_H

#include "net/ucx/rdma.h"
#include "rma/link/link.h"

typedef struct fs_region {
    fs_range_t range; /* offsets; in a dynamic window, addresses */
    bool prepared;
    bool mapped;
    bool direct; /* mapped, and the direct route is allowed */
    bool lent;   /* the program knows its address in the mapping, and may have registered it */
    fs_buffer_t memory;
    fs_key_t *key; /* set if the RDMA route is to be taken */
    fs_key_t *atomic_key;
    struct fs_mapping *mapping;
    fs_ipc_mapping_t *ipc;
    size_t users;       /* calls that may release the mutex */
    uint64_t queued_as; /* the latest copy on a device that uses its mapping */
    fs_list_t retired_node;
    fs_description_t description;
    char credentials[];
} fs_region_t;

static inline fs_remote_t fs_region_remote(const fs_region_t *region, int64_t offset)
{
    return (fs_remote_t){region->key,
                         region->description.address + ((uint64_t)offset - region->range.start)};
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
